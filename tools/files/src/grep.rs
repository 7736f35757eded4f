//! The `grep` tool, on ripgrep's crates. Files are searched on several threads and reported in order.

use std::{collections::BTreeMap, io, num::NonZero, thread};

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use noodle::{Context, EntryKind, Folder, ReadFile, Result, Searchable};
use parking_lot::Mutex;

use crate::{
    find::glob,
    page::{MAX_LINES, name, page},
    walk::{Walk, note},
};

/// The files that a thread takes at a time.
const BATCH: usize = 16;
const MAX_THREADS: usize = 8;
/// How much of a line is shown, and how long a line can be searched.
const SHOWN_BYTES: usize = 400;
const MAX_LINE_BYTES: usize = 64 << 20;

#[derive(noodle::Args, serde::Deserialize)]
pub struct Grep {
    /// A folder, or one file.
    #[noodle(file = "search")]
    path: Searchable,
    /// A regular expression, in ripgrep's syntax. It matches within one line.
    #[schemars(length(max = 65536), example = &"draft")]
    pattern: String,
    /// Take the pattern as plain text.
    #[serde(default)]
    literal: bool,
    /// Match without regard to case.
    #[serde(default)]
    ignore_case: bool,
    /// Search only files like this: `*.rs` by name, `src/**/*.rs` by path from the folder, `!*.md` for all others.
    #[schemars(length(min = 1, max = 4096))]
    glob: Option<String>,
    /// Lines to show before and after each match.
    #[schemars(range(max = 100))]
    context: Option<u8>,
    /// Print only the paths of the files that match.
    #[serde(default)]
    files_only: bool,
    /// Also search what .gitignore and .ignore name.
    #[serde(default)]
    include_ignored: bool,
    /// Lines of output to skip, to go on after a cut.
    #[schemars(range(max = 100_000))]
    skip: Option<u32>,
}

/// What the threads share.
struct Work<'a> {
    walk: Walk<'a>,
    batches: usize,
    lines: BTreeMap<usize, Vec<String>>,
    count: usize,
}

struct Search<'a> {
    args: &'a Grep,
    matcher: RegexMatcher,
    searcher: Searcher,
    /// One more line than the page can reach, to know whether it is cut.
    wanted: usize,
}

impl Grep {
    pub fn run(self, context: &Context) -> Result<String> {
        let matcher = RegexMatcherBuilder::new()
            .fixed_strings(self.literal)
            .case_insensitive(self.ignore_case)
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build(&self.pattern)?;
        let (lines, failures) = match &self.path {
            Searchable::Folder(folder) => self.search_folder(folder, &matcher, context)?,
            Searchable::File(file) => {
                let mut lines = Vec::new();
                let is_text = self.search(&matcher).file(file.clone(), &mut lines)?;
                (lines, Vec::from_iter((!is_text).then(|| format!("{} is a binary file.", file.name()))))
            }
        };
        Ok(page(lines.into_iter(), self.skip.unwrap_or(0) as usize, "No match.") + &note(&failures))
    }

    fn search_folder(
        &self,
        top: &Folder,
        matcher: &RegexMatcher,
        context: &Context,
    ) -> Result<(Vec<String>, Vec<String>)> {
        let is_negated = self.glob.as_ref().is_some_and(|pattern| pattern.starts_with('!'));
        let only =
            self.glob.as_ref().map(|pattern| pattern.strip_prefix('!').unwrap_or(pattern)).map(|pattern| {
                if pattern.contains('/') { glob(pattern) } else { glob(&format!("**/{pattern}")) }
            });
        let only = only.transpose()?;
        let walk = Walk::new(top.clone(), self.include_ignored, context)?;
        let work = Mutex::new(Work { walk, batches: 0, lines: BTreeMap::new(), count: 0 });
        let take_batches = || {
            let mut search = self.search(matcher);
            loop {
                let mut shared = work.lock();
                // Batches are handed out in order and always finished, so what is not yet taken comes too late.
                if shared.count >= search.wanted || context.is_cancelled() {
                    return;
                }
                let is_wanted = |found: &crate::walk::Found| {
                    found.entry.kind == EntryKind::File
                        && only.as_ref().is_none_or(|only| only.is_match(found.relative_path()) != is_negated)
                };
                let batch: Vec<_> = shared.walk.by_ref().filter(is_wanted).take(BATCH).collect();
                let number = shared.batches;
                shared.batches += 1;
                drop(shared);
                if batch.is_empty() {
                    return;
                }
                let mut lines = Vec::new();
                for found in batch {
                    if let Err(error) =
                        found.folder.file(&found.entry.name).and_then(|file| search.file(file, &mut lines))
                    {
                        work.lock().walk.failures.push(format!("{}: {error}", name(&found.path)));
                    }
                }
                if !lines.is_empty() {
                    let mut shared = work.lock();
                    shared.count += lines.len();
                    shared.lines.insert(number, lines);
                }
            }
        };
        thread::scope(|scope| {
            for _ in 1..thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS) {
                scope.spawn(take_batches);
            }
            take_batches();
        });
        let work = work.into_inner();
        Ok((work.lines.into_values().flatten().collect(), work.walk.failures))
    }

    fn search(&self, matcher: &RegexMatcher) -> Search<'_> {
        let context = if self.files_only { 0 } else { self.context.unwrap_or(0).into() };
        let searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .before_context(context)
            .after_context(context)
            .heap_limit(Some(MAX_LINE_BYTES))
            .build();
        Search {
            args: self,
            matcher: matcher.clone(),
            searcher,
            wanted: self.skip.unwrap_or(0) as usize + MAX_LINES + 1,
        }
    }
}

impl Search<'_> {
    /// Adds one file's lines, and tells whether it was text.
    fn file(&mut self, mut file: ReadFile, lines: &mut Vec<String>) -> io::Result<bool> {
        let path = name(file.name()).into_owned();
        let mut sink = Lines {
            path,
            matcher: &self.matcher,
            files_only: self.args.files_only,
            wanted: self.wanted,
            lines,
            is_text: true,
        };
        let before = sink.lines.len();
        self.searcher.search_reader(&self.matcher, &mut file, &mut sink)?;
        if !sink.is_text && sink.lines.len() > before {
            sink.lines
                .push(format!("[{} has a NUL byte further on, and was not searched past it.]", sink.path));
        }
        Ok(sink.is_text)
    }
}

struct Lines<'a> {
    path: String,
    matcher: &'a RegexMatcher,
    files_only: bool,
    wanted: usize,
    lines: &'a mut Vec<String>,
    is_text: bool,
}

impl Lines<'_> {
    /// Adds a line, or the part of a long one around its first match. False when there are enough.
    fn add(&mut self, separator: char, number: Option<u64>, line: &[u8]) -> bool {
        let line = line.strip_suffix(b"\n").map_or(line, |line| line.strip_suffix(b"\r").unwrap_or(line));
        let found = (line.len() > SHOWN_BYTES).then(|| self.matcher.find(line).ok().flatten()).flatten();
        let start = found.map_or(0, |found| found.start().saturating_sub(SHOWN_BYTES / 4));
        let end = line.len().min(start + SHOWN_BYTES);
        let text = String::from_utf8_lossy(line.get(start..end).unwrap_or_default());
        let (before, after) = (if start > 0 { "…" } else { "" }, if end < line.len() { "…" } else { "" });
        self.lines.push(format!(
            "{}{separator}{}{separator}{before}{text}{after}",
            self.path,
            number.unwrap_or(0)
        ));
        self.lines.len() < self.wanted
    }
}

impl Sink for Lines<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        if self.files_only {
            self.lines.push(self.path.clone());
            return Ok(false);
        }
        Ok(self.add(':', found.line_number(), found.bytes()))
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        Ok(self.add('-', context.line_number(), context.bytes()))
    }

    fn binary_data(&mut self, _: &Searcher, _: u64) -> io::Result<bool> {
        self.is_text = false;
        Ok(false)
    }
}
