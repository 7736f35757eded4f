//! End-to-end tests of: web and vision.
