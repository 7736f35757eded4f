//! End-to-end tests of: calendars.
