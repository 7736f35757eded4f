//! The operator's terms for someone else's server: a connection's own marks, on top of its preset's.

mod apply;
pub mod presets;

pub use apply::{Applied, Fits};
use noodle_broker::ToolPattern;
use noodle_policy::Overlay;
use noodle_schemas::{Access, Mark, ProviderId, ResourceList, Tool};
use toml::Spanned;

use crate::{
    Problem,
    config::{Connection, MarkEntry, RuleSet, SandboxTable},
    problem::Source,
};

/// What a connection's tools must satisfy, before it is known which tools it has.
pub struct Terms {
    name: String,
    own: Layer,
    preset: Option<Layer>,
}

struct Layer {
    source: Source,
    table: Connection,
    marks: Vec<Placed>,
}

/// A mark, with the tools that it is for.
struct Placed {
    entry: Spanned<MarkEntry>,
    what: What,
}

enum What {
    Argument(Overlay),
    Result(ResourceList),
}

impl Terms {
    pub(crate) fn new(source: &Source, name: &Spanned<String>, table: &Connection) -> Result<Self, Problem> {
        let problem = |message: &str| Err(source.problem(name.span(), message));
        if let Err(error) = name.get_ref().parse::<ProviderId>() {
            return problem(&error.to_string());
        }
        match (table.command.is_empty(), &table.url) {
            (true, None) | (false, Some(_)) => return problem("a connection has either `command` or `url`"),
            (false, None) if !table.headers.is_empty() => {
                return problem("`headers` go with `url`; a command takes `env`");
            }
            (true, Some(_)) if !table.env.is_empty() => {
                return problem("`env` goes with `command`; a URL takes `headers`");
            }
            (true, Some(_)) if table.sandbox.as_ref().is_some_and(|sandbox| sandbox.0.is_some()) => {
                return problem("a server at a URL cannot be put in a sandbox");
            }
            _ => {}
        }
        if let Some(timeout) = table
            .timeout
            .as_ref()
            .filter(|seconds| !(1..=Tool::MAX_TIMEOUT.as_secs()).contains(seconds.get_ref()))
        {
            return Err(source.problem(timeout.span(), "a timeout is 1 to 3600 seconds"));
        }
        let preset = table.preset.as_ref().map(|preset| {
            let unknown = || {
                source
                    .problem(preset.span(), "there is no such preset")
                    .suggest(preset.get_ref(), presets::names())
            };
            Layer::preset(preset.get_ref()).ok_or_else(unknown)?
        });
        Ok(Self {
            name: name.get_ref().clone(),
            own: Layer::new(source.clone(), table.clone())?,
            preset: preset.transpose()?,
        })
    }

    /// The terms of a preset alone, for a connection of the same name.
    pub fn of_preset(name: &str) -> Option<Self> {
        let preset = Layer::preset(name)?.ok()?;
        let own = Layer { source: preset.source.clone(), table: Connection::default(), marks: Vec::new() };
        Some(Self { name: name.to_owned(), own, preset: Some(preset) })
    }

    /// The preset first.
    fn layers(&self) -> impl DoubleEndedIterator<Item = &Layer> {
        self.preset.iter().chain([&self.own])
    }

    pub(crate) fn table(&self) -> &Connection {
        &self.own.table
    }

    /// Whether its tools are meant to have marks, so that one without any is withheld.
    pub(crate) fn has_marks(&self) -> bool {
        self.own.table.declared || self.layers().any(|layer| !layer.marks.is_empty())
    }

    /// Whether a parameter of this name is known to need no mark.
    pub(crate) fn has_reviewed(&self, parameter: &str) -> bool {
        self.layers().any(|layer| layer.table.reviewed.iter().any(|name| name == parameter))
    }

    pub(crate) fn ignore_case(&self) -> impl Iterator<Item = &String> {
        self.layers().flat_map(|layer| &layer.table.ignore_case)
    }

    pub(crate) fn marks_urls_as(&self, kind: &str) -> bool {
        self.layers()
            .flat_map(|layer| &layer.marks)
            .any(|placed| placed.entry.get_ref().url.as_deref() == Some(kind))
    }

    /// Whether it has path marks and, if so, whether one of them writes.
    pub(crate) fn writes_files(&self) -> Option<bool> {
        let marks = self.layers().flat_map(|layer| &layer.marks);
        marks.filter_map(|placed| placed.entry.get_ref().path.as_ref()).map(|access| access == "write").max()
    }

    /// How its process is confined: as the file says, and otherwise if it has path marks.
    pub(crate) fn sandbox(&self) -> Option<SandboxTable> {
        match self.layers().rev().find_map(|layer| layer.table.sandbox.as_ref()) {
            Some(setting) => setting.0.clone(),
            None => self.writes_files().map(|_| SandboxTable::default()),
        }
    }

    /// Adds the connection's own rules. A preset speaks of tools that a server may not have, and those are left out.
    pub(crate) fn add_rules<'a>(&'a self, rules: &mut RuleSet<'a>, tools: &[Tool]) -> Result<(), Problem> {
        for layer in self.layers() {
            let is_own = std::ptr::eq(layer, &self.own);
            for entry in &layer.table.rules {
                let patterns = entry
                    .tools
                    .get_ref()
                    .iter()
                    .filter(|pattern| is_own || tools.iter().any(|tool| matches(pattern, &tool.name)));
                let patterns: Vec<_> = patterns.map(|pattern| format!("{}/{pattern}", self.name)).collect();
                if is_own || !patterns.is_empty() {
                    rules.add(
                        &layer.source,
                        entry,
                        format!("{}:{}", self.name, entry.name.get_ref()),
                        patterns,
                    )?;
                }
            }
        }
        Ok(())
    }
}

impl Layer {
    fn new(source: Source, table: Connection) -> Result<Self, Problem> {
        table.rules.iter().try_for_each(|rule| rule.condition(&source).map(drop))?;
        let place = |entry: &Spanned<MarkEntry>| match What::of(entry.get_ref()) {
            Ok(what) => Ok(Placed { entry: entry.clone(), what }),
            Err(message) => Err(source.problem(entry.span(), message)),
        };
        let marks = table.marks.iter().map(place).collect::<Result<_, _>>()?;
        Ok(Self { source, table, marks })
    }

    fn preset(name: &str) -> Option<Result<Self, Problem>> {
        let source = Source {
            path: format!("the preset {name}").into(),
            text: presets::text(name)?.to_owned().into(),
        };
        Some(source.parse().and_then(|table| Self::new(source, table)))
    }
}

impl What {
    fn of(entry: &MarkEntry) -> Result<Self, String> {
        if entry.tools.is_empty() || entry.at.is_empty() {
            return Err("a mark needs `tools` and `at`, and neither may be empty".into());
        }
        if let Some(pointer) = entry.at.iter().chain(&entry.base).find(|pointer| !pointer.starts_with('/')) {
            return Err(format!("{pointer:?} is not a JSON pointer: write \"/{pointer}\""));
        }
        let mark = match (
            &entry.resource,
            &entry.url,
            entry.path.as_deref(),
            &entry.resource_list,
            &entry.at[..],
        ) {
            (Some(kind), None, None, None, _) => Mark::Resource { kind: kind.clone() },
            (None, Some(kind), None, None, [_]) => Mark::Url { kind: kind.clone() },
            (None, None, Some("read"), None, [_]) => Mark::File(Access::Read),
            (None, None, Some("write"), None, [_]) => Mark::File(Access::Write),
            (None, None, Some(_), None, [_]) => {
                return Err("`path` is \"read\" or \"write\"; the pointer goes in `at`".into());
            }
            (None, None, None, Some(kind), [path]) => {
                return Ok(Self::Result(ResourceList { kind: kind.clone(), path: path.clone() }));
            }
            (None, .., [_, _, ..]) => return Err(
                "several pointers make one composite `resource`: for anything else, write a mark for each"
                    .into(),
            ),
            _ => return Err("a mark has exactly one of `resource`, `url`, `path` and `resource_list`".into()),
        };
        if entry.base.is_some() && entry.path.is_none() {
            return Err("`base` goes with `path`".into());
        }
        Ok(Self::Argument(Overlay {
            mark,
            at: entry.at.clone(),
            base: entry.base.clone(),
            optional: entry.optional,
        }))
    }
}

/// Whether a pattern over one connection's tools matches a name.
fn matches(pattern: &str, tool: &str) -> bool {
    ToolPattern::new(&format!("connection/{pattern}")).matches("connection", tool)
}
