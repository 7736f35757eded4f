//! A response's body as text for a model.

use std::io::Read;

use encoding_rs::{Encoding, UTF_8};
use flate2::read::MultiGzDecoder;
use mime::Mime;
use noodle::{Context, Error, Result};
use reqwest::{Response, header};

use crate::{markdown, request};

const MAX_BYTES: usize = 16 << 20;

pub async fn read(mut response: Response, context: &Context) -> Result<String> {
    let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
    let media_type =
        header(header::CONTENT_TYPE).and_then(|text| text.parse().ok()).unwrap_or(mime::TEXT_PLAIN);
    let is_gzip = header(header::CONTENT_ENCODING).is_some_and(|name| name.eq_ignore_ascii_case("gzip"));
    let is_html = matches!(media_type.essence_str(), "text/html" | "application/xhtml+xml");
    if is_binary(&media_type) {
        return Err(not_text(&media_type));
    }
    within_limit(response.content_length().unwrap_or(0))?;
    let mut bytes = request::read(&mut response, MAX_BYTES + 1).await?;
    within_limit(bytes.len() as u64)?;

    let url = response.url().clone();
    let convert = move || {
        if is_gzip {
            let packed = std::mem::take(&mut bytes);
            MultiGzDecoder::new(packed.as_slice()).take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            within_limit(bytes.len() as u64)?;
        }
        let stated = media_type
            .get_param(mime::CHARSET)
            .and_then(|name| Encoding::for_label(name.as_str().as_bytes()));
        let stated = stated.or_else(|| is_html.then(|| markdown::stated_encoding(&bytes))?);
        let (text, ..) = stated.unwrap_or(UTF_8).decode(&bytes);
        match (is_html, text.contains('\0')) {
            (true, _) => markdown::convert(&text, url),
            (false, false) => Ok(text.into_owned()),
            (false, true) => Err(not_text(&media_type)),
        }
    };
    context.blocking(convert).await?
}

/// Text goes by too many names to list, and servers call source files `application/octet-stream`.
fn is_binary(media_type: &Mime) -> bool {
    let is_media = matches!(media_type.type_(), mime::IMAGE | mime::AUDIO | mime::VIDEO | mime::FONT);
    (is_media && media_type.suffix().is_none()) || media_type.subtype() == mime::PDF
}

fn not_text(media_type: &Mime) -> Error {
    Error::new(format!("This is not text ({}). Use `download`.", media_type.essence_str()))
}

fn within_limit(bytes: u64) -> Result<()> {
    if bytes > MAX_BYTES as u64 {
        return Err(Error::new(format!("This is over {} MiB. Use `download`.", MAX_BYTES >> 20)));
    }
    Ok(())
}
