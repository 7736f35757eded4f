//! Providers to learn from: the smallest whole one, and one that uses every mark.

mod greeter;
mod studio;

pub use greeter::Greeter;
pub use studio::Studio;
