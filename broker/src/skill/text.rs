//! Puts someone else's words into a skill so that they stay words.

use noodle_schemas::visible;

/// One line of Markdown.
pub(super) fn inline(text: &str) -> String {
    let line = visible(&text.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned();
    // Some agents run !`command` and ```! blocks when they load a skill.
    line.replace("!`", "!\\`").replace("`!", "`\\!").replace("~!", "~\\!")
}

/// A block quote, in which a heading or a code fence cannot reach the text around it.
pub(super) fn quoted(text: &str) -> String {
    text.trim().lines().map(|line| format!("> {}", inline(line)).trim_end().to_owned() + "\n").collect()
}

/// A YAML string on one line. Readers of front matter end it at the first `---`, even inside quotes.
pub(super) fn yaml_string(text: &str) -> String {
    let plain = text.replace(|c: char| visible(c.encode_utf8(&mut [0; 4])).len() != c.len_utf8(), " ");
    let plain = plain.split_whitespace().collect::<Vec<_>>().join(" ");
    serde_json::Value::from(plain)
        .to_string()
        .replace("---", "-\\u002d\\u002d")
        .replace("!`", "\\u0021`")
        .replace("`!", "`\\u0021")
}

pub(super) fn first_sentence(text: &str) -> &str {
    let line = text.trim_start().lines().next().unwrap_or_default();
    let end = line.find(". ").map_or(line.len(), |stop| stop + 1).min(200);
    line.get(..line.floor_char_boundary(end)).unwrap_or_default()
}
