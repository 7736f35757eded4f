//! Checks the providers and tools that a bot's table names. A typo in `without` would otherwise take nothing away.

use std::sync::Arc;

use noodle::{Activation, Manifest, Provider};
use noodle_broker::{Catalog, Memo, ToolPattern};

use super::Config;
use crate::{Problem, Problems};

const ESSENTIAL: [&str; 3] = ["approvals", "conversations", "files"];

impl Config {
    /// Compiles the built-in providers under the rules. Connections are checked when they have been reached.
    ///
    /// # Errors
    /// With every rule, grant and pattern that is wrong.
    pub fn compile(&self, providers: &[Arc<dyn Provider>]) -> Result<Catalog, Problems> {
        self.compile_with(providers, &Memo::default())
    }

    pub(crate) fn compile_with(
        &self,
        providers: &[Arc<dyn Provider>],
        memo: &Memo,
    ) -> Result<Catalog, Problems> {
        let rules = super::RuleSet::new(self)?;
        let builder = self
            .own_providers(providers)
            .into_iter()
            .fold(Catalog::builder(), |builder, own| builder.shared(own));
        let catalog = builder
            .settings(rules.settings.clone())
            .build_with(memo)
            .map_err(|errors| rules.locate_all(&errors))?;
        let mut manifests: Vec<_> = catalog.tools().iter().map(|tool| tool.manifest()).collect();
        manifests.dedup_by_key(|manifest| &manifest.id);
        Problems::unless_empty([self.unknown_names(&catalog), self.settings_problems(&manifests)].concat())
            .map(|()| catalog)
    }

    /// The providers that keep their names. A connection takes the place of any but those of the broker itself.
    pub fn own_providers(&self, providers: &[Arc<dyn Provider>]) -> Vec<Arc<dyn Provider>> {
        let stays = |id: &str| ESSENTIAL.contains(&id) || !self.terms.contains_key(id);
        providers.iter().filter(|own| self.terms.is_empty() || stays(&own.manifest().id)).cloned().collect()
    }

    /// The patterns in `without` and `read_only` that name one of these servers but none of its tools, which are
    /// given as pairs of connection and name.
    pub fn patterns_matching_none_of(&self, tools: &[(&str, &str)]) -> Vec<Problem> {
        let problem = |written: &toml::Spanned<String>| {
            let (pattern, (provider, name)) =
                (ToolPattern::new(written.get_ref()), written.get_ref().split_once('/')?);
            let own = || tools.iter().filter(|(server, _)| *server == provider).map(|(_, tool)| *tool);
            let is_typo = own().next().is_some() && !own().any(|tool| pattern.matches(provider, tool));
            is_typo.then(|| self.at(written, format!("{provider} has no tool `{name}`")).suggest(name, own()))
        };
        self.file
            .bots
            .values()
            .flat_map(|bot| bot.without.iter().chain(&bot.read_only))
            .filter_map(problem)
            .collect()
    }

    /// What can be granted, in both spellings: the provider's id, and the `KIND/ID` of its activation.
    pub fn grantable<'m>(&self, providers: impl IntoIterator<Item = &'m Manifest>) -> Vec<[String; 2]> {
        let connections = self.terms.keys().map(|name| [name.clone(), format!("connection/{name}")]);
        let built_in = providers.into_iter().filter_map(|manifest| match &manifest.activation {
            Activation::Granted { kind, id } => Some([manifest.id.clone(), format!("{kind}/{id}")]),
            _ => None,
        });
        connections.chain(built_in).collect()
    }

    fn unknown_names(&self, catalog: &Catalog) -> Vec<Problem> {
        let connections = || self.terms.keys().map(String::as_str);
        let manifests = || catalog.tools().iter().map(|tool| tool.manifest());
        let grantable = self.grantable(manifests()).concat();
        let mut problems = Vec::new();
        for name in self
            .file
            .connections
            .keys()
            .filter(|name| manifests().any(|manifest| manifest.id == *name.get_ref()))
        {
            problems.push(self.at(name, "a built-in provider has this name").help("choose another"));
        }
        for bot in self.file.bots.values() {
            for grant in bot.grants.iter().filter(|grant| !grantable.contains(grant.get_ref())) {
                let name = grant.get_ref();
                problems.push(match manifests().find(|manifest| manifest.id == *name) {
                    Some(manifest) => self
                        .at(
                            grant,
                            format!("`{name}` needs no grant: its activation is `{}`", manifest.activation),
                        )
                        .help("take it away with `without`"),
                    None => self
                        .at(grant, format!("there is no connection or provider `{name}` to grant"))
                        .suggest(name, connections()),
                });
            }
            for written in bot.without.iter().chain(&bot.read_only) {
                let text = written.get_ref();
                let (pattern, provider) =
                    (ToolPattern::new(text), ToolPattern::new(text.split('/').next().unwrap_or_default()));
                let is_built_in = catalog
                    .tools()
                    .iter()
                    .any(|tool| pattern.matches(&tool.manifest().id, &tool.declared().name));
                if !is_built_in && !connections().any(|name| provider.matches(name, "any")) {
                    let tools = catalog.tools().iter().map(|tool| {
                        if text.contains(['/', '_']) { tool.path() } else { &tool.manifest().id }
                    });
                    let known = std::collections::BTreeSet::from_iter(tools.chain(connections()));
                    problems.push(
                        self.at(written, format!("`{text}` matches no provider or tool"))
                            .suggest(text, known),
                    );
                }
            }
        }
        problems
    }
}
