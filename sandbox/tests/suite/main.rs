//! Tests with the real bubblewrap, on folders and sockets that they make.

#![cfg(test)]
#![cfg(target_os = "linux")]

mod fixture;
mod git;
mod isolation;
mod packages;
mod placeholders;
mod programs;
mod supervision;
mod workspace;
