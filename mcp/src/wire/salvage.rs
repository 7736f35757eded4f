//! What can be learned from a message that cannot be parsed, so that its sender gets an answer.

use std::fmt;

use rmcp::model::RequestId;
use serde::{
    Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};

#[derive(Default)]
pub(super) struct Salvage {
    pub id: Option<RequestId>,
    pub method: Option<String>,
    /// Whether the line is one well-formed object, however deep.
    pub is_object: bool,
}

impl Salvage {
    pub fn from(line: &[u8]) -> Self {
        let mut found = Self::default();
        found.is_object = serde_json::Deserializer::from_slice(line).deserialize_map(&mut found).is_ok();
        // Some SDKs write the id last, behind whatever is broken or too long.
        if found.id.is_none()
            && !found.is_object
            && let Some(end) = memchr::memmem::rfind(line, b"\"id\"").and_then(|start| line.get(start..))
            && let Ok(mut rest) = serde_json::from_slice::<serde_json::Value>(&[b"{", end].concat())
        {
            found.id = rest.get_mut("id").and_then(|id| serde_json::from_value(id.take()).ok());
        }
        found
    }
}

impl<'de> Visitor<'de> for &mut Salvage {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON-RPC message")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "id" => self.id = map.next_value()?,
                "method" => self.method = map.next_value()?,
                _ => map.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(())
    }
}
