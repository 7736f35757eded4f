//! Providers and hosts to learn from.
