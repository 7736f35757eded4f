//! What is wrong in a file that a person wrote, and where.

use std::{
    fmt, io,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::de::DeserializeOwned;
use unicode_width::UnicodeWidthStr;

/// Far above any real file: 100,000 assignments take 3 MiB.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// One fault, with its place and its fix. Its `Display` quotes no line of the file.
#[derive(Debug, Clone)]
pub struct Problem {
    /// What is wrong.
    pub message: String,
    /// What to do.
    pub help: Option<String>,
    place: Option<Box<Place>>,
}

#[derive(Debug, Clone)]
struct Place {
    source: Source,
    span: Range<usize>,
    line: usize,
    is_quotable: bool,
}

/// Every fault that was found. There is at least one.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))]
pub struct Problems(pub Vec<Problem>);

/// A TOML file's text, to which problems point.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Source {
    pub path: PathBuf,
    pub text: Arc<String>,
}

impl Problem {
    /// A fault that is in no one place.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None, place: None }
    }

    /// A file that cannot be read or written.
    pub fn io(path: &Path, error: &io::Error) -> Self {
        Self::new(format!("{}: {error}", path.display()))
    }

    /// Adds the fix.
    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Suggests the nearest of the known names, or lists them.
    #[must_use]
    pub fn suggest<'a>(self, given: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        let likeness = |name: &str| strsim::jaro_winkler(&given.to_lowercase(), &name.to_lowercase());
        match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
            Some(nearest) if likeness(nearest) > 0.8 => self.help(format!("did you mean `{nearest}`?")),
            Some(nearest) if known.len() > 24 => self.help(format!("the nearest is `{nearest}`")),
            Some(nearest) => self.help(format!("the nearest is `{nearest}`, of: {}", known.join(", "))),
            None => self,
        }
    }

    /// Keeps the line off the screen, because it holds a secret.
    pub(crate) fn unquoted(mut self) -> Self {
        self.place.iter_mut().for_each(|place| place.is_quotable = false);
        self
    }

    /// The file and line, if it has them.
    pub fn location(&self) -> Option<String> {
        self.place.as_ref().map(|place| format!("{}:{}", place.source.path.display(), place.line))
    }

    /// Its line, and below that a line that underlines the fault. None for a line that may hold a secret.
    pub fn excerpt(&self) -> Option<[String; 2]> {
        let Place { source, span, .. } = self.place.as_deref().filter(|place| place.is_quotable)?;
        let (start, line) = source.line_of(span.start);
        let shown = |text: &str| {
            noodle_schemas::visible(&text.replace('\t', "    ").replace('\u{feff}', "")).into_owned()
        };
        let at = |offset: usize| line.floor_char_boundary(offset.saturating_sub(start));
        // Of a long line, what is near the fault.
        let (from, to) = (at(span.start.saturating_sub(100)), at(span.start + 100));
        let width = |range| shown(line.get(range).unwrap_or_default()).width();
        let underline = " ".repeat(width(from..at(span.start)))
            + &"^".repeat(width(at(span.start)..at(span.end).min(to)).max(1));
        Some([shown(line.get(from..to)?), underline])
    }
}

impl Problems {
    /// `Ok` if there are none.
    pub(crate) fn unless_empty(problems: Vec<Problem>) -> Result<(), Self> {
        if problems.is_empty() { Ok(()) } else { Err(Self(problems)) }
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, Problem> {
        let read = || match path.metadata()? {
            found if !found.is_file() || found.len() > MAX_FILE_BYTES => {
                Err(io::Error::other("not a regular file of at most 64 MiB"))
            }
            _ => std::fs::read(path),
        };
        let source = |text: String| Self { path: path.to_owned(), text: text.into() };
        String::from_utf8(read().map_err(|error| Problem::io(path, &error))?).map(source).map_err(|error| {
            let (at, text) = (error.utf8_error().valid_up_to(), String::from_utf8_lossy(error.as_bytes()));
            source(text.into())
                .problem(at..at, "this is not UTF-8 text")
                .help("save the file as UTF-8")
                .unquoted()
        })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        toml::from_str(&self.text).map_err(|error| {
            let (message, span) = (error.message(), error.span().unwrap_or_default());
            let mut quoted = message.split('`').skip(1).step_by(2);
            match quoted.next().filter(|_| message.starts_with("unknown field")) {
                Some(key) => self.problem(span, format!("unknown key `{key}`")).suggest(key, quoted),
                None if self.line_of(span.start).1.contains(['“', '”', '‘', '’']) => {
                    self.problem(span, message).help("use straight quotes")
                }
                None if self.line_of(span.start).1.contains('\u{a0}') => {
                    self.problem(span, message).help("use a plain space in place of each no-break space")
                }
                None => self.problem(span, message),
            }
        })
    }

    /// Refuses a format that is newer than this program.
    pub fn check_version(&self, version: Option<&toml::Spanned<u32>>) -> Result<(), Problem> {
        match version.filter(|version| *version.get_ref() != 1) {
            Some(version) => {
                Err(self.problem(version.span(), "this Noodle reads only version 1").help("upgrade Noodle"))
            }
            None => Ok(()),
        }
    }

    pub fn problem(&self, span: Range<usize>, message: impl Into<String>) -> Problem {
        let line = 1 + self.text.as_bytes().iter().take(span.start).filter(|byte| **byte == b'\n').count();
        Problem {
            place: Some(Box::new(Place { source: self.clone(), span, line, is_quotable: true })),
            ..Problem::new(message)
        }
    }

    /// Where the line at an offset starts, and its text.
    fn line_of(&self, offset: usize) -> (usize, &str) {
        let start = self.text.get(..offset).and_then(|before| before.rfind('\n')).map_or(0, |end| end + 1);
        (start, self.text.get(start..).and_then(|rest| rest.lines().next()).unwrap_or_default())
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.location().iter().try_for_each(|location| write!(f, "{location}: "))?;
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, " ({help})"))
    }
}

impl std::error::Error for Problem {}
