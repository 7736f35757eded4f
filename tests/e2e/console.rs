//! End-to-end tests of: console.
