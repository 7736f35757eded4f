//! The `edit` tool. It works on bytes, so all that it does not replace stays exactly as it was.

use std::ops::Range;

use memchr::{memchr, memmem, memrchr};
use noodle::{EditFile, Error, Result};

/// The file is held in memory, before and after.
const MAX_BYTES: usize = 64 << 20;

#[derive(noodle::Args, serde::Deserialize)]
pub struct Edit {
    /// The file.
    #[noodle(file = "edit")]
    path: EditFile,
    /// The text to replace, exactly as in the file. It must occur once, unless `all` is set.
    #[schemars(length(min = 1), example = &"first")]
    old: String,
    /// What takes its place.
    #[schemars(example = &"second")]
    new: String,
    /// Replace every occurrence.
    #[serde(default)]
    all: bool,
}

impl Edit {
    pub fn run(self) -> Result<String> {
        let name = self.path.name();
        let too_large = || {
            Error::new(format!("{name} is, or would be, over {} MiB: too large to edit.", MAX_BYTES >> 20))
        };
        if self.path.original().size()? > MAX_BYTES as u64 {
            return Err(too_large());
        }
        let text = self.path.original().contents()?;
        if memchr(0, &text).is_some() || (!self.new.is_ascii() && str::from_utf8(&text).is_err()) {
            return Err(Error::new(format!("{name} is not UTF-8 text, so this edit would damage it.")));
        }
        let spellings = self.spellings();
        match self.find(&spellings, &text).take(2).count() {
            0 => {
                return Err(Error::new(format!(
                    "`old` is not in {name}. Read the file, and copy the text exactly."
                )));
            }
            2 if !self.all => {
                return Err(Error::new(format!(
                    "`old` occurs more than once in {name}. Add some text around it to make it unique, or set `all`."
                )));
            }
            _ => {}
        }

        let new = LineEnds::both(&self.new);
        let mut line_ends = LineEndAt { text: &text, next: None };
        let (mut edited, mut done, mut count) = (Vec::with_capacity(text.len()), 0, 0);
        for place in self.find(&spellings, &text) {
            let Some(before) = text.get(done..place.start) else { continue };
            // An `old` that spells out its carriage returns means the line ends of `new` as they are.
            let new =
                if self.old.contains('\r') { &self.new } else { new.pick(line_ends.is_crlf(place.start)) };
            edited.extend_from_slice(before);
            edited.extend_from_slice(new.as_bytes());
            (done, count) = (place.end, count + 1);
            if edited.len() > MAX_BYTES {
                return Err(too_large());
            }
        }
        edited.extend_from_slice(text.get(done..).unwrap_or_default());
        self.path.save(edited)?;
        Ok(format!("Changed {count} {} in {name}.", if count == 1 { "place" } else { "places" }))
    }

    /// `old`, with each kind of line end.
    fn spellings(&self) -> Vec<String> {
        let LineEnds { lf, crlf } = LineEnds::both(&self.old);
        if self.old.contains('\r') || lf == crlf { vec![self.old.clone()] } else { vec![lf, crlf] }
    }

    /// Where any of the spellings is, in order.
    fn find<'a>(
        &self,
        spellings: &'a [String],
        text: &'a [u8],
    ) -> impl Iterator<Item = Range<usize>> + use<'a> {
        let places_of = |old: &'a String| {
            // "aa" is not unique in "aaa".
            let (finder, step) = (memmem::Finder::new(old), if self.all { old.len().max(1) } else { 1 });
            let first = finder.find(text);
            let starts = std::iter::successors(first, move |start| {
                Some(start + step + finder.find(text.get(start + step..)?)?)
            });
            let splits_crlf = |start: usize| {
                old.starts_with('\n') && text.get(..start).is_some_and(|before| before.ends_with(b"\r"))
            };
            starts.filter(move |start| !splits_crlf(*start)).map(|start| start..start + old.len()).peekable()
        };
        let mut each: Vec<_> = spellings.iter().map(places_of).collect();
        std::iter::from_fn(move || {
            let upcoming = each.iter_mut().filter_map(|places| Some((places.peek()?.start, places)));
            upcoming.min_by_key(|(start, _)| *start)?.1.next()
        })
    }
}

/// One text, with each kind of line end.
struct LineEnds {
    lf: String,
    crlf: String,
}

impl LineEnds {
    fn both(text: &str) -> Self {
        let lf = text.replace("\r\n", "\n");
        Self { crlf: lf.replace('\n', "\r\n"), lf }
    }

    fn pick(&self, is_crlf: bool) -> &String {
        if is_crlf { &self.crlf } else { &self.lf }
    }
}

/// Tells how the line at a position ends, for positions that only grow, in one pass over the text.
struct LineEndAt<'a> {
    text: &'a [u8],
    next: Option<(usize, bool)>,
}

impl LineEndAt<'_> {
    fn is_crlf(&mut self, position: usize) -> bool {
        if let Some((_, is_crlf)) = self.next.filter(|(end, _)| position <= *end) {
            return is_crlf;
        }
        let ahead =
            self.text.get(position..).and_then(|rest| memchr(b'\n', rest)).map(|offset| position + offset);
        let end = ahead.or_else(|| memrchr(b'\n', self.text));
        let is_crlf = end.and_then(|end| self.text.get(..end)).is_some_and(|line| line.ends_with(b"\r"));
        self.next = Some((ahead.unwrap_or(usize::MAX), is_crlf));
        is_crlf
    }
}
