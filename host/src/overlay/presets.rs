//! Ready-made terms for well-known servers. Each is a file with the keys of a connection.

const PRESETS: [(&str, &str); 5] = [
    ("fetch", include_str!("../../presets/fetch.toml")),
    ("filesystem", include_str!("../../presets/filesystem.toml")),
    ("git", include_str!("../../presets/git.toml")),
    ("github", include_str!("../../presets/github.toml")),
    ("playwright", include_str!("../../presets/playwright.toml")),
];

/// The name of each preset.
pub fn names() -> impl Iterator<Item = &'static str> {
    PRESETS.into_iter().map(|(name, _)| name)
}

/// A preset's TOML.
pub fn text(name: &str) -> Option<&'static str> {
    PRESETS.into_iter().find(|(own, _)| *own == name).map(|(_, text)| text)
}
