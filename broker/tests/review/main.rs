//! Snapshots, their diff and the lints, through the library.

#![allow(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing, reason = "these are tests")]

mod changes;
mod files;
mod lints;
mod random;
mod soundness;
mod world;
