//! One bot's server for one connection, and how it is started.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
};

use noodle::{Arguments, Context, Manifest, Provider, Tool, ToolResult};
use noodle_broker::{BotId, ToolList, Upstream, Workspace};
use noodle_schemas::{Content, keys};

use crate::{
    Layout, Problem,
    config::{
        Config,
        secrets::{Expander, named_words},
    },
    overlay::Terms,
};

/// Reaches servers. The host knows neither MCP nor sandboxes.
pub trait Connector: Send + Sync {
    /// A server that has not started. It calls `on_change` when its status or tools change.
    fn open(&self, spec: ServerSpec, on_change: Box<dyn Fn() + Send + Sync>) -> Arc<dyn Upstream>;
}

/// Everything that a server is started with. When it changes, the server is started anew.
#[derive(Clone, PartialEq)]
pub struct ServerSpec {
    /// The connection.
    pub name: String,
    /// Whose server it is.
    pub bot: BotId,
    /// Where the configuration is, which the server may not change.
    pub layout: Layout,
    /// How it is reached, with secrets filled in, or why it cannot be.
    pub target: Result<Target, String>,
    /// Whether the marks in its own schemas count.
    pub declared: bool,
    /// The values that must not be repeated to anyone.
    pub secrets: BTreeSet<String>,
    /// The files in the state that it takes them from.
    pub secret_files: Vec<PathBuf>,
    /// The file that its login is in or would be, if it takes one.
    pub login: Option<PathBuf>,
}

/// How a server is reached.
#[derive(Clone, PartialEq)]
pub enum Target {
    /// By starting a program.
    Command {
        /// The program and its arguments.
        words: Vec<String>,
        /// What the operator gave it.
        env: BTreeMap<String, String>,
        /// Its sandbox, if it has one.
        confinement: Option<Confinement>,
    },
    /// Over HTTP.
    Url {
        /// Its address.
        url: String,
        /// Sent with every request.
        headers: Vec<(String, String)>,
    },
}

/// What a confined server can reach, besides its own files.
#[derive(Debug, Clone, PartialEq)]
pub struct Confinement {
    /// The bot's workspace, if the connection has path marks, and whether one of them writes.
    pub workspace: Option<(Workspace, bool)>,
    /// More paths to read.
    pub read: Vec<PathBuf>,
    /// More paths to read and write.
    pub write: Vec<PathBuf>,
    /// Whether it has the network.
    pub network: bool,
}

impl ServerSpec {
    pub(super) fn new(config: &Config, name: &str, terms: &Terms, bot: &BotId) -> Self {
        let workspace = config.permissions(bot).and_then(|profile| profile.workspace.as_ref());
        let mut values = Expander {
            layout: config.layout(),
            workspace: workspace.map(Workspace::path),
            secrets: BTreeSet::new(),
            files: Vec::new(),
        };
        let target = Target::new(config, terms, workspace, &mut values);
        let (layout, declared) = (config.layout().clone(), terms.table().declared);
        Self {
            name: name.to_owned(),
            bot: bot.clone(),
            login: layout.login_file(name).ok().filter(|_| terms.table().takes_login()),
            layout,
            target,
            declared,
            secrets: values.secrets,
            secret_files: values.files,
        }
    }
}

impl Target {
    pub(crate) fn new(
        config: &Config,
        terms: &Terms,
        workspace: Option<&Workspace>,
        values: &mut Expander<'_>,
    ) -> Result<Self, String> {
        let table = terms.table();
        let mut expand_all = |pairs: &BTreeMap<String, toml::Spanned<String>>| {
            pairs
                .iter()
                .map(|(name, text)| Ok((name.clone(), values.expand(name, text.get_ref())?)))
                .collect::<Result<Vec<_>, String>>()
        };
        if let Some(url) = &table.url {
            // Any part of an address may be a token, but for its host.
            let (url, headers) = (url.get_ref(), expand_all(&table.headers)?);
            let host = url
                .split_once("://")
                .and_then(|(scheme, rest)| Some((scheme, rest.split(['/', '?']).next()?)));
            let end = host
                .filter(|(_, host)| !host.contains('@'))
                .map_or(0, |(scheme, host)| scheme.len() + 3 + host.len());
            let (origin, rest) = url.split_at(end);
            let url =
                values.expand("", origin).and_then(|origin| Ok(origin + &values.expand("token", rest)?));
            return Ok(Self::Url {
                headers,
                url: url.or_else(|_| values.expand("token", &[origin, rest].concat()))?,
            });
        }
        let env = expand_all(&table.env)?.into_iter().collect();
        let written: Vec<_> = table.command.iter().map(|word| word.get_ref().as_str()).collect();
        let words = written.iter().zip(named_words(&written)).enumerate();
        let words = words
            .map(|(index, (word, (flag, _)))| values.expand(flag, &config.command_word(word, index == 0)));
        let confinement = terms.sandbox().map(|sandbox| {
            Ok::<_, Problem>(Confinement {
                workspace: workspace.cloned().zip(terms.writes_files()),
                read: config.paths(&sandbox.read)?,
                write: config.paths(&sandbox.write)?,
                network: sandbox.network,
            })
        });
        let confinement = confinement.transpose().map_err(|problem| problem.to_string())?;
        Ok(Self::Command { words: words.collect::<Result<_, _>>()?, env, confinement })
    }
}

/// A server as it was when a catalog was built, under the operator's terms.
pub(super) struct Overlaid {
    pub upstream: Arc<dyn Upstream>,
    pub manifest: Manifest,
    pub tools: ToolList,
}

#[async_trait::async_trait]
impl Provider for Overlaid {
    fn manifest(&self) -> Manifest {
        self.manifest.clone()
    }

    fn tools(&self) -> Vec<Tool> {
        self.tools.to_vec()
    }

    async fn call(self: Arc<Self>, tool: &str, arguments: Arguments, context: Context) -> ToolResult {
        let mut result = self.upstream.clone().call(tool, arguments, context).await;
        // Many servers give a list only as JSON text, which the broker can filter once it is data.
        if let (None, [Content::Text { text }]) = (&result.structured_content, &result.content[..])
            && self.tools.iter().any(|own| own.name == tool && own.meta.contains_key(keys::RESOURCE_LIST))
        {
            result.structured_content = serde_json::from_str(text).ok();
        }
        result
    }
}
