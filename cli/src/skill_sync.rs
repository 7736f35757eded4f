//! Keeps a bot's skills in its workspace.

use std::collections::BTreeSet;

use noodle_broker::{BotId, Host, Workspace, skill::Skill};
use noodle_host::{Problem, skills};

use crate::{app::Running, failure::Failure, output};

/// What is to be in the workspace.
#[derive(PartialEq)]
pub struct Wanted {
    pub workspace: Workspace,
    skills: Vec<Skill>,
    /// Servers that are down or starting, whose last good skill stays.
    keep: BTreeSet<String>,
}

impl Wanted {
    pub async fn of(running: &Running, bot: &BotId) -> Result<Self, Failure> {
        let skills = running.broker.skills(bot).await?;
        let keep = running
            .host
            .servers(bot)
            .into_iter()
            .filter(|server| !server.is_up())
            .map(|server| server.name)
            .collect();
        let workspace = running.host.config()?.permissions(bot).and_then(|profile| profile.workspace.clone());
        let none = || {
            Problem::new(format!("`{bot}` has no workspace")).help("add `workspace = \"..\"` to its table")
        };
        Ok(Self { workspace: workspace.ok_or_else(none)?, skills, keep })
    }

    /// Writes the skills, and gives the ids of those that are there.
    pub async fn write(self) -> Result<(Self, Vec<String>), Failure> {
        let work = tokio::task::spawn_blocking(move || {
            skills::write(&self.workspace, &self.skills, &self.keep).map(|written| (self, written))
        });
        let (wanted, written) = work.await.map_err(std::io::Error::other)??;
        if let Some(why) = written.unlinked {
            output::note(format_args!("noodle: the skills are only in {}, since {why}", skills::SKILLS));
        }
        for id in written.blocked {
            output::note(format_args!(
                "noodle: {}/{id} is your own, so the skill of that name is not written",
                skills::SKILLS
            ));
        }
        Ok((wanted, written.current))
    }
}

/// Rewrites the skills whenever they should be other than they were last written.
pub async fn follow(running: &Running, bot: &BotId, mut last: Wanted) {
    let Some(mut changes) = running.host.changes() else { return };
    changes.mark_changed();
    while changes.changed().await.is_ok() {
        let wanted = match Wanted::of(running, bot).await {
            Ok(wanted) => wanted,
            Err(_) if running.host.config().is_ok_and(|config| config.permissions(bot).is_none()) => {
                Wanted { workspace: last.workspace.clone(), skills: Vec::new(), keep: BTreeSet::new() }
            }
            Err(_) => continue,
        };
        if wanted != last {
            match wanted.write().await {
                Ok((written, _)) => last = written,
                Err(failure) => _ = failure.report(),
            }
        }
    }
}
