//! Noodle's computer tool.

/// How the `noodle` program runs it.
pub fn bundled() -> noodle::Bundled {
    noodle::Bundled::extension(noodle::Toolbox::new(noodle::Manifest::new("computer", "")))
}
