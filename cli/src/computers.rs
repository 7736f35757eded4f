//! Gives the host its computers.

pub fn lend(_host: &noodle_host::ConfigHost, _layout: &noodle_host::Layout) {}
