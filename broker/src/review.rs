//! For reviewers: snapshots, and what got wider between two of them.
//!
//! A [`Snapshot`] holds all that decides a call, as data. [`diff`] loads two into real catalogs and profiles, has
//! the policy engine say what each difference does, and runs calls on both sides in search of witnesses.

mod compare;
mod files;
pub mod lint;
mod overview;
mod render;
mod report;
mod side;
mod snapshot;

pub use compare::diff;
pub use files::{Damage, Files, VERSION, digest};
pub use noodle_policy::diff::Verdict;
pub use overview::{Permission, overview};
pub use render::Style;
pub use report::{Change, Report, Witness, Word};
pub use snapshot::{BotRecord, ProviderRecord, Setup, Snapshot, Terms, ToolTerms};
