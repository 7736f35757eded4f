//! The keys of `noodle.toml`. They are described in `docs/configuration.md`.

use std::{collections::BTreeMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor, value::MapAccessDeserializer},
};
use toml::Spanned;

use super::{
    http::HttpSettings,
    remote::{OAuthSettings, Passed},
    settings::Table,
};

type Text = Spanned<String>;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct File {
    pub version: Option<Spanned<u32>>,
    pub bots: BTreeMap<Text, Bot>,
    pub kinds: BTreeMap<Text, Kind>,
    pub connections: BTreeMap<Text, Connection>,
    pub providers: BTreeMap<Text, Table>,
    pub resources: BTreeMap<Text, BTreeMap<Text, Table>>,
    pub rules: Vec<RuleEntry>,
    pub record: RecordSettings,
    pub http: HttpSettings,
}

/// `[bots.NAME]`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bot {
    pub(crate) workspace: Option<Text>,
    pub(crate) hidden: Vec<Text>,
    pub(crate) protected: Vec<Text>,
    pub(crate) without: Vec<Text>,
    pub(crate) grants: Vec<Text>,
    pub(crate) assigned: BTreeMap<Text, Vec<String>>,
    pub(crate) read_only: Vec<Text>,
    /// Who answers when a call asks.
    pub approvals: Approver,
    /// What its agent gets under `noodle run`, besides the workspace.
    pub run: RunSettings,
    pub(crate) computer: Table,
}

/// Who answers when a call asks.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Approver {
    /// A person, with `noodle approvals`.
    #[default]
    Operator,
    /// The MCP client, by elicitation.
    Client,
}

/// `[bots.NAME.run]`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunSettings {
    /// More paths to read.
    pub read: Vec<Text>,
    /// More paths to read and write.
    pub write: Vec<Text>,
    /// More variables to pass on.
    pub env: Vec<Text>,
    /// Whether it has the network. By default it has.
    pub network: Option<bool>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Kind {
    pub ignore_case: bool,
}

/// `[record]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RecordSettings {
    /// Whether calls are recorded.
    pub enabled: bool,
    /// Whether their arguments are.
    pub arguments: bool,
    /// The age at which an entry goes.
    pub keep_days: std::num::NonZeroU32,
    /// The number of entries past which the oldest go.
    pub keep_entries: std::num::NonZeroU32,
}

/// `[connections.NAME]`. A preset is a file with the same keys.
#[derive(Debug, Default, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Connection {
    pub(crate) command: Vec<Text>,
    pub(crate) env: BTreeMap<String, Text>,
    pub(crate) url: Option<Text>,
    pub(crate) headers: BTreeMap<String, Text>,
    pub(crate) oauth: Option<Spanned<OAuthSettings>>,
    pub(crate) resources: Option<Spanned<Passed>>,
    pub(crate) prompts: Option<Spanned<Passed>>,
    pub(crate) sandbox: Option<SandboxSetting>,
    pub(crate) timeout: Option<Spanned<u64>>,
    pub(crate) preset: Option<Text>,
    pub(crate) prefix: Option<bool>,
    pub(crate) declared: bool,
    pub(crate) pin: Option<bool>,
    pub(crate) marks: Vec<Spanned<MarkEntry>>,
    pub(crate) unmarked: Vec<Text>,
    /// Why, by tool pattern.
    pub(crate) withheld: BTreeMap<Text, String>,
    pub(crate) read_only: Vec<Text>,
    pub(crate) additive: Vec<Text>,
    pub(crate) destructive: Vec<Text>,
    pub(crate) ignore_case: Vec<String>,
    /// Names of parameters that look like paths or ids, and need no mark.
    pub(crate) reviewed: Vec<String>,
    pub(crate) rules: Vec<RuleEntry>,
}

/// `[[connections.NAME.marks]]`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MarkEntry {
    pub(crate) tools: Vec<String>,
    #[serde(default)]
    pub(crate) except: Vec<String>,
    pub(crate) resource: Option<String>,
    pub(crate) url: Option<String>,
    pub(crate) path: Option<String>,
    pub(crate) resource_list: Option<String>,
    #[serde(deserialize_with = "one_or_several")]
    pub(crate) at: Vec<String>,
    pub(crate) base: Option<String>,
    #[serde(default)]
    pub(crate) optional: bool,
}

/// `[[rules]]`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuleEntry {
    pub(crate) name: Text,
    pub(crate) tools: Spanned<Vec<String>>,
    pub(crate) bots: Option<Spanned<Vec<String>>>,
    pub(crate) deny: Option<Text>,
    pub(crate) ask: Option<Text>,
    pub(crate) allow: Option<Text>,
    pub(crate) message: Option<String>,
}

/// A connection's `sandbox`: `false`, `true` or a table.
#[derive(Debug, Clone)]
pub struct SandboxSetting(pub(crate) Option<SandboxTable>);

/// What a confined server gets besides the workspace and its own files.
#[derive(Debug, Default, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxTable {
    pub(crate) read: Vec<Text>,
    pub(crate) write: Vec<Text>,
    pub(crate) network: bool,
}

impl Default for RecordSettings {
    fn default() -> Self {
        let least = std::num::NonZeroU32::MIN;
        Self {
            enabled: true,
            arguments: false,
            keep_days: least.saturating_add(89),
            keep_entries: least.saturating_add(1_999_999),
        }
    }
}

// An untagged enum would lose the place and the wording of an error inside the table.
impl<'de> Deserialize<'de> for SandboxSetting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = SandboxSetting;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("false, true, or a table with `read`, `write` and `network`")
            }

            fn visit_bool<E>(self, is_on: bool) -> Result<SandboxSetting, E> {
                Ok(SandboxSetting(is_on.then(SandboxTable::default)))
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<SandboxSetting, A::Error> {
                SandboxTable::deserialize(MapAccessDeserializer::new(table))
                    .map(|table| SandboxSetting(Some(table)))
            }
        }
        deserializer.deserialize_any(Either)
    }
}

fn one_or_several<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a JSON pointer such as \"/path\", or a list of them")]
    enum Pointers {
        One(String),
        Several(Vec<String>),
    }
    Ok(match Pointers::deserialize(deserializer)? {
        Pointers::One(pointer) => vec![pointer],
        Pointers::Several(pointers) => pointers,
    })
}
