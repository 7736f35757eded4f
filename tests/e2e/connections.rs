//! Other people's servers behind Noodle.

mod add;
mod lists;
mod manual;
mod overlays;
mod presets;
mod processes;
mod real_servers;
mod secrets;
pub mod stand_in;
mod transports;
