//! `noodle new`.

mod scaffold;
mod template;

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use noodle_host::Problem;
use noodle_schemas::ProviderId;
use scaffold::{Home, Scaffold, Source};
use toml_edit::{DocumentMut, InlineTable, Value};

use crate::{
    failure::{DONE, Failure, Outcome},
    output::line,
};

#[derive(clap::Subcommand)]
pub enum New {
    /// Write a provider, with a test and its snapshots
    Tool(Tool),
}

#[derive(clap::Args)]
pub struct Tool {
    /// The provider's id, such as `word-count`. It is also the new folder's name
    name: ProviderId,
    /// Put it under tools/ in the Noodle checkout that you are in, as an extension of `noodle`
    #[arg(long)]
    bundled: bool,
    /// Where a crate of its own finds Noodle [default: the source that this program was built from]
    #[arg(long, value_name = "PATH|GIT_URL", conflicts_with = "bundled")]
    source: Option<String>,
}

impl New {
    pub fn run(self) -> Outcome {
        let Self::Tool(Tool { name, bundled, source }) = self;
        if !name.as_str().starts_with(|c: char| c.is_ascii_lowercase()) {
            return Err(Problem::new("a provider's type is named after it")
                .help("start the name with a letter")
                .into());
        }
        let checkout = bundled.then(checkout).transpose()?;
        let folder = checkout.as_ref().map(|top| top.join("tools")).unwrap_or_default().join(name.as_str());
        let home = if bundled { Home::Bundled } else { Home::Own(dependency(source)?) };
        let scaffold = Scaffold { id: name.clone(), home };
        let files = scaffold.files()?;
        let snapshots = checkout.iter().map(|top| top.join("snapshots").join(name.as_str()));
        if let Some(taken) = snapshots.chain([folder.clone()]).find(|path| path.symlink_metadata().is_ok()) {
            return Err(Problem::new(format!("{} exists already", taken.display()))
                .help("choose another name")
                .into());
        }
        for (path, text) in files {
            let path = folder.join(path);
            let write = || {
                path.parent().map(std::fs::create_dir_all).transpose()?;
                std::fs::File::create_new(&path)?.write_all(text.as_bytes())
            };
            write().map_err(|error| Problem::io(&path, &error))?;
        }
        let steps = match checkout {
            Some(top) => {
                bundle(&top.join("cli/Cargo.toml"), &scaffold)?;
                format!("cargo test -p {}", scaffold.package())
            }
            None => format!("cd {name}\n  cargo test\n  cargo run -- init"),
        };
        let example = format!("cargo run -- tool {name} count --file Cargo.toml");
        line(format_args!(
            "Wrote {}. Its provider is in src/lib.rs. Try it:\n  {steps}\n  {example}",
            folder.display()
        ));
        Ok(DONE)
    }
}

fn is_checkout(folder: &Path) -> bool {
    ["cli/build.rs", "provider/Cargo.toml", "tools"].iter().all(|part| folder.join(part).exists())
}

fn checkout() -> Result<PathBuf, Failure> {
    let found = std::env::current_dir()?.ancestors().find(|folder| is_checkout(folder)).map(Path::to_owned);
    Ok(found.ok_or_else(|| {
        Problem::new("this is not a checkout of Noodle").help("go to one, or leave out --bundled")
    })?)
}

fn dependency(source: Option<String>) -> Result<Source, Problem> {
    if let Some(url) = source.clone().filter(|source| source.contains("://")) {
        return Ok(Box::new(move |_| format!("git = {}", Value::from(&url))));
    }
    let built_from = || Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let top =
        source.map_or_else(built_from, PathBuf::from).canonicalize().ok().filter(|top| is_checkout(top));
    let top = top.ok_or_else(|| {
        Problem::new("Noodle's source was not found")
            .help("pass --source with a checkout of it, or with its git URL")
    })?;
    Ok(Box::new(move |folder| format!("path = {}", Value::from(&*top.join(folder).to_string_lossy()))))
}

/// Adds the one line that makes a crate part of `noodle`.
fn bundle(manifest: &Path, scaffold: &Scaffold) -> Result<(), Problem> {
    let text = std::fs::read_to_string(manifest).map_err(|error| Problem::io(manifest, &error))?;
    let broken = |why: String| Problem::new(format!("{}: {why}", manifest.display()));
    let mut document: DocumentMut = text.parse().map_err(|error| broken(format!("{error}")))?;
    let dependencies = document.get_mut("dependencies").and_then(toml_edit::Item::as_table_mut);
    let dependencies = dependencies.ok_or_else(|| broken("it has no dependencies".into()))?;
    let entry =
        [("path", format!("../tools/{}", scaffold.id)), ("version", env!("CARGO_PKG_VERSION").into())];
    dependencies.insert(&scaffold.package(), InlineTable::from_iter(entry).into());
    std::fs::write(manifest, document.to_string()).map_err(|error| Problem::io(manifest, &error))
}
