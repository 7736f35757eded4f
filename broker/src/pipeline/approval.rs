//! Turns a decision into yes or no, asking a person if it says so.

use noodle_policy::Decision;
use noodle_schemas::{Refusal, RefusalCode, visible};
use serde_json::{Value, json};

use super::Checked;
use crate::{Answer, Approved, Broker, Caller, Question};

/// `frozen` holds the arguments that a person has approved already, if any.
pub(super) async fn settle(
    broker: &Broker,
    call: &mut Checked,
    decision: Decision,
    frozen: Option<(Approved, Value)>,
    caller: Option<&dyn Caller>,
) -> Result<(), Refusal> {
    let (check, reason) = match (decision, frozen) {
        (Decision::Deny(refusal), _) => return Err(refusal),
        (_, Some((approved, arguments)))
            if arguments != *call.arguments || approved.workspace.as_deref() != call.place() =>
        {
            let message =
                "The arguments no longer mean what was approved, so the call did not run. Make it again.";
            return Err(Refusal::new(RefusalCode::Denied, message));
        }
        (_, Some(_)) => {
            call.approved = true;
            return Ok(());
        }
        (Decision::Allow, None) => return Ok(()),
        (Decision::Ask { check, message }, None) => (check, message),
    };
    let caller = caller.filter(|caller| caller.can_elicit());
    let question = Question {
        bot: &call.bot,
        tool: call.tool.path(),
        arguments: &call.arguments,
        workspace: call.place(),
        check: &check,
        reason: &reason,
        caller_can_ask: caller.is_some(),
    };
    let (code, message) = match broker.host().ask(&question).await? {
        Answer::AskCaller if !caller_approves(caller, &question).await => {
            (RefusalCode::Denied, "The user did not approve this call. Do not repeat it.".to_owned())
        }
        Answer::Approved | Answer::AskCaller => {
            call.approved = true;
            return Ok(());
        }
        Answer::Rejected(why) => (RefusalCode::Denied, why),
        Answer::Waiting(next) => {
            (RefusalCode::ApprovalRequired, format!("The call has not run. {reason} {next}"))
        }
    };
    Err(Refusal::new(code, message).by(check))
}

async fn caller_approves(caller: Option<&dyn Caller>, question: &Question<'_>) -> bool {
    let Some(caller) = caller else { return false };
    let Question { bot, tool, arguments, reason, .. } = question;
    let request = json!({
        "mode": "form",
        "message": format!("{bot} wants to call {} with {}\n{}", visible(tool), visible(&arguments.to_string()), visible(reason)),
        "requestedSchema": { "type": "object", "properties": {} },
    });
    caller
        .elicit(request)
        .await
        .is_ok_and(|answer| answer.get("action").is_some_and(|action| action == "accept"))
}
