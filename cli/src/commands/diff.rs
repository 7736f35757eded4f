//! `noodle diff`.

use std::path::PathBuf;

use noodle_broker::review::{self, Snapshot, Style};
use noodle_host::{Problem, review::stored};

use crate::{
    app::App,
    failure::{self, DONE, Failure, Outcome, REFUSED, WRONG},
    output,
    review::{as_stored, baseline, now, sources, terminal_style},
};

#[derive(clap::Args)]
#[command(after_help = "Exit status 1 if a change is wider or undecided, and otherwise 0.")]
pub struct Diff {
    /// A folder of snapshots, a git revision, or REVISION:FOLDER [default: the snapshots as they are stored, against the
    /// configuration and its servers as they are now]
    old: Option<String>,
    /// Likewise [default: the configuration as it is now, with the tools that are pinned]
    new: Option<String>,
    /// The folder to read in a revision, and as the default NEW [default: snapshots, beside the configuration or else
    /// here or above]
    #[arg(long, value_name = "DIR", requires = "old")]
    path: Option<PathBuf>,
    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

impl Diff {
    pub async fn run(self, app: impl FnOnce() -> Result<App, Failure>, as_json: bool) -> Outcome {
        let app = match app() {
            Err(failure) if self.old.is_none() => return Err(failure),
            app => app.ok().filter(|_| self.path.is_none()),
        };
        let here = std::env::current_dir()?;
        let home = match (&self.path, &app) {
            (Some(path), _) => here.join(path),
            (None, Some(app)) => app.layout.snapshots(),
            (None, None) => {
                let mut places = here.ancestors().map(|folder| folder.join("snapshots"));
                places.find(|place| place.is_dir()).unwrap_or_else(|| here.join("snapshots"))
            }
        };
        let at_home = || sources::parse(&stored::read(&home)?, home.display());
        let old = match (&self.old, &app) {
            (Some(word), _) => sources::load(word, &home)?,
            (None, None) => at_home()?,
            (None, Some(app)) => {
                let stored = at_home()?;
                if stored.setup.is_none() {
                    output::note(
                        "The configuration has no snapshot yet, so only servers are compared with their pins.",
                    );
                }
                baseline(app, stored)?
            }
        };
        // The diff is still shown if a server is down or a mark does not fit, since it may say why.
        let (new, status) = match (&self.new, &app) {
            (Some(word), _) => (sources::load(word, &home)?, DONE),
            (None, None) => (at_home()?, DONE),
            (None, Some(app)) => match now(app, self.old.is_some()).await? {
                Ok((taken, is_whole)) => {
                    taken.problems.iter().for_each(|problem| failure::show("error", problem));
                    let status = if is_whole { DONE } else { REFUSED };
                    (as_stored(&taken.snapshot)?, if taken.problems.is_empty() { status } else { WRONG })
                }
                Err(status) => return Ok(status),
            },
        };
        let name = |word: &Option<String>| word.clone().unwrap_or_else(|| home.display().to_string());
        // Otherwise a wrong path would pass for a change that removes everything.
        if new == Snapshot::default() {
            let problem = Problem::new(format!("there is no snapshot in {}", name(&self.new)));
            return Err(problem
                .help("name the folder that has a folder for each provider, or give it with --path")
                .into());
        } else if old == Snapshot::default() {
            output::note(format_args!("There is no snapshot in {}, so everything is new.", name(&self.old)));
        }
        let report = review::diff(&old, &new);
        match as_json {
            true => output::json(&report),
            false => {
                output::line(report.render(if self.markdown { Style::Markdown } else { terminal_style() }))
            }
        };
        Ok(status.max(if report.is_harmless() { DONE } else { REFUSED }))
    }
}
