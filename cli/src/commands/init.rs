//! `noodle init`.

use std::path::Path;

use noodle_host::{Layout, config::Config};

use crate::{
    failure::{DONE, Outcome},
    output::{line, quoted},
};

pub fn run(config: Option<&Path>) -> Outcome {
    let layout = match config {
        Some(path) => Layout::at(path)?,
        None => Layout::in_project(&std::env::current_dir()?),
    };
    let file = quoted(&layout.file().to_string_lossy());
    line(if layout.init()? {
        format!("Wrote {file}.")
    } else {
        format!("{file} is there already, and was left as it is.")
    });
    let loaded = Config::load(&layout)?;
    let bot = loaded.bots().next().map(ToString::to_string).unwrap_or_default();
    let flag = if config.is_some() { format!(" --config {file}") } else { String::new() };
    let program = std::env::current_exe()?;
    let serve = format!("{} serve --bot {bot} --config {file}", quoted(&program.to_string_lossy()));
    let server = noodle::json!({"mcpServers": {"noodle": {"command": program.to_string_lossy(), "args": ["serve", "--bot", bot, "--config", layout.file().to_string_lossy()]}}});
    line(format_args!(
        "\nStart an agent, confined to the workspace:\n  noodle run --bot {bot}{flag} -- claude\n\n\
         Or give an MCP client the same tools (its own shell, if it has one, is then not confined):\n  \
         claude mcp add noodle -- {serve}\n  codex mcp add noodle -- {serve}\n  Cursor and others: {server}\n\n\
         Try a call:\n  noodle tool --bot {bot}{flag} files list --path ."
    ));
    Ok(DONE)
}
