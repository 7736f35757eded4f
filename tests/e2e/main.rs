//! End-to-end tests, through the programs and real clients.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "these fail the test"
)]

mod agent;
#[cfg(feature = "applet")]
mod applets;
mod approvals;
#[cfg(all(feature = "browser", feature = "computer"))]
mod browser;
#[cfg(all(feature = "calendar", feature = "reminders"))]
mod calendars;
#[cfg(feature = "computer")]
mod computer;
mod configuration;
mod connections;
mod console;
mod context;
mod conversations;
mod docs;
mod extensions;
mod harness;
mod http;
mod layout;
mod live_changes;
mod official_clients;
mod raw_client;
mod record;
mod reliability;
mod review;
mod rules;
mod saved_files;
mod serve;
mod skills;
mod sshd;
#[cfg(all(feature = "web", feature = "vision"))]
mod web_and_vision;
