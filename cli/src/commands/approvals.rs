//! `noodle approvals`.

use noodle_host::store::{Approval, ApprovalStatus};
use noodle_schemas::visible;

use crate::{
    app::App,
    failure::{DONE, Outcome, REFUSED},
    output::{self, indented, line, local},
};

#[derive(clap::Args)]
pub struct Approvals {
    #[command(subcommand)]
    answer: Option<Answer>,
}

#[derive(clap::Subcommand)]
enum Answer {
    /// Let a held call run, once
    Approve { id: String },
    /// Keep a held call from running
    Reject {
        id: String,
        /// What the bot is told
        #[arg(long, default_value = "")]
        reason: String,
    },
}

impl Approvals {
    pub async fn run(&self, app: &App, as_json: bool) -> Outcome {
        let approvals = app.store.approvals();
        let (id, was_open, done) = match &self.answer {
            Some(Answer::Approve { id }) => (
                id,
                approvals.approve(id).await?,
                "Approved. It is decided again, and runs, when its bot waits for it or repeats it.",
            ),
            Some(Answer::Reject { id, reason }) => (id, approvals.reject(id, reason).await?, "Rejected."),
            None => {
                match approvals.open()? {
                    open if as_json => output::json(&open),
                    open if open.is_empty() => line("No call is held."),
                    open => line(open.iter().map(describe).collect::<Vec<_>>().join("\n\n")),
                };
                return Ok(DONE);
            }
        };
        match approvals.get(id)? {
            Some(held) if was_open && as_json => output::json(&held),
            Some(held) if was_open => line(format_args!("{}\n{done}", describe(&held))),
            other => {
                let why = other
                    .map_or("is not held: it may have lapsed. See `noodle approvals`".into(), |held| {
                        format!("is already {}", status(&held))
                    });
                output::note(format_args!("{} {why}.", visible(id)));
                return Ok(REFUSED);
            }
        };
        Ok(DONE)
    }
}

/// The whole call, uncut, since a person approves exactly what they see.
fn describe(held: &Approval) -> String {
    let Approval { id, bot, tool, arguments, workspace, rule, reason, expires, .. } = held;
    let place = workspace.as_ref().map(|folder| format!(" Paths start from {folder}.")).unwrap_or_default();
    let (why, arguments) = (format!("{rule}: {reason}{place}"), indented(&format!("{arguments:#}"), "  "));
    format!(
        "{id}  {bot}  {}  {}, until {}\n  {}\n{arguments}",
        visible(tool),
        status(held),
        local(*expires),
        visible(&why)
    )
}

fn status(held: &Approval) -> &'static str {
    match held.status {
        ApprovalStatus::Waiting => "waiting",
        ApprovalStatus::Approved => "approved",
        ApprovalStatus::Rejected => "rejected",
        ApprovalStatus::Used => "approved and used",
    }
}
