//! `noodle test`.

use std::{collections::BTreeSet, path::PathBuf};

use noodle::{RefusalCode, json};
use noodle_broker::{Decision, Explained, Refusal, Status, record::Verdict};
use noodle_host::{
    Problem, Problems,
    cases::{Case, Cases},
};
use noodle_policy::{Outcome as Truth, Source};

use crate::{
    app::{App, Purpose, Running},
    failure::{self, DONE, Failure, Outcome, REFUSED},
    output::{self, line},
};

#[derive(clap::Args)]
pub struct Test {
    /// The table [default: tests.toml beside the configuration]
    file: Option<PathBuf>,
}

/// How one case came out.
#[derive(serde::Serialize)]
struct Tried {
    name: String,
    passed: bool,
    decision: Verdict,
    check: Option<String>,
    message: String,
    /// The rules whose condition was true.
    #[serde(skip)]
    reached: Vec<String>,
}

impl Test {
    pub async fn run(&self, app: &App, as_json: bool) -> Outcome {
        let table =
            Cases::load(&self.file.clone().unwrap_or_else(|| app.layout.folder().join("tests.toml")))?;
        app.with_broker(Purpose::Decide, async |running| {
            let mut tried = Vec::new();
            for case in &table.cases {
                tried.push(try_case(running, &table, case).await?);
            }
            let (config, reached) =
                (running.host.config()?, BTreeSet::from_iter(tried.iter().flat_map(|own| &own.reached)));
            let unreached: Vec<_> = config.rule_names().filter(|name| !reached.contains(name)).collect();
            let failed = tried.iter().filter(|own| !own.passed).count();
            if as_json {
                output::json(&json!({"cases": tried, "unreached": unreached}));
            } else {
                for (case, own) in table.cases.iter().zip(&tried).filter(|(_, own)| !own.passed) {
                    let by = |rule: &Option<String>| {
                        rule.as_ref().map(|rule| format!(" by {rule}")).unwrap_or_default()
                    };
                    let code =
                        case.code.map(|code| format!(" with the code {}", json!(code))).unwrap_or_default();
                    let message = format!(
                        "{}: expected {}{}{code}, got {}{}. {}",
                        own.name,
                        case.expect,
                        by(&case.rule),
                        own.decision,
                        by(&own.check),
                        own.message
                    );
                    failure::show("failed", &table.problem(case, message.trim_end()));
                }
                unreached.iter().for_each(|name| _ = line(format_args!("No case reached the rule {name}.")));
                line(format_args!("{} passed, {failed} failed", tried.len() - failed));
            }
            Ok(if failed == 0 { DONE } else { REFUSED })
        })
        .await
    }
}

async fn try_case(running: &Running, table: &Cases, case: &Case) -> Result<Tried, Failure> {
    let bot = running.host.config()?.choose_bot(case.bot.as_deref()).map_err(|problem| {
        let help = problem.help.unwrap_or_default().replace("pass --bot with", "set `bot` to");
        table.problem(case, problem.message).help(help)
    })?;
    let tool = case.tool.get_ref();
    let (decision, checks) = match running.broker.explain(&bot, tool, table.arguments(case)?).await {
        Ok(Explained { explanation, .. }) => (explanation.decision, explanation.checks),
        Err(refusal) => (Decision::Deny(refusal), Vec::new()),
    };
    // A case must not pass because its server is down, or its rules did not load.
    for server in running.host.servers(&bot) {
        if let Status::Down(why) = server.status {
            return Err(Problem::new(format!("{} is down: {why}", server.name)).into());
        } else if !server.problems.is_empty() {
            return Err(Problems(server.problems).into());
        }
    }
    let (verdict, code, check, message) = match decision {
        Decision::Allow => (Verdict::Allow, None, None, String::new()),
        Decision::Ask { check, message } => (Verdict::Ask, None, Some(check), message),
        Decision::Deny(Refusal { code, check, message, .. }) => (Verdict::Deny, Some(code), check, message),
    };
    let reached: Vec<_> = checks
        .into_iter()
        .filter(|own| own.outcome == Truth::True)
        .filter_map(|own| match own.source {
            Source::Rule { name, .. } => Some(name),
            _ => None,
        })
        .collect();
    // Nor because of a typo in its tool or arguments, unless it says that it expects just that.
    let is_accident = matches!(
        code,
        Some(RefusalCode::UnknownTool | RefusalCode::InvalidArguments | RefusalCode::EvaluationError)
    ) && case.code.is_none();
    let is_by_rule = |rule: &String| {
        if verdict == Verdict::Allow { reached.contains(rule) } else { check.as_ref() == Some(rule) }
    };
    let passed = verdict == case.expect
        && !is_accident
        && case.code.is_none_or(|own| code == Some(own))
        && case.rule.as_ref().is_none_or(is_by_rule);
    let message = match code.filter(|_| is_accident && verdict == case.expect) {
        Some(code) => format!("{message} If that is the point of the case, add `code = {}`.", json!(code)),
        None => message,
    };
    Ok(Tried {
        name: case.name.clone().unwrap_or_else(|| tool.clone()),
        passed,
        decision: verdict,
        check,
        message,
        reached,
    })
}
