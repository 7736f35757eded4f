//! A result as a shell wants it: text as it is, and bytes in a file.

use base64::{Engine, prelude::BASE64_STANDARD};
use noodle::{Content, ToolResult, Value, json};

use crate::messenger::frame::Frame;

pub fn frames(result: ToolResult, as_json: bool) -> Vec<(Frame, Vec<u8>)> {
    if as_json {
        return vec![(Frame::Out, format!("{}\n", json!(result)).into_bytes())];
    }
    let channel = if result.is_error { Frame::Error } else { Frame::Out };
    let text = |mut text: String| {
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        (channel, text.into_bytes())
    };
    let block = |block| match block {
        Content::Text { text: own } => text(own),
        other => {
            let block = json!(other);
            let inner = block.get("resource").unwrap_or(&block);
            file(inner).unwrap_or_else(|| {
                text(
                    inner
                        .get("text")
                        .and_then(Value::as_str)
                        .map_or_else(|| block.to_string(), str::to_owned),
                )
            })
        }
    };
    match result.structured_content {
        Some(data) if result.content.is_empty() => vec![text(data.to_string())],
        _ => result.content.into_iter().map(block).collect(),
    }
}

/// A picture, a sound or an embedded file.
fn file(block: &Value) -> Option<(Frame, Vec<u8>)> {
    let bytes = BASE64_STANDARD.decode(block.get("data").or(block.get("blob"))?.as_str()?).ok()?;
    let media_type = block.get("mimeType").and_then(Value::as_str).unwrap_or_default();
    let known = mime_guess::get_mime_extensions_str(media_type)
        .filter(|_| media_type != "application/octet-stream")
        .unwrap_or_default();
    let is_usual =
        |extension: &&&str| media_type.ends_with(**extension) || ["txt", "mp3"].contains(extension);
    let extension = known.iter().find(is_usual).or(known.first()).unwrap_or(&"bin");
    Some((Frame::File, [extension.as_bytes(), &[0], &bytes].concat()))
}
