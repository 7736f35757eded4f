//! The `download` tool. It holds one piece of the file in memory, however large the file is.

use std::io::Write;

use noodle::{Context, Error, Progress, Result, WriteFile};
use reqwest::header;

use crate::request::{self, Answer};

const MAX_BYTES: u64 = 4 << 30;
/// Each write is a call to the broker.
const PIECE_BYTES: usize = 1 << 20;

#[derive(noodle::Args, serde::Deserialize)]
pub struct Download {
    /// The address, with `http://` or `https://`.
    #[noodle(url = "site")]
    url: String,
    /// The new file.
    #[noodle(file = "write")]
    output: WriteFile,
}

#[derive(noodle::Output, serde::Serialize)]
pub struct Saved {
    path: String,
    bytes: u64,
    /// What the server says that it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    media_type: Option<String>,
}

impl Download {
    pub async fn run(self, context: &Context) -> Result<Saved> {
        let mut response = match request::get(&self.url, &context.settings().await?, "identity").await? {
            Answer::Here(response) if response.status().is_success() => response,
            Answer::Here(response) => {
                return Err(Error::new(format!(
                    "Nothing was saved: the server answered {}.",
                    response.status()
                )));
            }
            Answer::Elsewhere(advice) => return Err(Error::new(format!("Nothing was saved. {advice}"))),
        };
        let media_type = response.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let mut saved =
            Saved { path: self.output.name().into(), bytes: 0, media_type: media_type.map(Into::into) };
        let total = response.content_length();

        // The file appears only if it was written to, and the body may be empty.
        let output = self.output.clone();
        context.blocking(move || output.save([])).await??;
        loop {
            if saved.bytes.max(total.unwrap_or(0)) > MAX_BYTES {
                return Err(Error::new(format!("Nothing was saved: it is over {} GiB.", MAX_BYTES >> 30)));
            }
            let piece = request::read(&mut response, PIECE_BYTES).await?;
            if piece.is_empty() {
                return Ok(saved);
            }
            saved.bytes += piece.len() as u64;
            let mut output = self.output.clone();
            context.blocking(move || output.write_all(&piece)).await??;
            let (done, total) = (saved.bytes as f64, total.map(|total| total as f64));
            context.progress(Progress { done, total, message: None });
        }
    }
}
