//! End-to-end tests of: http.
