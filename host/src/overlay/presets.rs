//! Ready-made terms for well-known servers. Each is a file with the keys of a connection.

use noodle_schemas::Tool;

use super::{Fits, Terms, apply::NO_MARK};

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

/// What a preset bounds and what it does not: the comment at the top of its file.
pub fn summary(name: &str) -> String {
    let lines = text(name).unwrap_or_default().lines().map_while(|line| line.strip_prefix("# "));
    lines.collect::<Vec<_>>().join("\n")
}

/// The preset that has a word on over two thirds of these tools, and a mark on one of them.
pub fn recognise(tools: &[Tool]) -> Option<&'static str> {
    names().find(|name| {
        let Some(terms) = Terms::of_preset(name) else { return false };
        let applied = terms.apply(tools.to_vec(), &mut Fits::default());
        let unknown = applied.withheld.values().filter(|why| *why == NO_MARK).count();
        3 * unknown < tools.len()
            && applied.connection.tools.values().any(|own| !own.withheld && !own.overlays.is_empty())
    })
}
