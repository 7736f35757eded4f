//! The noodle program.
