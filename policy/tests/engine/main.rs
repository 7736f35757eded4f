//! The policy engine, through its public interface.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "these are tests"
)]

mod assignments;
mod corpus;
mod laws;
mod limits;
mod marks;
mod normalizing;
mod overlays;
mod properties;
mod rig;
mod rules;
mod typing;
