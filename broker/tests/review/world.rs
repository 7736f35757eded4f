//! A whole policy as plain JSON, from which come both a snapshot and, apart from that, a real broker.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use noodle::{Arguments, Context, Manifest, Provider, Tool, ToolResult, Value, json};
use noodle_broker::{
    Broker, Catalog, Connection, ConnectionTool, Decision, MemoryHost, Profile, Settings, ToolPattern,
    Workspace,
    review::{BotRecord, ProviderRecord, Report, Setup, Snapshot, Terms, ToolTerms, diff},
};
use serde::de::DeserializeOwned;

/// Has `connection`, `tools` and `marks` by name, `rules`, `bots`, `ignore_case`, `manifest` and `settings`.
#[derive(Clone, PartialEq)]
pub struct World(pub Value);

pub struct Listing(pub Manifest, pub Vec<Tool>);

#[noodle::async_trait]
impl Provider for Listing {
    fn manifest(&self) -> Manifest {
        self.0.clone()
    }

    fn tools(&self) -> Vec<Tool> {
        self.1.clone()
    }

    async fn call(self: Arc<Self>, _tool: &str, arguments: Arguments, context: Context) -> ToolResult {
        if arguments.value()["careful"] == true {
            context.authorize().await.unwrap();
        }
        ToolResult::text("done")
    }
}

fn typed<T: DeserializeOwned + Default>(value: &Value) -> T {
    if value.is_null() { T::default() } else { serde_json::from_value(value.clone()).unwrap() }
}

/// RFC 7386: null removes a key.
pub fn merge(value: &mut Value, patch: &Value) {
    let Value::Object(patch) = patch else { return *value = patch.clone() };
    if !value.is_object() {
        *value = json!({});
    }
    for (key, own) in patch {
        match own {
            Value::Null => drop(value.as_object_mut().unwrap().shift_remove(key)),
            own => merge(&mut value[key], own),
        }
    }
}

impl World {
    pub fn with(&self, patch: &Value) -> Self {
        let mut world = self.clone();
        merge(&mut world.0, patch);
        world
    }

    fn listing(&self) -> Listing {
        let activation = if self.0["connection"] == true { "granted:connection/p" } else { "always" };
        let mut manifest = json!({"id": "p", "title": "p", "summary": "Tools.", "activation": activation});
        merge(&mut manifest, self.0.get("manifest").unwrap_or(&json!({})));
        let tools = self.0["tools"].as_object().unwrap().iter().map(|(name, tool)| {
            let mut tool = tool.clone();
            tool["name"] = json!(name);
            typed(&tool)
        });
        Listing(serde_json::from_value(manifest).unwrap(), tools.collect())
    }

    fn settings(&self) -> Settings {
        let rules = self.0["rules"].as_object().into_iter().flatten().map(|(name, rule)| {
            let mut whole = json!({"name": name, "tools": ["p"], "effect": "deny"});
            merge(&mut whole, rule);
            serde_json::from_value(whole).unwrap()
        });
        Settings { rules: rules.collect(), ignore_case: typed(&self.0["ignore_case"]), ..Settings::default() }
    }

    fn bots(&self) -> BTreeMap<String, BotRecord> {
        let record = |bot: &Value| {
            let mut whole = json!(BotRecord::default());
            merge(&mut whole, bot);
            typed(&whole)
        };
        self.0["bots"].as_object().unwrap().iter().map(|(name, bot)| (name.clone(), record(bot))).collect()
    }

    fn terms(&self, tool: &Tool) -> ToolTerms {
        let marks: BTreeMap<String, _> = typed(&self.0["marks"][&tool.name]);
        ToolTerms {
            asks: tool.annotations.destructive(),
            marks: marks.into_values().collect(),
            ..ToolTerms::default()
        }
    }

    /// As it is after being written to files and read again.
    pub fn snapshot(&self) -> Snapshot {
        let (listing, Settings { rules, ignore_case, .. }) = (self.listing(), self.settings());
        let mut provider = ProviderRecord::of(&listing, self.0["confined"] == true);
        if self.0["connection"] == true {
            let tools = listing.1.iter().map(|tool| (tool.name.clone(), self.terms(tool))).collect();
            provider.terms = Some(Terms { tools, ..Terms::default() });
        }
        let setup = Setup { bots: self.bots(), rules, ignore_case, settings: typed(&self.0["settings"]) };
        Snapshot::read(&Snapshot { providers: [("p".into(), provider)].into(), setup: Some(setup) }.files())
            .unwrap()
    }

    pub fn diff(&self, new: &Self) -> Report {
        diff(&self.snapshot(), &new.snapshot())
    }

    /// `None` unless every tool and rule loads.
    pub fn catalog(&self) -> Option<Catalog> {
        let listing = self.listing();
        let tools = listing.1.iter().map(|tool| {
            let ToolTerms { asks, marks, .. } = self.terms(tool);
            (tool.name.clone(), ConnectionTool { overlays: marks, asks, withheld: false })
        });
        let (builder, tools) = (Catalog::builder().settings(self.settings()), tools.collect());
        let builder = match self.0["connection"] == true {
            true => builder.connection(Arc::new(listing), Connection { bare_names: false, tools }),
            false => builder.provider(listing),
        };
        builder.build().ok().filter(|catalog| catalog.withheld().is_empty())
    }

    pub fn broker(&self, folder: &Path) -> Option<Broker> {
        let host = MemoryHost::new();
        for (name, bot) in self.bots() {
            let patterns = |list: &[String]| list.iter().map(|own| ToolPattern::new(own)).collect();
            let open = |_| {
                Workspace::open(folder)
                    .unwrap()
                    .hiding(&bot.hidden)
                    .unwrap()
                    .protecting(&bot.protected)
                    .unwrap()
            };
            let profile = Profile {
                grants: bot.grants.clone(),
                workspace: bot.workspace.as_ref().map(open),
                without: patterns(&bot.without),
                read_only: patterns(&bot.read_only),
                ..Profile::default()
            };
            host.set(
                &name.parse().unwrap(),
                bot.assigned.iter().fold(profile, |all, (kind, ids)| all.assign(kind, ids)),
            );
        }
        Some(Broker::new(host, self.catalog()?))
    }
}

/// How far a call gets: 0 if it is refused, 1 if it asks, 2 if it runs. And its arguments as the tool would get them.
pub async fn reach(broker: &Broker, bot: &str, tool: &str, arguments: &Value) -> (u8, Value) {
    match broker.explain(&bot.parse().unwrap(), &format!("p/{tool}"), arguments.clone()).await {
        Ok(own) => match own.explanation.decision {
            Decision::Deny(_) => (0, own.arguments),
            Decision::Ask { .. } => (1, own.arguments),
            Decision::Allow => (2, own.arguments),
        },
        Err(_) => (0, Value::Null),
    }
}

/// Asserts that real brokers decide each witness as the report says, and gives how many there are.
pub async fn replay(report: &Report, old: &Broker, new: &Broker) -> usize {
    let witnesses: Vec<_> = report.changes.iter().filter_map(|change| change.witness.as_ref()).collect();
    for witness in &witnesses {
        let run = |broker| reach(broker, witness.bot.as_deref().unwrap(), &witness.tool, &witness.arguments);
        assert!(run(old).await.0 < run(new).await.0, "this is no witness: {witness:#?}");
    }
    witnesses.len()
}
