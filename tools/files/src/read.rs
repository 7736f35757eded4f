//! The `read` tool. It holds one page of a file in memory, however large the file is.

use std::io::{BufRead, BufReader, Read as _};

use noodle::{Content, Context, Error, ReadFile, Result, ToolResult};

use crate::page::{MAX_BYTES, MAX_LINES};

/// Model APIs take no larger pictures.
const MAX_PICTURE_BYTES: u64 = 20 << 20;

#[derive(noodle::Args, serde::Deserialize)]
pub struct Read {
    /// The file.
    #[noodle(file = "read")]
    path: ReadFile,
    /// The first line to read, counting from 1.
    #[schemars(range(min = 1))]
    start_line: Option<usize>,
    /// The last line to read.
    #[schemars(range(min = 1))]
    end_line: Option<usize>,
    /// Bytes to skip in the first line, for one that is too long to read at once.
    skip_bytes: Option<u64>,
}

impl Read {
    /// Whether reading it takes less time than handing it to another thread would.
    pub fn is_small(&self) -> bool {
        self.path.size().is_ok_and(|size| size <= MAX_BYTES as u64)
    }

    pub fn run(self, context: &Context) -> Result<ToolResult> {
        let name = self.path.name();
        let mut reader = BufReader::with_capacity(16 << 10, self.path.clone());
        let start = reader.fill_buf()?;
        let media_type =
            infer::is_image(start).then(|| infer::get(start)).flatten().map(|kind| kind.mime_type());
        if let Some(media_type @ ("image/png" | "image/jpeg" | "image/gif" | "image/webp")) = media_type
            && std::str::from_utf8(start)
                .map_or_else(|error| error.error_len().is_some(), |text| text.contains('\0'))
        {
            if self.path.size()? > MAX_PICTURE_BYTES {
                return Err(Error::new(format!(
                    "{name} is a picture of over {} MiB: too large to show.",
                    MAX_PICTURE_BYTES >> 20
                )));
            }
            return Ok(Content::image(&self.path.contents()?, media_type).into());
        }
        if memchr::memchr(0, start).is_some() {
            return Err(Error::new(format!(
                "{name} is neither UTF-8 text nor a picture: it holds NUL bytes."
            )));
        }
        let is_empty = start.is_empty();

        let (first, last) = (self.start_line.unwrap_or(1), self.end_line.unwrap_or(usize::MAX));
        if last < first {
            return Err(Error::new("`end_line` is before `start_line`."));
        }
        for line in 1..first {
            if reader.skip_until(b'\n')? == 0 || reader.fill_buf()?.is_empty() || context.is_cancelled() {
                let lines = if is_empty { 0 } else { line };
                return Err(Error::new(format!(
                    "{name} has only {lines} lines. Give a smaller `start_line`."
                )));
            }
        }
        let skip = self.skip_bytes.unwrap_or(0);
        if reader.by_ref().take(skip).skip_until(b'\n')? as u64 != skip {
            return Err(Error::new(format!("Line {first} is shorter than `skip_bytes`.")));
        }
        let (bytes, cut) = page(&mut reader, first, last, skip)?;
        let mut text = String::from_utf8(bytes).unwrap_or_else(|error| {
            format!(
                "{}\n[This is not UTF-8: each \u{fffd} stands for other bytes.]\n",
                String::from_utf8_lossy(error.as_bytes())
            )
        });
        text.extend(cut);
        Ok(ToolResult::text(text))
    }
}

/// Lines `first` to `last`, or as many as fit and a line that says so.
fn page(
    reader: &mut impl BufRead,
    first: usize,
    last: usize,
    skipped: u64,
) -> Result<(Vec<u8>, Option<String>)> {
    let mut bytes = Vec::with_capacity(reader.fill_buf()?.len());
    for line in first..=last {
        let before = bytes.len();
        if reader.by_ref().take((MAX_BYTES + 1 - before) as u64).read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        if bytes.len() > MAX_BYTES && line == first {
            let starts_character = |at: &usize| bytes.get(*at).is_some_and(|byte| byte & 0xc0 != 0x80);
            bytes.truncate((MAX_BYTES - 3..=MAX_BYTES).rfind(starts_character).unwrap_or(MAX_BYTES));
            let skip = skipped + bytes.len() as u64;
            let note = format!(
                "\n[Cut inside line {line}. For the rest, call again with start_line={line} and skip_bytes={skip}.]\n"
            );
            return Ok((bytes, Some(note)));
        }
        if bytes.len() > MAX_BYTES || line - first == MAX_LINES {
            bytes.truncate(before);
            return Ok((bytes, Some(format!("[Cut. For the rest, call again with start_line={line}.]\n"))));
        }
    }
    Ok((bytes, None))
}
