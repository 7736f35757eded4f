//! `noodle explain`.

use std::io::Read;

use noodle::{Value, json};
use noodle_broker::{Decision, Explained, Status};
use noodle_host::Problem;
use noodle_policy::{CheckReport, Outcome as Verdict, Source};
use noodle_schemas::visible;

use super::Bot;
use crate::{
    app::{App, Purpose},
    failure::{DONE, Outcome, REFUSED, WAITING},
    output::{self, indented, line},
};

#[derive(clap::Args)]
pub struct Explain {
    #[command(flatten)]
    bot: Bot,
    provider: String,
    tool: String,
    /// The arguments; `-` reads them from standard input
    #[arg(long, value_name = "JSON", default_value = "{}")]
    input: String,
}

impl Explain {
    pub async fn run(mut self, app: &App, as_json: bool) -> Outcome {
        if self.input == "-" {
            self.input.clear();
            std::io::stdin().read_to_string(&mut self.input)?;
        }
        let arguments: Value = serde_json::from_str(&self.input)
            .map_err(|error| Problem::new(format!("--input is not JSON: {error}")))?;
        app.with_broker(Purpose::Decide, async |running| {
            let (bot, tool) = (running.bot(self.bot.name())?, format!("{}/{}", self.provider, self.tool));
            let (decision, arguments, checks) = match running.broker.explain(&bot, &tool, arguments).await {
                Ok(Explained { arguments, explanation }) => (explanation.decision, Some(arguments), explanation.checks),
                Err(refusal) => (Decision::Deny(refusal), None, Vec::new()),
            };
            for server in running.host.servers(&bot) {
                if let Status::Down(why) = &server.status {
                    output::note(format_args!("noodle: {} is down: {why}", server.name));
                }
                server.problems.iter().for_each(|problem| output::note(format_args!("noodle: {problem}")));
            }
            let (word, status, check, message) = match &decision {
                Decision::Allow => ("allow", DONE, None, None),
                Decision::Ask { check, message } => ("ask", WAITING, Some(check), Some(message)),
                Decision::Deny(refusal) => ("deny", REFUSED, refusal.check.as_ref(), Some(&refusal.message)),
            };
            if as_json {
                let refusal = if let Decision::Deny(refusal) = &decision { Some(refusal) } else { None };
                output::json(&json!({"decision": word, "check": check, "message": message, "refusal": refusal, "arguments": arguments, "checks": checks}));
                return Ok(status);
            }
            line(format_args!("{word}{}", message.map(|message| format!(": {}", visible(message))).unwrap_or_default()));
            match arguments {
                Some(arguments) => line(format_args!("arguments: {}", visible(&arguments.to_string().chars().take(2000).collect::<String>()))),
                None => line("It is refused before any check runs."),
            };
            checks.iter().for_each(print);
            Ok(status)
        })
        .await
    }
}

fn print(check: &CheckReport) {
    let outcome = match (&check.outcome, &check.source) {
        (Verdict::Error(error), _) => format!("error, which refuses: {}", visible(error)),
        (Verdict::True, Source::Rule { .. }) => "true, so it applies".into(),
        (Verdict::False, Source::Rule { .. }) => "false".into(),
        (Verdict::True, _) => "true".into(),
        (Verdict::False, _) => "false, which refuses".into(),
    };
    line(format_args!(
        "\n{}: {outcome}\n{}",
        visible(&check.source.to_string()),
        indented(check.cel.trim(), "    ")
    ));
    for (name, value) in &check.values {
        line(format_args!("    where {}", visible(&format!("{name} = {value}"))));
    }
}
