//! The derive and attribute macros of noodle-provider.
