//! `noodle permissions`.

use noodle::json;
use noodle_broker::{
    Status,
    review::{Permission, overview},
};
use noodle_host::{Problem, Problems, config::Approver};
use noodle_schemas::visible;

use super::Bot;
use crate::{
    app::{App, Purpose},
    failure::{DONE, Outcome, REFUSED},
    output::{self, line},
};

/// A longer cell runs on into the next ones, so that it does not push every row apart.
const WIDEST_COLUMN: usize = 48;

#[derive(clap::Args)]
pub struct Overview {
    #[command(flatten)]
    bot: Bot,
}

impl Overview {
    pub async fn run(self, app: &App, as_json: bool) -> Outcome {
        app.with_broker(Purpose::Decide, async |running| {
            let (config, bot) = (running.host.config()?, running.bot(self.bot.name())?);
            let listed = running.broker.list(&bot).await?;
            let profile =
                running.broker.host().profile(&bot).await.map_err(|error| Problem::new(error.to_string()))?;
            let rows = overview(bot.as_str(), &profile.unwrap_or_default(), &listed);
            let mut status = DONE;
            for server in running.host.servers(&bot) {
                if let Status::Down(why) = server.status {
                    output::note(format_args!(
                        "{} is down and has no pin, so its tools are left out: {why}",
                        server.name
                    ));
                    status = REFUSED;
                } else if !server.problems.is_empty() {
                    return Err(Problems(server.problems).into());
                }
            }
            let record = config.bot_record(&bot)?;
            let by_client = config.bot(&bot).is_some_and(|own| own.approvals == Approver::Client);
            let approver = if by_client { "client" } else { "operator" };
            if as_json {
                output::json(
                    &json!({"bot": bot, "approver": approver, "permissions": record, "tools": rows}),
                );
                return Ok(status);
            }
            table(&rows);
            line(format_args!("\nApproval is given by the {approver}."));
            let lists = [
                ("Workspace", &Vec::from_iter(record.workspace)),
                ("Also hidden", &record.hidden),
                ("Also protected", &record.protected),
            ];
            for (title, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
                line(format_args!("{title}: {}", visible(&list.join(", "))));
            }
            Ok(status)
        })
        .await
    }
}

fn table(rows: &[Permission]) {
    let or_dash = |list: &[String], between| if list.is_empty() { "-".into() } else { list.join(between) };
    let cells = rows.iter().map(|Permission { tool, effect, on, approval, denied_by }| {
        [tool.clone(), (*effect).into(), or_dash(on, "; "), approval.clone(), or_dash(denied_by, ", ")]
    });
    let head = ["TOOL", "DOES", "ON", "APPROVAL", "DENIED BY"].map(str::to_owned);
    let cells: Vec<_> =
        [head].into_iter().chain(cells).map(|row| row.map(|cell| visible(&cell).into_owned())).collect();
    let width = |column: usize| {
        let widths = cells.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count());
        widths.filter(|width| *width <= WIDEST_COLUMN).max().unwrap_or(0)
    };
    let widths: [usize; 5] = std::array::from_fn(width);
    for row in &cells {
        let padded: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        line(padded.join("  ").trim_end());
    }
}
