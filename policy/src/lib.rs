//! Compiles marked JSON Schemas and rules to CEL, and decides calls.
//!
//! [`compile()`] runs once for a set of tools. For each call, [`ToolPolicy::prepare`] normalizes and
//! validates the arguments, and [`ToolPolicy::decide`] evaluates the checks on them and on the [`Facts`].
//! Nothing here reads a file, the network or a clock.

#![forbid(unsafe_code)]

mod address;
mod blame;
mod cel;
mod check;
mod compile;
pub mod diff;
mod error;
mod explain;
mod facts;
mod ids;
mod kinds;
mod limits;
mod marks;
mod number;
mod pointer;
mod policy;
mod prepare;
mod rule_index;
mod rules;
mod schema;
mod settings;
mod wording;

pub use check::{Check, Source};
pub use compile::{Compiled, ToolSource, compile};
pub use error::{LoadError, Origin, RulePart};
pub use explain::{CheckReport, Explanation, Outcome};
pub use facts::Facts;
pub use ids::IdSet;
pub use limits::{
    EVALUATION_BUDGET, MAX_ARGUMENT_BYTES, MAX_ARGUMENT_DEPTH, MAX_EXPANSION, MAX_EXPANSION_DEPTH,
    MAX_EXPRESSION_BYTES, MAX_EXPRESSION_DEPTH, MAX_SCHEMA_BYTES, MAX_SCHEMA_CHAIN, MAX_SCHEMA_CHECKS,
    MAX_SCHEMA_DEPTH,
};
pub use marks::{MarkSite, Overlay};
pub use pointer::child_pointer;
pub use policy::{Decision, ToolPolicy};
pub use prepare::{Named, Prepared};
pub use settings::{Effect, Rule, Settings, ToolPattern};

/// The reference page, so that its examples run as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/policy.md")]
struct Reference;
