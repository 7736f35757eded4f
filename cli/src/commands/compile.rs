//! `noodle compile`.

use std::path::PathBuf;

use noodle::{Tool, Value, json};
use noodle_broker::{Settings, listing};
use noodle_host::{Problem, Problems};
use noodle_policy::ToolSource;

use crate::{
    failure::{DONE, Outcome},
    output,
};

#[derive(clap::Args)]
pub struct Compile {
    /// A tools/list result, the JSON-RPC response around one, or just its array of tools
    #[arg(value_name = "TOOLS.json")]
    file: PathBuf,
}

impl Compile {
    pub fn run(&self, as_json: bool) -> Outcome {
        let tools = self.read()?;
        let provider = self.file.file_stem().unwrap_or_default().to_string_lossy();
        let sources: Vec<_> = tools.iter().map(|tool| ToolSource::new(&provider, tool)).collect();
        let compiled = noodle_policy::compile(&sources, &Settings::default()).into_result();
        let policies = compiled.map_err(|errors| {
            Problems(errors.iter().map(|error| Problem::new(error.to_string())).collect())
        })?;
        let named = tools.iter().map(|tool| &tool.name).zip(&policies);
        if as_json {
            let tools: Vec<_> = named
                .map(|(name, policy)| json!({"name": name, "checks": policy.checks().collect::<Vec<_>>()}))
                .collect();
            output::json(&json!({ "tools": tools }));
        } else {
            output::line(
                named
                    .map(|(name, policy)| listing::checks(name, policy))
                    .collect::<Vec<_>>()
                    .join("\n")
                    .trim_end(),
            );
        }
        Ok(DONE)
    }

    fn read(&self) -> Result<Vec<Tool>, Problem> {
        let wrong = |why: String| Problem::new(format!("{}: {why}", self.file.display()));
        let text = std::fs::read_to_string(&self.file).map_err(|error| wrong(error.to_string()))?;
        let saved: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| wrong(format!("not JSON: {error}")))?;
        let list =
            ["/result/tools", "/tools", ""].into_iter().find_map(|place| saved.pointer(place)?.as_array());
        let list = list.ok_or_else(|| {
            wrong("it has no list of tools".into()).help("save the result of tools/list: {\"tools\": [...]}")
        })?;
        let tool = |(index, entry): (usize, &Value)| {
            Tool::from_listed(entry.clone()).map_err(|error| wrong(format!("tool {}: {error}", index + 1)))
        };
        list.iter().enumerate().map(tool).collect()
    }
}
