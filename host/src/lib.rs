//! The ready-made Noodle host, driven by noodle.toml.
