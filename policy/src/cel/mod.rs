//! CEL from text to verdict: parse, type-check, rewrite for speed, and hand to the `cel` interpreter.

mod budget;
mod functions;
mod lend;
mod lookup;
mod lower;
mod pattern;
mod program;
mod scalar;
mod signature;
mod span;
mod syntax;
mod test;
pub(crate) mod text;
mod typing;

pub(crate) use budget::{position, refill};
pub(crate) use lookup::{Call, Path};
pub(crate) use program::Program;
pub(crate) use signature::MAX_ID_PARTS;
pub(crate) use syntax::{Form, Literal, LoopKind, Op, Syntax, Tree};
pub(crate) use typing::{Checker, Defaults, Doubts, Mistake, Target};
