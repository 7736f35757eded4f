//! `noodle snapshot`.

use std::path::PathBuf;

use noodle::json;
use noodle_broker::review::{self, Report};
use noodle_host::{Problems, review::stored::Update};

use crate::{
    app::App,
    failure::{DONE, Failure, Outcome, REFUSED},
    output::{self, line},
    review::{as_stored, baseline, now, terminal_style},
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
        let paths: Vec<_> = update.files().collect();
        let is_first = update.stored.is_empty();
        let report =
            if paths.is_empty() || is_first { None } else { changes(app, &update, &taken.snapshot)? };
        if !self.check {
            update.apply()?;
        }
        if as_json {
            let changed: Vec<_> = paths.iter().map(|(path, ..)| path.to_string_lossy()).collect();
            output::json(&json!({"changed": changed, "diff": report}));
        } else {
            let here = std::env::current_dir()?;
            for (path, stored, current) in &paths {
                let verb = match (self.check, current.is_none()) {
                    (true, _) => "Stale:",
                    (false, true) => "Removed",
                    (false, false) => "Wrote",
                };
                line(format_args!("{verb} {}", path.strip_prefix(&here).unwrap_or(path).display()));
                if let Some((stored, current)) = stored.zip(*current).filter(|_| self.check) {
                    let lines = similar::TextDiff::from_lines(stored, current)
                        .unified_diff()
                        .context_radius(1)
                        .to_string();
                    line(output::indented(lines.trim_end(), "    "));
                }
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
fn changes(app: &App, update: &Update, now: &review::Snapshot) -> Result<Option<Report>, Failure> {
    match review::Snapshot::read(&update.stored) {
        Ok(stored) => {
            let report = review::diff(&baseline(app, stored)?, &as_stored(now)?);
            Ok(Some(report).filter(|report| report.verdict.is_some()))
        }
        Err(damage) => {
            output::note(format_args!(
                "What changed cannot be shown, since the snapshot is damaged: {damage}"
            ));
            Ok(None)
        }
    }
}
