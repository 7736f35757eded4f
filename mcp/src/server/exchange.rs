//! One call, which may span several requests.
//!
//! From 2026-07-28 a server asks for input by ending the request, and the client sends it again with the answer.
//! The call is not run again: it waits here, unpolled, so it delivers nothing without being decided anew.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::BoxFuture;
use noodle_broker::Caller;
use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleServer,
    model::{InputRequest, InputRequiredResult, InputResponses, ProtocolVersion, ServerResult},
    service::RequestContext,
};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::{
    client::{Client, Question, Questions},
    way::Origin,
};

const MAX_WAITING: usize = 64;
const PATIENCE: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(super) struct Exchanges {
    /// By the `requestState` that the client was given.
    waiting: Arc<Mutex<HashMap<String, Waiting>>>,
    pub activity: Mutex<Activity>,
}

/// How many rounds are running, and when one last ended.
#[derive(Default)]
pub(super) struct Activity {
    pub running: usize,
    pub last: Option<Instant>,
}

/// One request of an exchange.
pub(super) struct Round<'a> {
    pub state: Option<String>,
    pub answers: Option<InputResponses>,
    pub context: &'a RequestContext<RoleServer>,
}

struct Exchange {
    result: BoxFuture<'static, Result<ServerResult, ErrorData>>,
    client: Option<Arc<Client>>,
    questions: Option<mpsc::UnboundedReceiver<Question>>,
}

struct Waiting {
    exchange: Exchange,
    question: Question,
    _lapse: AbortOnDropHandle<bool>,
}

impl Exchanges {
    /// Starts the work or takes it up again, and runs it to its result or its next question.
    pub async fn run<F>(
        &self,
        round: Round<'_>,
        start: impl FnOnce(Option<Arc<dyn Caller>>) -> F,
    ) -> Result<ServerResult, ErrorData>
    where
        F: Future<Output = Result<ServerResult, ErrorData>> + Send + 'static,
    {
        let _running = Running::new(&self.activity);
        let Round { state, answers, context } = round;
        let mut answers = answers.unwrap_or_default();
        let mut exchange = match state {
            Some(state) => {
                let Waiting { exchange, question, .. } =
                    self.waiting.lock().remove(&state).ok_or_else(unknown_state)?;
                let Some(answer) = answers.remove(&question.key) else {
                    return self.suspend(exchange, question);
                };
                if let Some(client) = &exchange.client {
                    *client.way.lock() = (Origin::of(context).way, context.meta.get_progress_token());
                }
                drop(question.answer.send(answer));
                exchange
            }
            None => {
                let (client, questions) = way_back(context, answers);
                Exchange {
                    result: Box::pin(start(client.clone().map(|client| client as _))),
                    client,
                    questions,
                }
            }
        };
        tokio::select! {
            biased;
            result = &mut exchange.result => result,
            () = context.ct.cancelled() => Err(ErrorData::internal_error("The call was cancelled.", None)),
            Some(question) = async { exchange.questions.as_mut()?.recv().await } => self.suspend(exchange, question),
        }
    }

    fn suspend(&self, exchange: Exchange, question: Question) -> Result<ServerResult, ErrorData> {
        let mut waiting = self.waiting.lock();
        if waiting.len() >= MAX_WAITING {
            return Err(ErrorData::internal_error(
                format!("{MAX_WAITING} calls already wait for input. Answer those first."),
                None,
            ));
        }
        // It need not be secret: only this bot can present it.
        let state = format!("{:016x}", RandomState::new().hash_one(waiting.len()));
        let requests = [(question.key.clone(), InputRequest::Elicitation(question.request.clone()))];
        let (all, key) = (Arc::downgrade(&self.waiting), state.clone());
        let lapse = tokio::spawn(async move {
            tokio::time::sleep(PATIENCE).await;
            all.upgrade().map(|all| all.lock().remove(&key)).is_some()
        });
        waiting.insert(state.clone(), Waiting { exchange, question, _lapse: AbortOnDropHandle::new(lapse) });
        Ok(ServerResult::InputRequiredResult(InputRequiredResult::new(Some(requests.into()), Some(state))))
    }
}

/// What an exchange gave in place of the method's own result. The state of another method's request gives neither.
pub(super) fn question(result: ServerResult) -> Result<InputRequiredResult, ErrorData> {
    match result {
        ServerResult::InputRequiredResult(question) => Ok(question),
        _ => Err(unknown_state()),
    }
}

fn unknown_state() -> ErrorData {
    ErrorData::invalid_params("This `requestState` is unknown, used or expired. Call again without it.", None)
}

/// The client, if it takes progress or questions, and where those questions come out that end a request.
fn way_back(
    context: &RequestContext<RoleServer>,
    foreseen: InputResponses,
) -> (Option<Arc<Client>>, Option<mpsc::UnboundedReceiver<Question>>) {
    let is_legacy = || {
        context
            .protocol_version()
            .is_none_or(|version| version.as_str() < ProtocolVersion::V_2026_07_28.as_str())
    };
    let origin = Origin::of(context);
    let (questions, receiver) = match origin.takes_questions {
        false => (Questions::Never, None),
        true if is_legacy() => (Questions::AsRequests, None),
        true => {
            let (sender, receiver) = mpsc::unbounded_channel();
            (Questions::AsResults(sender), Some(receiver))
        }
    };
    let token = context.meta.get_progress_token();
    let is_wanted = token.is_some() || !matches!(questions, Questions::Never);
    let client = || Client { way: (origin.way, token).into(), questions, foreseen: foreseen.into() };
    (is_wanted.then(client).map(Arc::new), receiver)
}

struct Running<'a>(&'a Mutex<Activity>);

impl<'a> Running<'a> {
    fn new(activity: &'a Mutex<Activity>) -> Self {
        activity.lock().running += 1;
        Self(activity)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let mut activity = self.0.lock();
        activity.running -= 1;
        activity.last = Some(Instant::now());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_call_that_is_taken_up_again_leaves_no_timer() {
        let exchanges = Exchanges::default();
        let form =
            serde_json::json!({"message": "", "requestedSchema": {"type": "object", "properties": {}}});
        let request = rmcp::model::ElicitRequest::new(serde_json::from_value(form).unwrap());
        let question = Question { key: "input".into(), request, answer: tokio::sync::oneshot::channel().0 };
        let exchange = Exchange { result: Box::pin(std::future::pending()), client: None, questions: None };
        exchanges.suspend(exchange, question).unwrap();
        let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
        assert_eq!(tasks(), 1);
        exchanges.waiting.lock().clear();
        tokio::task::yield_now().await;
        assert_eq!(tasks(), 0);
    }
}
