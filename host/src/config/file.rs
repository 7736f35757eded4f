//! The keys of `noodle.toml`. Editors show these comments, through the schema.

use std::{collections::BTreeMap, fmt};

use noodle_schemas::Object;
use schemars::JsonSchema;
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

/// Who may do what.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "noodle.toml")]
pub(crate) struct File {
    /// The file's format: 1.
    #[schemars(with = "Option<u32>")]
    pub version: Option<Spanned<u32>>,
    /// Each bot, by name.
    #[schemars(with = "BTreeMap<String, Bot>")]
    pub bots: BTreeMap<Text, Bot>,
    /// How ids of each kind of resource match.
    #[schemars(with = "BTreeMap<String, Kind>")]
    pub kinds: BTreeMap<Text, Kind>,
    /// Other people's MCP servers, by name.
    #[schemars(with = "BTreeMap<String, Connection>")]
    pub connections: BTreeMap<Text, Connection>,
    /// Each provider's settings.
    #[schemars(with = "BTreeMap<String, Object>")]
    pub providers: BTreeMap<Text, Table>,
    /// Each resource's settings, by kind and name.
    #[schemars(with = "BTreeMap<String, BTreeMap<String, Object>>")]
    pub resources: BTreeMap<Text, BTreeMap<Text, Table>>,
    /// Your own conditions on calls.
    pub rules: Vec<RuleEntry>,
    /// What is recorded, and for how long.
    pub record: RecordSettings,
    /// How `noodle serve --http` listens, and its limits.
    pub http: HttpSettings,
}

/// `[bots.NAME]`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Bot {
    /// Its folder, from this file. Without one it sees no tool that needs files.
    #[schemars(with = "Option<String>")]
    pub(crate) workspace: Option<Text>,
    /// Paths that it cannot read, as gitignore patterns. `!` lifts a default.
    #[schemars(with = "Vec<String>")]
    pub(crate) hidden: Vec<Text>,
    /// Paths that it cannot change, as gitignore patterns. `!` lifts a default.
    #[schemars(with = "Vec<String>")]
    pub(crate) protected: Vec<Text>,
    /// Providers, or `PROVIDER/TOOL` patterns, that it does not get.
    #[schemars(with = "Vec<String>")]
    pub(crate) without: Vec<Text>,
    /// Its connections, and providers that are active by grant.
    #[schemars(with = "Vec<String>")]
    pub(crate) grants: Vec<Text>,
    /// Its resources, by kind. `*` stands for one or more letters, digits, `.`, `_` or `-`.
    #[schemars(with = "BTreeMap<String, Vec<String>>")]
    pub(crate) assigned: BTreeMap<Text, Vec<String>>,
    /// Providers of which it gets only the read-only tools.
    #[schemars(with = "Vec<String>")]
    pub(crate) read_only: Vec<Text>,
    /// Who answers when a call asks.
    pub approvals: Approver,
    /// What its agent gets under `noodle run`, besides the workspace.
    pub run: RunSettings,
    /// Where tools that need `fs` or `computer` work for it.
    #[schemars(with = "Object")]
    pub(crate) computer: Table,
}

/// Who answers when a call asks.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Approver {
    /// A person, with `noodle approvals`.
    #[default]
    Operator,
    /// The MCP client, by elicitation.
    Client,
}

/// `[bots.NAME.run]`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RunSettings {
    /// More paths to read.
    #[schemars(with = "Vec<String>")]
    pub read: Vec<Text>,
    /// More paths to read and write.
    #[schemars(with = "Vec<String>")]
    pub write: Vec<Text>,
    /// More variables to pass on.
    #[schemars(with = "Vec<String>")]
    pub env: Vec<Text>,
    /// Whether it has the network. By default it has.
    pub network: Option<bool>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Kind {
    /// Whether its ids match without regard to ASCII case.
    pub ignore_case: bool,
}

/// `[record]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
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
#[derive(Debug, Default, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Connection {
    /// The program that serves on stdio, and its arguments.
    #[schemars(with = "Vec<String>")]
    pub(crate) command: Vec<Text>,
    /// Its variables. `${NAME}` is a secret from the environment or from `state/secrets/`.
    #[schemars(with = "BTreeMap<String, String>")]
    pub(crate) env: BTreeMap<String, Text>,
    /// The address of a server that speaks streamable HTTP.
    #[schemars(with = "Option<String>")]
    pub(crate) url: Option<Text>,
    /// Sent with every request. `${NAME}` is a secret.
    #[schemars(with = "BTreeMap<String, String>")]
    pub(crate) headers: BTreeMap<String, Text>,
    /// How `noodle login` signs in.
    #[schemars(with = "Option<OAuthSettings>")]
    pub(crate) oauth: Option<Spanned<OAuthSettings>>,
    /// Which of its resources pass.
    #[schemars(with = "Option<Passed>")]
    pub(crate) resources: Option<Spanned<Passed>>,
    /// Which of its prompts pass.
    #[schemars(with = "Option<Passed>")]
    pub(crate) prompts: Option<Spanned<Passed>>,
    /// What its program can reach, or `false`.
    #[schemars(with = "Option<SandboxShape>")]
    pub(crate) sandbox: Option<SandboxSetting>,
    /// Seconds that a call may take.
    #[schemars(with = "Option<u64>")]
    pub(crate) timeout: Option<Spanned<u64>>,
    /// Ready-made marks for a well-known server.
    #[schemars(with = "Option<String>")]
    pub(crate) preset: Option<Text>,
    /// Whether its tools are named `NAME__TOOL`, as they are by default.
    pub(crate) prefix: Option<bool>,
    /// Whether the marks and checks in its own schemas count.
    pub(crate) declared: bool,
    /// Whether a changed tool waits for review, as it does by default.
    pub(crate) pin: Option<bool>,
    /// Which arguments name something that needs permission.
    #[schemars(with = "Vec<MarkEntry>")]
    pub(crate) marks: Vec<Spanned<MarkEntry>>,
    /// Tools that need no mark. Once there are marks, any other without one is withheld.
    #[schemars(with = "Vec<String>")]
    pub(crate) unmarked: Vec<Text>,
    /// Why, by tool pattern.
    #[schemars(with = "BTreeMap<String, String>")]
    pub(crate) withheld: BTreeMap<Text, String>,
    /// Tools that change nothing, whatever they say.
    #[schemars(with = "Vec<String>")]
    pub(crate) read_only: Vec<Text>,
    /// Tools that only add, whatever they say.
    #[schemars(with = "Vec<String>")]
    pub(crate) additive: Vec<Text>,
    /// Tools that may overwrite or remove, whatever they say.
    #[schemars(with = "Vec<String>")]
    pub(crate) destructive: Vec<Text>,
    /// Kinds whose ids match without regard to ASCII case.
    pub(crate) ignore_case: Vec<String>,
    /// Names of parameters that look like paths or ids, and need no mark.
    pub(crate) reviewed: Vec<String>,
    /// Conditions on its own tools.
    pub(crate) rules: Vec<RuleEntry>,
}

/// `[[connections.NAME.marks]]`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MarkEntry {
    /// Names or patterns of the tools to mark.
    pub(crate) tools: Vec<String>,
    /// Tools to leave out.
    #[serde(default)]
    pub(crate) except: Vec<String>,
    /// The kind of resource that the argument names.
    pub(crate) resource: Option<String>,
    /// The kind under which the URL's host must be assigned.
    pub(crate) url: Option<String>,
    /// `read` or `write`, for a path in the workspace.
    pub(crate) path: Option<String>,
    /// The kind of resource that the result lists.
    pub(crate) resource_list: Option<String>,
    /// The argument's JSON pointer, or several for a composite id. `*` is every item.
    #[serde(deserialize_with = "one_or_several")]
    #[schemars(with = "Pointers")]
    pub(crate) at: Vec<String>,
    /// The argument that a relative path starts from.
    pub(crate) base: Option<String>,
    /// Whether the argument may be left out.
    #[serde(default)]
    pub(crate) optional: bool,
}

/// `[[rules]]`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RuleEntry {
    /// What refusals and the record call it.
    #[schemars(with = "String")]
    pub(crate) name: Text,
    /// Providers, or `PROVIDER/TOOL` patterns, that it applies to.
    #[schemars(with = "Vec<String>")]
    pub(crate) tools: Spanned<Vec<String>>,
    /// The bots that it applies to. The default is all.
    #[schemars(with = "Option<Vec<String>>")]
    pub(crate) bots: Option<Spanned<Vec<String>>>,
    /// CEL that refuses the call when it is true.
    #[schemars(with = "Option<String>")]
    pub(crate) deny: Option<Text>,
    /// CEL that holds the call for a person when it is true.
    #[schemars(with = "Option<String>")]
    pub(crate) ask: Option<Text>,
    /// CEL that waives a connection's default question when it is true.
    #[schemars(with = "Option<String>")]
    pub(crate) allow: Option<Text>,
    /// What the bot is told.
    pub(crate) message: Option<String>,
}

/// A connection's `sandbox`: `false`, `true` or a table.
#[derive(Debug, Clone)]
pub struct SandboxSetting(pub(crate) Option<SandboxTable>);

/// What a confined server gets besides the workspace and its own files.
#[derive(Debug, Default, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxTable {
    /// More paths to read.
    #[schemars(with = "Vec<String>")]
    pub(crate) read: Vec<Text>,
    /// More paths to read and write.
    #[schemars(with = "Vec<String>")]
    pub(crate) write: Vec<Text>,
    /// Whether it has the network.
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

#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "it only describes `SandboxSetting`")]
enum SandboxShape {
    Switch(bool),
    Table(SandboxTable),
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a JSON pointer such as \"/path\", or a list of them")]
enum Pointers {
    One(String),
    Several(Vec<String>),
}

fn one_or_several<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Ok(match Pointers::deserialize(deserializer)? {
        Pointers::One(pointer) => vec![pointer],
        Pointers::Several(pointers) => pointers,
    })
}
