//! A snapshot as files. The format is described in `docs/snapshots.md`.

use std::collections::{BTreeMap, BTreeSet};

use noodle_policy::Rule;
use noodle_schemas::{Activation, BotId, Manifest, Object, ProviderId, Tool, keys, visible};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{ProviderRecord, Setup, Snapshot};

/// The version of the format that is written.
pub const VERSION: u64 = 2;

const SETUP: &str = "setup.json";
/// The files of a provider, each with the name that the test kit gives it.
const TOOLS: [&str; 2] = ["tools.json", "schemas.snap"];
const CONFINEMENT: [&str; 2] = ["confinement.json", "confinement.snap"];
const TERMS: [&str; 2] = ["terms.json", "terms.snap"];
const CHECKS: [&str; 2] = ["checks.cel", "checks.snap"];
const SKILL: [&str; 2] = ["skill.md", "skill.snap"];
const OF_A_PROVIDER: [[&str; 2]; 5] = [TOOLS, CONFINEMENT, TERMS, CHECKS, SKILL];

/// The text of each file, by its path in the snapshots folder.
pub type Files = BTreeMap<String, String>;

/// A file of a snapshot that cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {why}")]
pub struct Damage {
    /// Its path in the snapshots folder.
    pub path: String,
    /// What is wrong.
    pub why: String,
    /// Whether a newer Noodle wrote it.
    pub is_newer: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolsFile {
    manifest: Option<Manifest>,
    /// In format 1, in place of the manifest.
    instructions: Option<String>,
    tools: Vec<Tool>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SetupFile {
    /// With these two lists, a file that is missing cannot pass for something that was removed.
    bots: BTreeSet<String>,
    providers: BTreeSet<String>,
    rules: Vec<Rule>,
    ignore_case: BTreeSet<String>,
    settings: Object,
}

impl Damage {
    /// With its path from outside the snapshots folder.
    #[must_use]
    pub fn in_folder(self, folder: impl std::fmt::Display) -> Self {
        Self { path: format!("{folder}/{}", self.path), ..self }
    }
}

/// Text that is the same only for the same snapshots.
pub fn digest<'s>(snapshots: impl IntoIterator<Item = &'s Snapshot>) -> String {
    let files: Vec<_> = snapshots.into_iter().map(Snapshot::files).collect();
    format!("{:x}", Sha256::digest(json!(files).to_string()))
}

fn damaged(path: &str, why: impl ToString) -> Damage {
    Damage { path: path.to_owned(), why: visible(&why.to_string()).into_owned(), is_newer: false }
}

/// Sorted, under the version, and with nothing that a reviewer could not see.
fn print(content: impl Serialize) -> String {
    let mut content = json!(content);
    content.sort_all_objects();
    let mut file = Object::from_iter([("version".into(), VERSION.into())]);
    file.extend(if let Value::Object(content) = content { content } else { Object::new() });
    plain(&format!("{:#}", Value::Object(file)))
}

fn plain(text: &str) -> String {
    text.lines().flat_map(|line| [visible(line), "\n".into()]).collect()
}

/// The content, and the version, which the test kit's first snapshots lack.
fn parse<T: DeserializeOwned>(path: &str, text: &str) -> Result<(T, Option<u64>), Damage> {
    let mut file: Object = serde_json::from_str(body(path, text)).map_err(|error| damaged(path, error))?;
    let version = match file.shift_remove("version").map(|version| version.as_u64()) {
        None if path.ends_with(TOOLS[1]) => None,
        Some(Some(version @ 1..=VERSION)) => Some(version),
        Some(Some(version @ 1..)) => {
            let why =
                format!("it has version {version} of the format, and this Noodle reads up to {VERSION}");
            return Err(Damage { is_newer: true, ..damaged(path, why) });
        }
        _ => return Err(damaged(path, "its `version` is missing, or is not written as a whole number")),
    };
    Ok((serde_json::from_value(file.into()).map_err(|error| damaged(path, error))?, version))
}

/// Without the header that insta puts on its files.
fn body<'t>(path: &str, text: &'t str) -> &'t str {
    let rest = text.strip_prefix("---\n").filter(|_| path.ends_with(".snap"));
    rest.and_then(|rest| rest.split_once("---\n")).map_or(text, |(_, body)| body)
}

fn bot_file(name: &str) -> String {
    format!("bot.{name}.json")
}

impl ProviderRecord {
    /// The name of the file that holds a provider's manifest and tools. For a connection, it is the pin.
    pub const TOOLS_FILE: &str = TOOLS[0];

    /// Each name that one of its files may have.
    pub fn file_names() -> impl Iterator<Item = &'static str> {
        OF_A_PROVIDER.into_iter().flatten()
    }

    /// A connection, as its server lists it.
    pub fn of_server(name: &str, instructions: &str, mut tools: Vec<Tool>) -> Self {
        let manifest = Manifest {
            instructions: instructions.to_owned(),
            activation: Activation::Granted { kind: "connection".into(), id: name.to_owned() },
            ..Manifest::new(name, format!("The tools of the {name} server."))
        };
        // Its checks and skill follow the order of its keys, which must be the same from a server and from its pin.
        tools.iter_mut().for_each(|tool| tool.input_schema.sort_all_objects());
        Self::new(manifest, tools)
    }

    /// Reads a `tools.json` of any version, alone.
    ///
    /// # Errors
    /// When it is damaged, is newer, or is another provider's.
    pub fn read_tools(id: &str, path: &str, text: &str) -> Result<Self, Damage> {
        let record = match parse(path, text)? {
            (ToolsFile { manifest: Some(manifest), instructions: None, tools }, None | Some(2..)) => {
                Self::new(manifest, tools)
            }
            (ToolsFile { manifest: None, instructions: Some(instructions), tools }, Some(1)) => {
                match tools.iter().all(|tool| tool.meta.contains_key(keys::ORIGIN)) {
                    true => Self::of_server(id, &instructions, tools),
                    false => {
                        let manifest = Manifest { instructions, ..Manifest::new(id, "") };
                        Self { has_manifest: false, ..Self::new(manifest, tools) }
                    }
                }
            }
            _ => return Err(damaged(path, "its keys are not those of its version")),
        };
        match record.manifest.id == id {
            true => Ok(record),
            false => Err(damaged(path, format!("it is the snapshot of `{}`", record.manifest.id))),
        }
    }

    /// Its files: the name of each, the test kit's name for it, and its text.
    pub fn files(&self) -> Vec<([&'static str; 2], String)> {
        let mut manifest = self.manifest.clone();
        let needs = std::mem::take(&mut manifest.needs);
        let confinement = self.confinement.clone().map(|mut own| {
            own.insert("needs".into(), json!(needs));
            print(own)
        });
        let texts = [
            Some(print(json!({"manifest": manifest, "tools": self.tools}))),
            confinement,
            self.terms.as_ref().map(print),
            self.checks.as_deref().map(plain),
            self.skill.as_deref().map(plain),
        ];
        OF_A_PROVIDER.into_iter().zip(texts).filter_map(|(names, text)| Some((names, text?))).collect()
    }

    /// `is_whole` says that none of its files may be missing.
    fn read(id: &str, files: &Files, is_whole: bool) -> Result<Self, Damage> {
        let is_kit = !files.contains_key(&format!("{id}/{}", TOOLS[0]))
            && files.contains_key(&format!("{id}/{}", TOOLS[1]));
        let path = |[own, kit]: [&str; 2]| format!("{id}/{}", if is_kit { kit } else { own });
        let find = |names| files.get_key_value(&path(names));
        let missing = |names| damaged(&path(names), "it is missing");
        let (tools_path, text) = find(TOOLS).ok_or_else(|| missing(TOOLS))?;
        let mut record = Self::read_tools(id, tools_path, text)?;
        record.terms = find(TERMS).map(|(path, text)| parse(path, text)).transpose()?.map(|own| own.0);
        if let Some((path, text)) = find(CONFINEMENT) {
            let (mut confinement, _): (Object, _) = parse(path, text)?;
            let needs = confinement.shift_remove("needs").unwrap_or_default();
            record.manifest.needs = serde_json::from_value(needs).map_err(|error| damaged(path, error))?;
            record.confinement = Some(confinement);
        }
        let text_of = |names| find(names).map(|(path, text)| body(path, text).to_owned());
        (record.checks, record.skill) = (text_of(CHECKS), text_of(SKILL));

        // A connection that was pinned at its first use has that one file, and format 1 has neither of the others.
        let is_current = parse::<Value>(tools_path, text)?.1 == Some(VERSION);
        let is_whole = is_whole
            || record.terms.is_some()
            || record.confinement.is_some()
            || (is_current && (!record.is_connection() || record.checks.is_some()));
        match is_whole {
            true if record.confinement.is_none() => Err(missing(CONFINEMENT)),
            true if record.is_connection() && record.terms.is_none() => Err(missing(TERMS)),
            _ => Ok(record),
        }
    }
}

impl Snapshot {
    /// Whether a path in a snapshots folder is that of a snapshot's file.
    pub fn has_file(path: &str) -> bool {
        match path.split_once('/') {
            Some((id, name)) => {
                id.parse::<ProviderId>().is_ok() && ProviderRecord::file_names().any(|own| own == name)
            }
            None => {
                let bot = path.strip_prefix("bot.").and_then(|rest| rest.strip_suffix(".json"));
                path == SETUP || bot.is_some_and(|name| name.parse::<BotId>().is_ok())
            }
        }
    }

    /// Its files.
    pub fn files(&self) -> Files {
        let providers = self.providers.iter().flat_map(|(id, provider)| {
            provider.files().into_iter().map(move |([name, _], text)| (format!("{id}/{name}"), text))
        });
        let mut files: Files = providers.collect();
        if let Some(Setup { bots, mut rules, ignore_case, settings }) = self.setup.clone() {
            files.extend(bots.iter().map(|(name, bot)| (bot_file(name), print(bot))));
            rules.sort_by(|left, right| left.name.cmp(&right.name));
            let (bots, providers) = (bots.into_keys().collect(), self.providers.keys().cloned().collect());
            files.insert(SETUP.into(), print(SetupFile { bots, providers, rules, ignore_case, settings }));
        }
        files
    }

    /// Reads what [`files`](Self::files) or the test kit wrote, in this version of the format or an earlier one.
    ///
    /// # Errors
    /// When a file is damaged, missing or newer.
    pub fn read(files: &Files) -> Result<Self, Damage> {
        Self::refuse_newer(files)?;
        let listed: Option<SetupFile> =
            files.get(SETUP).map(|text| parse(SETUP, text)).transpose()?.map(|own| own.0);
        let whole = listed.iter().flat_map(|own| &own.providers).map(String::as_str).collect::<BTreeSet<_>>();
        let paths = || files.keys().filter(|path| Self::has_file(path));
        let ids: BTreeSet<_> =
            paths().filter_map(|path| Some(path.split_once('/')?.0)).chain(whole.clone()).collect();
        let read = |id: &str| Ok((id.to_owned(), ProviderRecord::read(id, files, whole.contains(id))?));
        let providers = ids.into_iter().map(read).collect::<Result<_, Damage>>()?;
        let Some(SetupFile { bots, rules, ignore_case, settings, .. }) = listed else {
            return match paths().any(|path| !path.contains('/')) {
                true => Err(damaged(SETUP, "it is missing")),
                false => Ok(Self { providers, setup: None }),
            };
        };
        let bots = bots.into_iter().map(|name| {
            let path = bot_file(&name);
            Ok((name, parse(&path, files.get(&path).ok_or_else(|| damaged(&path, "it is missing"))?)?.0))
        });
        let bots = bots.collect::<Result<_, Damage>>()?;
        Ok(Self { providers, setup: Some(Setup { bots, rules, ignore_case, settings }) })
    }

    /// Looks only for a file of a newer format, which must be neither read nor replaced.
    ///
    /// # Errors
    /// With the first such file.
    pub fn refuse_newer(files: &Files) -> Result<(), Damage> {
        let current = format!("{{\n  \"version\": {VERSION},\n");
        let unusual = files.iter().filter(|(path, text)| !body(path, text).starts_with(&current));
        let mut damages = unusual.filter_map(|(path, text)| parse::<Value>(path, text).err());
        damages.find(|damage| damage.is_newer).map_or(Ok(()), Err)
    }

    /// Whether the `setup.json` with this text lists a provider.
    pub fn setup_lists(text: &str, provider: &str) -> bool {
        parse::<SetupFile>(SETUP, text).is_ok_and(|(own, _)| own.providers.contains(provider))
    }

    /// The name of the file that has the rules and settings, and lists the rest.
    pub const SETUP_FILE: &str = SETUP;
}
