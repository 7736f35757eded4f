//! `noodle skills`.

use noodle_host::skills::SKILLS;

use super::Bot;
use crate::{
    app::{App, Purpose},
    failure::{DONE, Outcome},
    output,
    skill_sync::Wanted,
};

pub async fn run(app: &App, bot: &Bot, json: bool) -> Outcome {
    app.with_broker(Purpose::Answer, async |running| {
        let (wanted, ids) = Wanted::of(running, &running.bot(bot.name())?).await?.write().await?;
        let paths: Vec<_> = ids.iter().map(|id| wanted.workspace.path().join(SKILLS).join(id).join("SKILL.md")).collect();
        if json {
            output::json(&noodle::json!({ "skills": paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>() }));
        } else {
            paths.iter().for_each(|path| _ = output::line(path.display()));
        }
        Ok(DONE)
    })
    .await
}
