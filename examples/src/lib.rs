//! Providers to learn from: the smallest whole one, and one that uses every mark.

mod greeter;
mod studio;

pub use greeter::Greeter;
pub use studio::Studio;

#[cfg(doctest)]
#[doc = include_str!("../../docs/authoring.md")]
struct Authoring;

#[cfg(doctest)]
#[doc = include_str!("../../docs/marks.md")]
struct Marks;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
