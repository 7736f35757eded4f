//! One life of a server: from its handshake to its end.

use std::{
    collections::HashSet,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use noodle::Context;
use parking_lot::Mutex;
use rmcp::{
    ErrorData, Peer, RoleClient, ServiceError,
    model::{
        CallToolRequest, CallToolRequestParams, CancelledNotificationParam, ClientRequest, InputRequest,
        InputRequiredResult, InputResponses, ProgressToken, ProtocolVersion, RequestId, ServerNotification,
        ServerResult, SubscriptionFilter,
    },
    service::{ClientLifecycleMode, ClientServiceExt, PeerRequestOptions, RunningService},
};
use serde_json::{Value, json};
use tokio::sync::{broadcast, watch};

use super::{
    Connection, Endpoint,
    handler::{Handler, Inbox},
    http,
    process::Process,
};
use crate::wire::ClientWire;

const MAX_PAGES: usize = 1000;
const MAX_ENTRIES: usize = 10_000;
/// The method of a list, and the key of its entries.
pub(super) const TOOLS: (&str, &str) = ("tools/list", "tools");
/// How often one call may come back for input.
const MAX_ROUNDS: usize = 32;

pub(super) struct Session {
    pub peer: Peer<RoleClient>,
    service: Mutex<Option<RunningService<RoleClient, Handler>>>,
    pub inbox: Arc<Inbox>,
    /// Made before the handshake, so that no announcement is missed.
    announcements: watch::Receiver<()>,
    process: Option<Process>,
}

/// Why a request has no result.
pub(super) enum Failure {
    /// The server has forgotten the session, and did not act.
    Expired,
    /// The server answered with an error.
    Declined(ErrorData),
    Other(String),
}

impl<T: Into<String>> From<T> for Failure {
    fn from(reason: T) -> Self {
        Self::Other(reason.into())
    }
}

impl Failure {
    pub fn reason(self) -> String {
        match self {
            Self::Expired => "it keeps ending the session".into(),
            Self::Declined(error) => error.message.into(),
            Self::Other(reason) => reason,
        }
    }
}

impl Session {
    /// Tries the current revision and falls back. An old server may die of the probe, so it gets a second start.
    pub async fn open(connection: &Connection) -> Result<Self, String> {
        let either = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            legacy_version: Some(ProtocolVersion::V_2025_11_25),
        };
        let session = match Self::open_as(connection, either).await {
            Ok(session) => session,
            Err(_) => Self::open_as(connection, ClientLifecycleMode::Initialize).await?,
        };
        session.subscribe();
        Ok(session)
    }

    async fn open_as(connection: &Connection, mode: ClientLifecycleMode) -> Result<Self, String> {
        let Connection { endpoint, sanitizer, offered_changes, .. } = connection;
        let (sender, announcements) = watch::channel(());
        let inbox = Arc::new(Inbox {
            is_lost: false.into(),
            calls: Mutex::default(),
            announcements: sender,
            offered_changes: offered_changes.clone(),
            updates: broadcast::Sender::new(64),
            sanitizer: sanitizer.clone(),
        });
        let handler = Handler(inbox.clone());
        let (service, process) = match http::transport(endpoint, sanitizer)? {
            Some(transport) => {
                let service = handler.serve_with_lifecycle(transport, mode).await;
                (service.map_err(|error| http::explain_start(&error, &sanitizer.server))?, None)
            }
            None => {
                let endpoint = endpoint.clone();
                let launch = tokio::task::spawn_blocking(move || match &*endpoint {
                    Endpoint::Process(prepare) => prepare(),
                    _ => Err("it is not a process".into()),
                });
                let (process, output, input) =
                    Process::start(launch.await.map_err(|error| error.to_string())??)?;
                match handler.serve_with_lifecycle(ClientWire::new(output, input), mode).await {
                    Ok(service) => (service, Some(process)),
                    Err(error) => return Err(process.obituary(sanitizer).await.unwrap_or(error.to_string())),
                }
            }
        };
        Ok(Self {
            peer: service.peer().clone(),
            service: Mutex::new(Some(service)),
            inbox,
            announcements,
            process,
        })
    }

    /// From 2026-07-28 a server tells of changed lists only those who listen.
    fn subscribe(&self) {
        let Some(info) = self.peer.peer_info() else { return };
        let lists = SubscriptionFilter::builder()
            .tools_list_changed()
            .prompts_list_changed()
            .resources_list_changed();
        let announced = lists.build().supported_by(&info.capabilities);
        if announced == SubscriptionFilter::default() || self.is_legacy() {
            return;
        }
        let (peer, inbox) = (self.peer.clone(), Arc::downgrade(&self.inbox));
        tokio::spawn(async move {
            loop {
                let mut subscription = match peer.listen(announced.clone()).await {
                    Ok(subscription) => subscription,
                    Err(ServiceError::McpError(_)) => return Some(()),
                    Err(_) => {
                        // Changes would go unheard from now on.
                        inbox.upgrade()?.is_lost.store(true, Ordering::Relaxed);
                        return None;
                    }
                };
                // The first time, it covers what changed before the subscription began.
                inbox.upgrade()?.announcements.send_replace(());
                while let Ok(Some(news)) = subscription.next().await {
                    match news {
                        ServerNotification::ToolListChangedNotification(_) => {
                            inbox.upgrade()?.announcements.send_replace(())
                        }
                        _ => inbox.upgrade()?.offered_changes.send_replace(()),
                    }
                }
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        });
    }

    pub fn is_legacy(&self) -> bool {
        self.peer
            .peer_info()
            .is_none_or(|info| info.protocol_version.as_str() < ProtocolVersion::V_2026_07_28.as_str())
    }

    pub fn is_alive(&self) -> bool {
        !self.peer.is_transport_closed() && !self.inbox.is_lost.load(Ordering::Relaxed)
    }

    pub fn announcements(&self) -> watch::Receiver<()> {
        self.announcements.clone()
    }

    pub fn instructions(&self) -> String {
        self.peer.peer_info().and_then(|info| info.instructions.clone()).unwrap_or_default()
    }

    /// Every page of a list.
    pub async fn list(&self, (method, key): (&str, &str)) -> Result<Vec<Value>, String> {
        let (mut entries, mut cursors, mut cursor) = (Vec::new(), HashSet::new(), None::<String>);
        let list = format!("{} list", key.trim_end_matches('s'));
        loop {
            let params = cursor.map_or(json!({}), |cursor| json!({ "cursor": cursor }));
            let page = async { self.request(request_of(method, params)?, None).await };
            let mut page = page.await.map_err(Failure::reason)?;
            let more = page.get_mut(key).and_then(Value::as_array_mut);
            entries.append(more.ok_or_else(|| format!("its {list} has no `{key}`"))?);
            cursor = page
                .get("nextCursor")
                .and_then(Value::as_str)
                .filter(|next| !next.is_empty())
                .map(str::to_owned);
            match &cursor {
                _ if entries.len() > MAX_ENTRIES || cursors.len() >= MAX_PAGES => {
                    return Err(format!("it lists more than {MAX_ENTRIES} {key} or {MAX_PAGES} pages"));
                }
                Some(next) if !cursors.insert(next.clone()) => {
                    return Err(format!("its {list} never ends: a cursor repeats"));
                }
                Some(_) => {}
                None => return Ok(entries),
            }
        }
    }

    pub async fn call(&self, tool: &str, arguments: &Value, context: &Context) -> Result<Value, Failure> {
        let request = |state, answers| {
            let mut params = CallToolRequestParams::new(tool.to_owned());
            (params.arguments, params.request_state, params.input_responses) =
                (arguments.as_object().cloned(), state, answers);
            Ok(ClientRequest::CallToolRequest(CallToolRequest::new(params)))
        };
        self.exchange(request, context).await
    }

    /// Sends a request. It is sent again only where the server asks for that, with the input that it wanted.
    pub async fn exchange(
        &self,
        request: impl Fn(Option<String>, Option<InputResponses>) -> Result<ClientRequest, Failure>,
        context: &Context,
    ) -> Result<Value, Failure> {
        let (mut state, mut answers) = (None, None);
        for _ in 0..MAX_ROUNDS {
            let result = self.request(request(state, answers)?, Some(context)).await?;
            match result.get("resultType").and_then(Value::as_str) {
                None | Some("complete") if result.is_object() => return Ok(result),
                Some("input_required") => {}
                _ => return Err("its answer is not a tool's result.".into()),
            }
            let wanted: InputRequiredResult =
                serde_json::from_value(result).map_err(|error| error.to_string())?;
            (state, answers) = (wanted.request_state, None);
            for (key, request) in wanted.input_requests.into_iter().flatten() {
                let InputRequest::Elicitation(question) = request else {
                    return Err("it wants sampling or roots, which are not offered.".into());
                };
                let answer = Box::pin(self.inbox.ask(context, Some(&key), question.params))
                    .await
                    .map_err(|error| format!("it needs input. {error}"))?;
                answers.get_or_insert_default().insert(key, answer);
            }
            if answers.is_none() {
                tokio::time::sleep(Duration::from_millis(250)).await;
                context.authorize().await.map_err(|refusal| refusal.message)?;
            }
        }
        Err(format!("it asked for input more than {MAX_ROUNDS} times.").into())
    }

    pub async fn request(&self, request: ClientRequest, context: Option<&Context>) -> Result<Value, Failure> {
        // Boxed, so that its room is given back while the answer is awaited.
        let sent = Box::pin(self.peer.send_cancellable_request(request, PeerRequestOptions::no_options()));
        let answer = async {
            let handle = sent.await?;
            let mut flight = InFlight {
                session: self,
                token: handle.progress_token.clone(),
                unanswered: Some(handle.id.clone()),
            };
            self.inbox.calls.lock().extend(context.map(|context| (flight.token.clone(), context.clone())));
            let answer = handle.await_response().await;
            flight.unanswered = None;
            answer
        };
        match answer.await {
            Ok(ServerResult::CustomResult(result)) => Ok(result.0),
            Ok(result) => serde_json::to_value(result).map_err(|error| error.to_string().into()),
            Err(ServiceError::McpError(error)) => Err(Failure::Declined(error)),
            Err(error) => {
                self.inbox.is_lost.store(true, Ordering::Relaxed);
                let cause = match &self.process {
                    Some(_) if context.is_some() => "it ended".to_owned(),
                    Some(process) => {
                        process.obituary(&self.inbox.sanitizer).await.unwrap_or(error.to_string())
                    }
                    None if http::has_expired(&error) => return Err(Failure::Expired),
                    None => http::explain(&error, &self.inbox.sanitizer.server),
                };
                let consequence = ". The call may have happened, and was not repeated. The next one tries the server again.";
                Err(if context.is_some() { cause + consequence } else { cause }.into())
            }
        }
    }

    pub async fn close(&self) {
        let service = self.service.lock().take();
        let ends = async {
            if let Some(mut service) = service {
                let _ = service.close_with_timeout(Duration::from_secs(1)).await;
            }
        };
        tokio::join!(
            ends,
            futures_util::future::OptionFuture::from(self.process.as_ref().map(Process::stop))
        );
    }
}

pub(super) fn request_of(method: &str, params: Value) -> Result<ClientRequest, Failure> {
    serde_json::from_value(json!({"method": method, "params": params}))
        .map_err(|error| error.to_string().into())
}

/// Tells the server when nobody waits for a request any more.
struct InFlight<'a> {
    session: &'a Session,
    token: ProgressToken,
    unanswered: Option<RequestId>,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.session.inbox.calls.lock().retain(|(token, _)| *token != self.token);
        if let Some((id, runtime)) = self.unanswered.take().zip(tokio::runtime::Handle::try_current().ok()) {
            let peer = self.session.peer.clone();
            runtime.spawn(async move {
                peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None)).await
            });
        }
    }
}
