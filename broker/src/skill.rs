//! A provider's skill: the text from which a bot with a shell learns its tools.
//!
//! Every word about a tool comes from the manifest and the tool list.

mod example;
mod limits;
mod text;

use std::collections::BTreeMap;

pub(crate) use limits::Limits;
use noodle_schemas::Manifest;
use text::{inline, quoted, yaml_string};

use crate::{CatalogTool, Listed, flags::Flag};

/// Agent Skills asks for fewer than 500 lines, and at most 1,024 characters of description.
const MAX_LINES: usize = 480;
const MAX_DESCRIPTION: usize = 1000;

/// The files of one skill.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Skill {
    /// The provider's id, which names the skill's folder.
    pub id: String,
    /// `SKILL.md`.
    pub text: String,
    /// What goes in `references/`, by file name.
    pub references: BTreeMap<String, String>,
}

impl Skill {
    /// The skill of a provider, for no bot in particular.
    pub fn of(provider: &Listed) -> Self {
        Self::new(provider, None)
    }

    pub(crate) fn new(provider: &Listed, limits: Option<&Limits<'_>>) -> Self {
        let Listed { manifest, tools } = provider;
        let mut skill = Self { id: manifest.id.clone(), text: head(manifest), references: BTreeMap::new() };
        let pages: Vec<_> = tools.iter().map(|tool| (tool.command_name(), tool_page(tool, limits))).collect();
        skill.add("Instructions", &quoted(&manifest.instructions), 100);
        skill.add("Your limits", &limits::in_words(tools, limits), 60);

        let whole = pages.iter().map(|(_, page)| page.as_str()).collect::<Vec<_>>().join("\n");
        if skill.text.lines().count() + whole.lines().count() < MAX_LINES {
            skill.add("Tools", &whole, MAX_LINES);
            return skill;
        }
        let mut index =
            String::from("Each tool's flags and an example are in `references/tool-NAME.md`.\n\n");
        for ((name, page), tool) in pages.into_iter().zip(tools) {
            index += &format!("- `{name}`: {}\n", inline(text::first_sentence(&tool.declared().description)));
            skill.references.insert(format!("tool-{name}.md"), page);
        }
        skill.add("Tools", &index, MAX_LINES - skill.text.lines().count());
        skill
    }

    /// Adds a section, or a pointer to it if it is longer than `most` lines.
    fn add(&mut self, title: &str, body: &str, most: usize) {
        if body.lines().count() > most {
            let file = format!("{}.md", title.to_lowercase().replace(' ', "-"));
            self.text += &format!("\n## {title}\n\nRead [references/{file}](references/{file}) first.\n");
            self.references.insert(file, format!("# {title}\n\n{body}"));
        } else if !body.is_empty() {
            self.text += &format!("\n## {title}\n\n{body}");
        }
    }
}

fn head(Manifest { id, title, summary, .. }: &Manifest) -> String {
    let summary: String = summary.chars().take(MAX_DESCRIPTION - 100).collect();
    let description = yaml_string(&format!("{summary} Use through `messenger tool {id}`."));
    let (name, title) = (yaml_string(id), inline(title));
    format!(
        "---\nname: {name}\ndescription: {description}\nmetadata:\n  generated-by: noodle\n---\n\n# {title}\n\n\
         Call a tool with `messenger tool {id} TOOL --FLAG VALUE`, or give all its arguments as JSON with\n\
         `--input '{{…}}'` (`--input -` reads standard input). `--help` shows a tool's flags, and `--json` prints\n\
         the whole result. Exit status 0: done. 1: refused or failed, with what to change. 2: wrong usage.\n\
         3: waiting for a person's approval.\n"
    )
}

fn tool_page(tool: &CatalogTool, limits: Option<&Limits<'_>>) -> String {
    let flags = Flag::of(tool.view());
    let effect = match &tool.declared().annotations {
        _ if tool.is_read_only() => " (read-only)",
        annotations if annotations.destructive_hint == Some(true) => " (destructive)",
        _ => "",
    };
    let mut page = format!("### {}{effect}\n\n", tool.command_name());
    if !tool.declared().description.trim().is_empty() {
        page += &(quoted(&tool.declared().description) + "\n");
    }
    page += &format!("```sh\n{}\n```\n", example::command(tool, &flags, limits));
    let lines = flags
        .iter()
        .map(|flag| format!("- `--{} {}`: {}\n", flag.name, flag.kind.placeholder(), inline(&flag.help())));
    let lines: String = lines.chain(limits::of_tool(tool)).collect();
    if lines.is_empty() { page } else { page + "\n" + &lines }
}
