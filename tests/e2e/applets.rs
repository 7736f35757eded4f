//! End-to-end tests of: applets.
