//! Snapshots and lints of a catalog.
