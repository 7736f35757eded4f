//! `noodle snapshot`.

use std::path::PathBuf;

use noodle::json;
use noodle_broker::review::{self, Report};
use noodle_host::{Problems, review::stored::Update};

use crate::{
    app::App,
    failure::{DONE, Outcome, REFUSED},
    output::{self, line},
    review::{now, terminal_style},
};

#[derive(clap::Args)]
pub struct Snapshot {
    /// Where the files go [default: snapshots beside the configuration]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write nothing; show what differs, and exit 1 if anything does
    #[arg(long)]
    check: bool,
    /// Start no server, and so accept no change of one: take each connection's tools from its pin
    #[arg(long)]
    offline: bool,
}

impl Snapshot {
    pub async fn run(&self, app: &App, as_json: bool) -> Outcome {
        let folder = self.out.clone().unwrap_or_else(|| app.layout.snapshots());
        let (taken, is_whole) = match now(app, self.offline).await? {
            Ok(found) => found,
            Err(status) => return Ok(status),
        };
        if !taken.problems.is_empty() {
            return Err(Problems(taken.problems).into());
        }
        let update = Update::new(&folder, &taken.snapshot, None)?;
        let paths: Vec<_> = update.paths().collect();
        let report = (!paths.is_empty() && !update.stored.is_empty())
            .then(|| changes(&update, &taken.snapshot))
            .flatten();
        if !self.check {
            update.apply()?;
        }
        if as_json {
            let changed: Vec<_> = paths.iter().map(|(path, _)| path.to_string_lossy()).collect();
            output::json(&json!({"changed": changed, "diff": report}));
        } else {
            let here = std::env::current_dir()?;
            for (path, is_gone) in &paths {
                let verb = match (self.check, is_gone) {
                    (true, _) => "Stale:",
                    (false, true) => "Removed",
                    (false, false) => "Wrote",
                };
                line(format_args!("{verb} {}", path.strip_prefix(&here).unwrap_or(path).display()));
            }
            report.iter().for_each(|report| _ = line(format_args!("\n{}", report.render(terminal_style()))));
            if paths.is_empty() && is_whole {
                line("The snapshot is up to date.");
            } else if self.check && !paths.is_empty() {
                output::note("Run `noodle snapshot` to accept this.");
            }
        }
        Ok(if is_whole && (paths.is_empty() || !self.check) { DONE } else { REFUSED })
    }
}

/// Any file but a pin can be made again, so damage to one is only told.
fn changes(update: &Update, snapshot: &review::Snapshot) -> Option<Report> {
    match review::Snapshot::read(&update.stored)
        .and_then(|old| Ok((old, review::Snapshot::read(&snapshot.files())?)))
    {
        Ok((old, new)) => Some(review::diff(&old, &new)),
        Err(damage) => {
            output::note(format_args!(
                "What changed cannot be shown, since the stored snapshot is damaged: {damage}"
            ));
            None
        }
    }
}
