//! Reads the `mcpServers` file of an MCP client.

use std::{collections::BTreeMap, path::Path, sync::LazyLock};

use heck::{ToKebabCase, ToShoutySnakeCase};
use jsonc_parser::ast;
use regex::{Captures, Regex};
use serde_json::{Map, Value};

use super::Definition;
use crate::Problem;

/// Keys that say how a server starts or which of its tools are off. Without them it might get more than it had.
const BINDING_KEYS: [&str; 7] =
    ["cwd", "envFile", "disabledTools", "excludeTools", "includeTools", "tools", "oauth"];

/// One server of the file.
pub struct Imported {
    /// Its name in the file.
    pub key: String,
    /// What to add, or why it cannot be added.
    pub definition: Result<Definition, String>,
    /// Why it should be neither started nor granted yet.
    pub held: Option<String>,
    /// Its keys that mean nothing to Noodle.
    pub left_out: Vec<String>,
}

/// The servers in a file, in its order.
///
/// # Errors
/// When the file is not JSON (comments and trailing commas are fine), repeats a key, or has no servers. No error
/// quotes a value.
pub fn import(path: &Path) -> Result<Vec<Imported>, Problem> {
    let problem = |why: String| Problem::new(format!("{}: {why}", path.display()));
    let bytes = std::fs::read(path).map_err(|error| Problem::io(path, &error))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(problem("it is not UTF-8".into()).help("save it as UTF-8"));
    }
    let parsed = jsonc_parser::parse_to_ast(&text, &Default::default(), &Default::default());
    let parsed = parsed.map_err(|error| problem(format!("it is not JSON: {error}")))?.value;
    if let Some(key) = parsed.as_ref().and_then(repeated_key) {
        return Err(problem(format!("the key {key:?} is there twice")).help("remove or rename one"));
    }
    let file = parsed.map(Value::from).unwrap_or_default();
    let places = ["/mcpServers", "/servers", "/mcp/servers"].into_iter();
    let servers = places.filter_map(|place| file.pointer(place)?.as_object()).flatten();
    let all: Vec<_> = servers.map(|(key, entry)| Imported::of(key, entry)).collect();
    if all.is_empty() {
        let shape = r#"it should look like {"mcpServers": {"NAME": {"command": "…", "args": []}}}"#;
        return Err(problem("it has no servers".into()).help(shape));
    }
    Ok(all)
}

/// Only one of the two values would be kept.
fn repeated_key(value: &ast::Value<'_>) -> Option<String> {
    let mut seen = std::collections::HashSet::new();
    value.as_object()?.properties.iter().find_map(|member| match seen.insert(member.name.as_str()) {
        true => repeated_key(&member.value),
        false => Some(member.name.as_str().to_owned()),
    })
}

impl Imported {
    fn of(key: &str, entry: &Value) -> Self {
        let mut entry = entry.as_object().cloned().unwrap_or_default();
        let is_empty = |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
        entry.retain(|_, value| !is_empty(value));
        let is_off = [("disabled", false), ("enabled", true)]
            .map(|(key, on)| entry.shift_remove(key).is_some_and(|value| value != on))
            .contains(&true);
        let definition = definition(key, &mut entry);
        let binding = BINDING_KEYS.into_iter().find(|key| entry.contains_key(*key));
        let held = match binding {
            _ if is_off => Some("it is disabled in the file".to_owned()),
            Some("oauth") => {
                Some("it has `oauth`, which was not imported: sign in with `noodle login`".to_owned())
            }
            Some(key) => Some(format!("it has `{key}`, which was not imported")),
            None => None,
        };
        Self {
            key: key.to_owned(),
            definition,
            held,
            left_out: entry.into_iter().map(|(key, _)| key).collect(),
        }
    }
}

/// Takes the keys that it understands out of the entry.
fn definition(key: &str, entry: &mut Map<String, Value>) -> Result<Definition, String> {
    let mut take = |keys: &[&str]| keys.iter().find_map(|key| entry.shift_remove(*key));
    if take(&["type", "transport", "transportType"]).is_some_and(|kind| kind == "sse") {
        return Err(
            "it uses the retired SSE transport: add the server's streamable HTTP address with --url".into()
        );
    }
    let mut command =
        Vec::from_iter(take(&["command"]).map(|program| text("command", &program)).transpose()?);
    match take(&["args"]) {
        Some(Value::Array(words)) => {
            command.extend(words.iter().map(|word| text("args", word)).collect::<Result<Vec<_>, _>>()?);
        }
        Some(_) => return Err("`args` is not a list".into()),
        // Cursor takes a whole command line in `command`.
        None if command.iter().any(|line| line.contains(' ') && !Path::new(line).exists()) => {
            command = shlex::split(&command.concat()).ok_or("`command` has an open quote")?;
        }
        None => {}
    }
    let is_noodle = command.first().is_some_and(|program| Path::new(program).ends_with("noodle"));
    if is_noodle && command.iter().any(|word| word == "serve") {
        return Err("it is Noodle itself".into());
    }
    let url = take(&["httpUrl", "url", "serverUrl"]).map(|url| text("url", &url)).transpose()?;
    if command.is_empty() == url.is_none() {
        return Err("a server has either `command` or `url`".into());
    }
    let (env, headers) = match url {
        Some(_) => (BTreeMap::new(), pairs("headers", take(&["headers"]))?),
        None => (pairs("env", take(&["env"]))?, BTreeMap::new()),
    };
    let name = key.to_lowercase().replace(|c: char| !c.is_ascii(), " ").to_kebab_case();
    Ok(Definition { name, command, env, url, headers, ..Definition::default() })
}

fn pairs(key: &str, object: Option<Value>) -> Result<BTreeMap<String, String>, String> {
    match object {
        Some(Value::Object(pairs)) => {
            let set = pairs.iter().filter(|(_, value)| !value.is_null());
            set.map(|(name, value)| Ok((name.clone(), text(key, value)?))).collect()
        }
        Some(_) => Err(format!("`{key}` is not an object")),
        None => Ok(BTreeMap::new()),
    }
}

/// A value as text, with the variables of Cursor and VS Code spelled as Noodle spells them.
fn text(key: &str, value: &Value) -> Result<String, String> {
    #[expect(
        clippy::expect_used,
        reason = "the pattern is a constant, and every test of an import compiles it"
    )]
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{(?:(env|input):)?([[:word:].-]+)\}").expect("a valid pattern"));
    let respell = |found: &Captures<'_>| {
        let part = |index| found.get(index).map_or("", |part| part.as_str());
        let name = match (part(1), part(2)) {
            ("", "workspaceFolder") => "workspace".into(),
            ("", "userHome") => "HOME".into(),
            ("input", id) => id.to_shouty_snake_case(),
            (_, name) => name.to_owned(),
        };
        format!("${{{name}}}")
    };
    match value {
        Value::String(text) => Ok(VARIABLE.replace_all(text, respell).into_owned()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(format!("`{key}` holds something other than text")),
    }
}
