//! `noodle serve --http`, logins to remote servers, and the rest of the protocol.

mod access;
pub mod client;
mod interfaces;
mod limits;
mod login;
mod offers;
mod official;
mod running;
