//! The way back from a running call to the client: progress and questions.

use noodle::Progress;
use noodle_broker::Caller;
use parking_lot::Mutex;
use rmcp::{
    Peer, RoleServer,
    model::{ElicitRequest, ElicitRequestParams, ProgressNotificationParam, ProgressToken, ServerRequest},
};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

pub(super) struct Client {
    pub peer: Peer<RoleServer>,
    /// That of the request which now stands for the call.
    pub progress_token: Mutex<Option<ProgressToken>>,
    pub questions: Questions,
}

/// How the client takes a question.
pub(super) enum Questions {
    Never,
    /// As a request from the server, before 2026-07-28.
    AsRequests,
    /// As the result of its call, which it then repeats with the answer.
    AsResults(mpsc::UnboundedSender<Question>),
}

pub(super) struct Question {
    pub request: ElicitRequest,
    pub answer: oneshot::Sender<Value>,
}

#[async_trait::async_trait]
impl Caller for Client {
    async fn progress(&self, progress: Progress) {
        let Some(token) = self.progress_token.lock().clone() else { return };
        let mut report = ProgressNotificationParam::new(token, progress.done);
        (report.total, report.message) = (progress.total, progress.message);
        // A client that has gone needs no progress, and the call ends by other means.
        let _ = self.peer.notify_progress(report).await;
    }

    fn can_elicit(&self) -> bool {
        !matches!(self.questions, Questions::Never)
    }

    async fn elicit(&self, request: Value) -> noodle::Result<Value> {
        let request = ElicitRequest::new(serde_json::from_value::<ElicitRequestParams>(request)?);
        let Questions::AsResults(questions) = &self.questions else {
            return Ok(serde_json::to_value(
                self.peer.send_request(ServerRequest::ElicitRequest(request)).await?,
            )?);
        };
        let (answer, answered) = oneshot::channel();
        drop(questions.send(Question { request, answer }));
        answered.await.map_err(|_| noodle::Error::new("The client gave no answer."))
    }
}
