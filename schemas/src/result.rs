//! A `tools/call` result.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Object, Refusal, keys};

/// What a call gave, in MCP's shape.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ToolResult {
    /// What the model reads or sees.
    pub content: Vec<Content>,
    /// The same as data, fitting the tool's output schema.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured_content: Option<Value>,
    /// Whether the tool failed or the broker refused.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    /// A post or a refusal, and anything else that is not for the model.
    #[serde(rename = "_meta", skip_serializing_if = "Object::is_empty")]
    pub meta: Object,
}

/// One block of a result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Content {
    /// Text.
    Text {
        /// The text.
        text: String,
    },
    /// A picture.
    Image {
        /// Its bytes, in Base64.
        data: String,
        /// Its media type.
        mime_type: String,
    },
    /// Any other MCP content block, as it is.
    #[serde(untagged)]
    Other(Object),
}

/// A message for the conversation that the broker verified.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Post {
    /// The text.
    pub message: String,
    /// A file that goes with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attachment: Option<Attachment>,
    /// Links that count as sent in the conversation, for the `conversation_link` mark.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<String>,
}

/// A file in a [`Post`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Attachment {
    /// Its name, without folders.
    pub filename: String,
    /// Its media type.
    pub media_type: String,
    /// Its bytes, which are Base64 in JSON.
    #[serde(with = "base64_text")]
    pub data: Vec<u8>,
}

impl ToolResult {
    /// A success that is one piece of text.
    pub fn text(text: impl Into<String>) -> Self {
        Content::Text { text: text.into() }.into()
    }

    /// A success that is data. The text holds the same JSON, for clients that read only that.
    pub fn structured(data: Value) -> Self {
        let text = data.to_string();
        Self { structured_content: Some(data), ..Self::text(text) }
    }

    /// A tool's own failure, which the model reads.
    pub fn error(message: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(message) }
    }

    /// Asks the broker to post into the call's conversation.
    #[must_use]
    pub fn with_post(mut self, post: Post) -> Self {
        self.meta.insert(keys::POST.into(), json!(post));
        self
    }

    /// Every text block, joined by line ends.
    pub fn to_text(&self) -> String {
        let texts = self.content.iter().filter_map(|block| match block {
            Content::Text { text } => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    /// The broker's refusal, if this is one.
    pub fn refusal(&self) -> Option<Refusal> {
        let refusal = Refusal::deserialize(self.meta.get(keys::REFUSAL)?).ok()?;
        Some(Refusal { message: self.to_text(), ..refusal })
    }
}

impl From<Content> for ToolResult {
    fn from(block: Content) -> Self {
        Self { content: vec![block], ..Self::default() }
    }
}

impl From<Refusal> for ToolResult {
    fn from(refusal: Refusal) -> Self {
        let meta = Object::from_iter([(keys::REFUSAL.into(), json!(refusal))]);
        Self { meta, ..Self::error(refusal.message) }
    }
}

impl Content {
    /// A picture, from its bytes.
    pub fn image(bytes: &[u8], media_type: impl Into<String>) -> Self {
        Self::Image { data: BASE64_STANDARD.encode(bytes), mime_type: media_type.into() }
    }
}

impl Post {
    /// A post that is only text.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// Shares a link that the provider made, in a scheme of its own. Never pass a bot's text here: the members can
    /// then use what the link names. The broker refuses `http` and `https`, which only a person can send.
    #[must_use]
    pub fn link(mut self, link: impl Into<String>) -> Self {
        self.links.push(link.into());
        self
    }

    /// Adds a file.
    #[must_use]
    pub fn attach(
        self,
        filename: impl Into<String>,
        media_type: impl Into<String>,
        data: impl Into<Vec<u8>>,
    ) -> Self {
        let attachment =
            Attachment { filename: filename.into(), media_type: media_type.into(), data: data.into() };
        Self { attachment: Some(attachment), ..self }
    }
}

impl Attachment {
    /// The most bytes that one may hold.
    pub const MAX_BYTES: usize = 32 << 20;
}

mod base64_text {
    use base64::{Engine, prelude::BASE64_STANDARD};
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}
