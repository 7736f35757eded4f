//! The laws of the engine's property tests, for a fuzzer to drive.

#[path = "../../tests/engine/laws/mod.rs"]
pub mod laws;
#[expect(dead_code, reason = "the rest of it serves the other tests")]
#[path = "../../tests/engine/rig.rs"]
mod rig;
