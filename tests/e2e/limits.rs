//! Each stated limit, just below and just above.
