//! A Noodle provider. Its argument types say what needs permission, and the broker enforces that.

/// The provider.
pub struct Template;

#[derive(noodle::Args, serde::Deserialize)]
struct Count {
    /// The text file.
    #[noodle(file = "read")]
    file: noodle::ReadFile,
}

#[derive(noodle::Output, serde::Serialize)]
struct Counted {
    words: usize,
}

/// Counts the words in your files.
#[noodle::provider(id = "template", title = "Template")]
impl Template {
    /// Count the words in a text file.
    #[tool(read_only)]
    fn count(&self, Count { file }: Count) -> noodle::Result<Counted> {
        Ok(Counted { words: file.text()?.split_whitespace().count() })
    }
}
