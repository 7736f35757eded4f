//! Providers to learn from: the smallest whole one, one that uses every mark, and one that uses the context.

mod greeter;
mod project;
mod studio;

pub use greeter::Greeter;
pub use project::project;
pub use studio::Studio;

#[cfg(doctest)]
#[doc = include_str!("../../docs/authoring.md")]
struct Authoring;

#[cfg(doctest)]
#[doc = include_str!("../../docs/context.md")]
struct Context;

#[cfg(doctest)]
#[doc = include_str!("../../docs/extensions.md")]
struct Extensions;

#[cfg(doctest)]
#[doc = include_str!("../../docs/marks.md")]
struct Marks;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
