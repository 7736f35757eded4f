//! Other people's servers behind Noodle.

mod add;
mod presets;
mod stand_in;
