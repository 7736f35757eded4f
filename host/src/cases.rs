//! The operator's table of calls and expected decisions, for `noodle test`.

use std::path::Path;

use noodle_broker::record::Verdict;
use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;

use crate::{Problem, problem::Source};

/// A file of cases.
pub struct Cases {
    source: Source,
    /// In the order written.
    pub cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: Option<Spanned<u32>>,
    #[serde(default)]
    cases: Vec<Case>,
}

/// `[[cases]]`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// What it shows.
    pub name: Option<String>,
    /// Who calls. It may be left out if there is one bot.
    pub bot: Option<String>,
    /// The tool, as `provider/tool`.
    pub tool: Spanned<String>,
    input: Option<Spanned<toml::Value>>,
    /// The decision.
    pub expect: Verdict,
    /// The rule that must decide it.
    pub rule: Option<String>,
    /// The kind of refusal that it must be.
    pub code: Option<noodle_schemas::RefusalCode>,
}

impl Cases {
    /// Reads a file.
    ///
    /// # Errors
    /// When it is malformed, or has no cases.
    pub fn load(path: &Path) -> Result<Self, Problem> {
        let source = Source::read(path).map_err(|problem| {
            if path.exists() {
                problem
            } else {
                problem.help("write [[cases]] there, each with `tool`, `input` and `expect`")
            }
        })?;
        let file: File = source.parse()?;
        source.check_version(file.version.as_ref())?;
        if file.cases.is_empty() {
            return Err(Problem::new(format!("{} has no [[cases]]", path.display())));
        }
        Ok(Self { source, cases: file.cases })
    }

    /// A case's arguments: its table, or its JSON text for what TOML cannot say, such as `null`.
    ///
    /// # Errors
    /// When the text is not JSON.
    pub fn arguments(&self, case: &Case) -> Result<Value, Problem> {
        let Some(input) = &case.input else { return Ok(Value::Null) };
        match input.get_ref() {
            toml::Value::String(text) => serde_json::from_str(text)
                .map_err(|error| self.source.problem(input.span(), format!("not JSON: {error}"))),
            table => Ok(to_json(table)),
        }
    }

    /// A problem that points at a case.
    pub fn problem(&self, case: &Case, message: impl Into<String>) -> Problem {
        self.source.problem(case.tool.span(), message)
    }
}

/// serde would turn a date into a private wrapper, where a tool takes its text.
fn to_json(value: &toml::Value) -> Value {
    match value {
        toml::Value::Datetime(date) => date.to_string().into(),
        toml::Value::Array(items) => items.iter().map(to_json).collect(),
        toml::Value::Table(table) => table.iter().map(|(key, value)| (key.clone(), to_json(value))).collect(),
        scalar => serde_json::json!(scalar),
    }
}
