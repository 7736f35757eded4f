//! What a server sends unasked: progress, questions, and word of what has changed.

use std::sync::{Arc, atomic::AtomicBool};

use noodle::{Context, Progress};
use parking_lot::Mutex;
use rmcp::{
    ClientHandler, ErrorData, RoleClient,
    model::{
        ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult, ProgressNotificationParam,
        ProgressToken, ResourceUpdatedNotificationParam,
    },
    service::{NotificationContext, RequestContext},
};
use serde_json::Value;
use tokio::sync::{broadcast, watch};

use super::Sanitizer;

#[derive(Clone)]
pub(super) struct Handler(pub Arc<Inbox>);

pub(super) struct Inbox {
    /// The calls that are running, oldest first.
    pub calls: Mutex<Vec<(ProgressToken, Context)>>,
    pub announcements: watch::Sender<()>,
    /// The connection's own, which outlasts a session.
    pub offered_changes: watch::Sender<()>,
    /// The URIs of resources that have changed.
    pub updates: broadcast::Sender<String>,
    pub sanitizer: Sanitizer,
    /// Whether a request has failed on the way. What answers next may be another server, with other tools.
    pub is_lost: AtomicBool,
}

impl Inbox {
    /// Puts a server's question to the caller of a call.
    pub async fn ask(
        &self,
        context: &Context,
        key: Option<&str>,
        request: impl serde::Serialize,
    ) -> noodle::Result<Value> {
        let mut request = serde_json::to_value(request)?;
        if let Some((request, key)) = request.as_object_mut().zip(key) {
            request.insert(crate::QUESTION_KEY.into(), key.into());
        }
        self.sanitizer.blot(&mut request);
        // The user should know who asks, and not take it for one of Noodle's own approvals.
        if let Some(Value::String(message)) = request.get_mut("message") {
            *message = format!("[{}] {message}", self.sanitizer.server);
        }
        context.elicit(request).await
    }
}

impl ClientHandler for Handler {
    // No roots are offered: they would replace the folders that the operator gave the server.
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::builder().enable_elicitation().build(), crate::implementation())
    }

    async fn on_progress(&self, report: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        if let Some((_, context)) =
            self.0.calls.lock().iter().find(|(token, _)| *token == report.progress_token)
        {
            let message = report.message.map(|message| self.0.sanitizer.text(&message));
            context.progress(Progress { done: report.progress, total: report.total, message });
        }
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.announcements.send_replace(());
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.offered_changes.send_replace(());
    }

    async fn on_resource_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.offered_changes.send_replace(());
    }

    async fn on_resource_updated(
        &self,
        update: ResourceUpdatedNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        drop(self.0.updates.send(update.uri));
    }

    // Before 2026-07-28 a question does not say which call it is for. All are one bot's, and the newest is likeliest.
    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let failed = |why: String| ErrorData::invalid_request(why, None);
        let context = self.0.calls.lock().last().map(|(_, context)| context.clone());
        let context = context.ok_or_else(|| failed("No call is running.".into()))?;
        let answer = tokio::select! {
            answer = self.0.ask(&context, None, request) => answer.map_err(|error| failed(error.to_string()))?,
            () = context.cancelled() => return Err(failed("The call has ended.".into())),
        };
        serde_json::from_value(answer).map_err(|error| failed(error.to_string()))
    }
}
