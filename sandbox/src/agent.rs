//! What well-known agents need from the user's home folder in order to stay logged in.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Map, Value};

use crate::program::name_of;

/// An agent's own login and settings, for the fields of a [`Sandbox`](crate::Sandbox) with the same names.
///
/// Only the login is writable. Whatever could make the agent run something later, unconfined, is read-only or
/// a private copy, and the copies leave out its MCP servers, whose settings hold other programs' secrets.
#[derive(Clone, Default)]
pub struct AgentFiles {
    /// Instructions, skills and the like, of those that exist.
    pub read: Vec<PathBuf>,
    /// The login, if there is one, which the agent renews.
    pub write: Vec<PathBuf>,
    /// Copies of the settings that the agent insists on writing to.
    pub seeds: BTreeMap<PathBuf, Vec<u8>>,
    /// The names of the environment variables that hold its key and choose its service.
    pub env: Vec<&'static str>,
}

/// What `claude`, `codex` or `gemini` needs. For any other program, nothing.
pub fn agent_files(program: &OsStr) -> AgentFiles {
    let Some(home) = env::home_dir() else { return AgentFiles::default() };
    let moved = |variable| env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    match name_of(program.as_ref()) {
        "claude" => claude(&home, moved("CLAUDE_CONFIG_DIR")),
        "codex" => codex(&moved("CODEX_HOME").unwrap_or_else(|| home.join(".codex"))),
        "gemini" => gemini(&home.join(".gemini")),
        _ => AgentFiles::default(),
    }
}

fn claude(home: &Path, moved: Option<PathBuf>) -> AgentFiles {
    const LOGIN: &str = "customApiKeyResponses hasCompletedOnboarding lastOnboardingVersion oauthAccount primaryApiKey theme userID";
    let state = moved.as_deref().unwrap_or(home).join(".claude.json");
    let folder = moved.unwrap_or_else(|| home.join(".claude"));
    AgentFiles {
        read: existing(&folder, "CLAUDE.md agents commands keybindings.json output-styles rules skills"),
        write: existing(&folder, ".credentials.json"),
        seeds: BTreeMap::from_iter(
            json_copy(state, |key| LOGIN.split(' ').any(|kept| kept == key))
                .into_iter()
                .chain(json_copy(folder.join("settings.json"), is_portable_setting)),
        ),
        env: Vec::from_iter(
            "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL ANTHROPIC_MODEL CLAUDE_CODE_OAUTH_TOKEN \
             CLAUDE_CONFIG_DIR"
                .split(' '),
        ),
    }
}

fn codex(folder: &Path) -> AgentFiles {
    let path = folder.join("config.toml");
    let settings = fs::read_to_string(&path).ok().and_then(|text| text.parse::<toml::Table>().ok());
    // Even an empty copy is needed: Codex does not start unless its folder exists.
    let mut settings = settings.unwrap_or_default();
    settings.retain(|key, _| is_portable_setting(key));
    AgentFiles {
        read: existing(folder, "AGENTS.md prompts rules"),
        write: existing(folder, "auth.json"),
        seeds: BTreeMap::from([(path, settings.to_string().into())]),
        env: vec!["CODEX_API_KEY", "CODEX_HOME", "OPENAI_API_KEY", "OPENAI_BASE_URL"],
    }
}

fn gemini(folder: &Path) -> AgentFiles {
    AgentFiles {
        read: existing(folder, "GEMINI.md commands"),
        write: existing(folder, "google_accounts.json oauth_creds.json"),
        seeds: BTreeMap::from_iter(json_copy(folder.join("settings.json"), is_portable_setting)),
        env: vec!["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT"],
    }
}

/// The others hold secrets, or name programs that are not there inside.
fn is_portable_setting(key: &str) -> bool {
    !["env", "hooks", "mcpServers", "mcp_servers", "notify", "shell_environment_policy", "statusLine"]
        .contains(&key)
}

fn existing(folder: &Path, names: &str) -> Vec<PathBuf> {
    names.split(' ').map(|name| folder.join(name)).filter(|path| path.exists()).collect()
}

fn json_copy(path: PathBuf, keep: impl Fn(&str) -> bool) -> Option<(PathBuf, Vec<u8>)> {
    let mut settings: Map<String, Value> = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
    settings.retain(|key, _| keep(key));
    Some((path, Value::Object(settings).to_string().into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_login_is_writable_and_copies_hold_no_servers() {
        let home = tempfile::tempdir().unwrap();
        let home = home.path();
        for (path, content) in [
            (".claude.json", r#"{"oauthAccount": "ada", "mcpServers": "secret", "projects": "secret"}"#),
            (".claude/.credentials.json", "{}"),
            (".claude/settings.json", r#"{"model": "ada", "env": "secret"}"#),
            (".claude/CLAUDE.md", ""),
            (".codex/auth.json", "{}"),
            (".codex/config.toml", "model = 'ada'\n[mcp_servers.a]\nenv = 'secret'"),
        ] {
            fs::create_dir_all(home.join(path).parent().unwrap()).unwrap();
            fs::write(home.join(path), content).unwrap();
        }
        let (claude, codex) = (claude(home, None), codex(&home.join(".codex")));
        assert_eq!(claude.write, [home.join(".claude/.credentials.json")]);
        assert_eq!(claude.read, [home.join(".claude/CLAUDE.md")]);
        assert_eq!(codex.write, [home.join(".codex/auth.json")]);
        let copies = claude.seeds.into_values().chain(codex.seeds.into_values());
        let copies: Vec<_> = copies.map(|copy| String::from_utf8(copy).unwrap()).collect();
        assert_eq!(copies, [r#"{"model":"ada"}"#, r#"{"oauthAccount":"ada"}"#, "model = \"ada\"\n"]);
    }
}
