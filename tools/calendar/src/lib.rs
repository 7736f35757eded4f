//! Noodle's calendar tool.

/// How the `noodle` program runs it.
pub fn bundled() -> noodle::Bundled {
    noodle::Bundled::built_in(noodle::Toolbox::new(noodle::Manifest::new("calendar", "")))
}
