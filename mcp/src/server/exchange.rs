//! One call, which may span several requests.
//!
//! From 2026-07-28 a server asks for input by ending the request, and the client sends it again with the answer.
//! The call is not run again: it waits here, unpolled, so it delivers nothing without being decided anew.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    sync::Arc,
    time::Duration,
};

use futures_util::future::BoxFuture;
use noodle_broker::{BotId, Broker, Call, ToolResult};
use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleServer,
    model::{CallToolRequestParams, CallToolResponse, InputRequest, InputRequiredResult, ProtocolVersion},
    service::RequestContext,
};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::{
    client::{Client, Question, Questions},
    to_mcp,
};

const MAX_WAITING: usize = 64;
const PATIENCE: Duration = Duration::from_secs(3600);
const QUESTION_KEY: &str = "input";

#[derive(Default)]
pub(super) struct Exchanges(Arc<Mutex<Waiting>>);

/// By the `requestState` that the client was given.
type Waiting = HashMap<String, (Exchange, oneshot::Sender<Value>)>;

struct Exchange {
    result: BoxFuture<'static, ToolResult>,
    client: Option<Arc<Client>>,
    questions: Option<mpsc::UnboundedReceiver<Question>>,
}

impl Exchanges {
    pub async fn call(
        &self,
        broker: &Broker,
        bot: &BotId,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut exchange = match request.request_state {
            Some(_) => self.resume(request, &context)?,
            None => Exchange::start(broker, bot, request, &context),
        };
        tokio::select! {
            biased;
            result = &mut exchange.result => Ok(to_mcp(result).into()),
            () = context.ct.cancelled() => Err(ErrorData::internal_error("The call was cancelled.", None)),
            Some(question) = async { exchange.questions.as_mut()?.recv().await } => self.suspend(exchange, question),
        }
    }

    fn suspend(&self, exchange: Exchange, question: Question) -> Result<CallToolResponse, ErrorData> {
        let mut waiting = self.0.lock();
        if waiting.len() >= MAX_WAITING {
            return Err(ErrorData::internal_error(
                format!("{MAX_WAITING} calls already wait for input. Answer those first."),
                None,
            ));
        }
        // It need not be secret: only this client can present it.
        let state = format!("{:016x}", RandomState::new().hash_one(waiting.len()));
        waiting.insert(state.clone(), (exchange, question.answer));
        let (all, key) = (Arc::downgrade(&self.0), state.clone());
        tokio::spawn(async move {
            tokio::time::sleep(PATIENCE).await;
            all.upgrade().map(|all| all.lock().remove(&key)).is_some()
        });
        let requests = [(QUESTION_KEY.to_owned(), InputRequest::Elicitation(question.request))];
        Ok(InputRequiredResult::new(Some(requests.into()), Some(state)).into())
    }

    fn resume(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<Exchange, ErrorData> {
        let unknown = || {
            ErrorData::invalid_params(
                "This `requestState` is unknown, used or expired. Call again without it.",
                None,
            )
        };
        let (exchange, answer) =
            request.request_state.and_then(|state| self.0.lock().remove(&state)).ok_or_else(unknown)?;
        if let Some(client) = &exchange.client {
            *client.progress_token.lock() = context.meta.get_progress_token();
        }
        if let Some(response) =
            request.input_responses.and_then(|mut responses| responses.remove(QUESTION_KEY))
        {
            drop(answer.send(response));
        }
        Ok(exchange)
    }
}

impl Exchange {
    fn start(
        broker: &Broker,
        bot: &BotId,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Self {
        let mut receiver = None;
        let questions = match context.client_capabilities().and_then(|capabilities| capabilities.elicitation)
        {
            None => Questions::Never,
            Some(_)
                if context
                    .protocol_version()
                    .is_none_or(|version| version.as_str() < ProtocolVersion::V_2026_07_28.as_str()) =>
            {
                Questions::AsRequests
            }
            Some(_) => {
                let channel = mpsc::unbounded_channel();
                receiver = Some(channel.1);
                Questions::AsResults(channel.0)
            }
        };
        let token = context.meta.get_progress_token();
        let is_wanted = token.is_some() || !matches!(questions, Questions::Never);
        let client = is_wanted.then(|| {
            Arc::new(Client { peer: context.peer.clone(), progress_token: Mutex::new(token), questions })
        });
        let mut call = Call::new(bot, request.name, request.arguments.unwrap_or_default().into());
        call.caller = client.clone().map(|client| client as _);
        let broker = broker.clone();
        Self { result: Box::pin(async move { broker.run(call).await }), client, questions: receiver }
    }
}
