//! Drives Chromium for the browser and applet tools.
//!
//! A provider turns a call into a request, and sends it over a channel ([`Caller`]). Its companion starts Chromium
//! on its machine ([`Launcher`]) and carries out each [`Action`] on a [`Tab`]. Only the companion speaks the DevTools
//! protocol, over a pipe.

pub mod action;
mod channel;
mod chromium;
mod event;
mod launch;
mod network;
mod owner;
mod pipe;
mod profile;
mod tab;
mod transfer;

pub use action::Action;
pub use channel::{Answer, Caller, Guests, answer, receive};
pub use chromium::Chromium;
pub use launch::{Launcher, Options};
pub use network::{Network, Origin, Response, Router};
pub use owner::Owner;
pub use tab::{Entry, Tab};
pub use transfer::{MAX_TRANSFER_BYTES, Upload};

/// A failure that the bot reads.
#[macro_export]
macro_rules! failure {
    ($($message:tt)+) => { ::noodle::Error::new(format!($($message)+)) };
}

/// A page's text on one line and in quotes, so that it cannot pass for a line of the tool's own.
pub fn quoted(text: &str, most: usize) -> String {
    noodle::Value::from(shortened(text, most)).to_string()
}

fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most).and_then(|(end, _)| text.get(..end)) {
        Some(start) => format!("{start}…"),
        None => text.to_owned(),
    }
}
