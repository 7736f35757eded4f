//! From marks, authors' checks and overlays to CEL that a reviewer can read.

mod emit;
mod listing;
mod overlay;
mod sites;

pub(crate) use emit::{Draft, drafts};
pub use listing::MarkSite;
pub(crate) use listing::{always_present, mark_sites};
pub use overlay::Overlay;
pub(crate) use overlay::Placed;
pub(crate) use sites::{Purpose, Site, find_sites};
