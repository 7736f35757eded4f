//! The files of a new provider.

use std::{path::PathBuf, sync::Arc};

use noodle::{Manifest, Provider, Toolbox};
use noodle_broker::{Catalog, review::ProviderRecord};
use noodle_host::Problem;
use noodle_schemas::ProviderId;

use super::template::Template;

/// How a Cargo manifest names the crate in one of Noodle's folders.
pub type Source = Box<dyn Fn(&str) -> String>;

/// Where the provider will live.
pub enum Home {
    /// In a crate of its own.
    Own(Source),
    /// Under `tools/` in Noodle's checkout.
    Bundled,
}

pub struct Scaffold {
    pub id: ProviderId,
    pub home: Home,
}

impl Scaffold {
    /// Each file's path, from the crate's folder, and its text.
    pub fn files(&self) -> Result<Vec<(PathBuf, String)>, Problem> {
        let (id, ty, library) = (&self.id, self.type_name(), self.package().replace('-', "_"));
        let mut source =
            include_str!("template.rs").replace("Template", &ty).replace("template", id.as_str());
        let (pinned, top, test) = match self.home {
            Home::Own(_) => (ty.clone(), "", "tests/tools.rs".to_owned()),
            Home::Bundled => {
                source += &format!(
                    "\n/// It runs as an extension: confined, with only what its manifest needs.\n\
                     pub fn bundled() -> noodle::Bundled {{\n    noodle::Bundled::extension({ty})\n}}\n"
                );
                (format!("bundled: {library}::bundled()"), "../../", format!("tools/{id}/tests/tools.rs"))
            }
        };
        let tests = format!(
            r#"//! The provider, behind the real broker.

use noodle::{{RefusalCode, json}};
use noodle_broker::testing::TestBroker;
use {library}::{ty};

#[test]
fn counts_the_words_of_a_file_in_the_workspace_and_of_no_other() {{
    let kit = TestBroker::new({ty});
    kit.write("note.txt", "one two three");
    assert_eq!(kit.ok("count", json!({{"file": "note.txt"}})), "{{\"words\":3}}");
    let refusal = kit.refused("count", json!({{"file": "../note.txt"}}));
    assert_eq!(refusal.code, RefusalCode::OutsideWorkspace);
    assert_eq!(kit.lints(&[]), Vec::<String>::new());
}}

/// Accept a change with `INSTA_UPDATE=always cargo test`.
#[test]
fn schemas_checks_and_skill_are_pinned() {{
    noodle_broker::assert_pinned!({pinned});
}}
"#
        );
        let mut files = vec![
            ("Cargo.toml".into(), self.cargo_manifest()),
            ("src/lib.rs".into(), source),
            ("tests/tools.rs".into(), tests),
        ];
        if let Home::Own(_) = self.home {
            let main = format!(
                "//! The whole `noodle` program, with this provider in it.\n\n\
                 fn main() -> std::process::ExitCode {{\n    noodle_cli::Noodle::new().provider({library}::{ty}).main()\n}}\n"
            );
            files.extend([("src/main.rs".into(), main), (".gitignore".into(), "/target/\n".into())]);
        }
        let snapshots = self.record()?.files().into_iter().map(|([_, name], text)| {
            (
                format!("{top}snapshots/{id}/{name}").into(),
                format!("---\nsource: {test}\n---\n{}\n", text.trim_end()),
            )
        });
        Ok(files.into_iter().chain(snapshots).collect())
    }

    pub fn package(&self) -> String {
        format!("noodle-tool-{}", self.id)
    }

    /// With a suffix, so that it is never a keyword or one of the template's own names.
    fn type_name(&self) -> String {
        let capitalized =
            |word: &str| word.get(..1).unwrap_or_default().to_uppercase() + word.get(1..).unwrap_or_default();
        self.id.as_str().split('-').map(capitalized).collect::<String>() + "Tools"
    }

    fn cargo_manifest(&self) -> String {
        let package = self.package();
        match &self.home {
            Home::Own(source) => format!(
                r#"[package]
name = "{package}"
version = "0.1.0"
edition = "2024"

[workspace]

[dependencies]
noodle-cli = {{ {}, default-features = false }}
noodle-provider = {{ {} }}
serde = {{ version = "1", features = ["derive"] }}

[dev-dependencies]
noodle-broker = {{ {}, features = ["testing"] }}
"#,
                source("cli"),
                source("provider"),
                source("broker")
            ),
            Home::Bundled => format!(
                r#"[package]
name = "{package}"
description = "Counts the words in a bot's files."
version.workspace = true
edition.workspace = true
rust-version.workspace = true
license.workspace = true
readme.workspace = true

[dependencies]
noodle-provider.workspace = true
serde.workspace = true

[dev-dependencies]
noodle-broker = {{ workspace = true, features = ["testing"] }}

[lints]
workspace = true
"#
            ),
        }
    }

    /// What its test will pin, made from the template as it is compiled into this program.
    fn record(&self) -> Result<ProviderRecord, Problem> {
        let manifest = Manifest { id: self.id.to_string(), title: self.type_name(), ..Template.manifest() };
        let tools = Template.tools().into_iter();
        let provider =
            Arc::new(tools.fold(Toolbox::new(manifest), |all, tool| all.tool(tool, |_, _| async {})));
        let mut record = ProviderRecord::of(&*provider, matches!(self.home, Home::Bundled));
        record.describe(
            &Catalog::builder().shared(provider).build().map_err(|error| Problem::new(error.to_string()))?,
        );
        Ok(record)
    }
}
