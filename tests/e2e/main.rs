//! End-to-end tests, through the programs and real clients.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "these fail the test"
)]

mod agent;
mod approvals;
mod configuration;
mod connections;
mod conversations;
mod docs;
mod harness;
mod live_changes;
mod official_clients;
mod raw_client;
mod record;
mod reliability;
mod rules;
mod serve;
mod skills;
