//! The way back from a running call to the client: progress and questions.

use noodle::Progress;
use noodle_broker::Caller;
use parking_lot::Mutex;
use rmcp::{
    Peer, RoleServer,
    model::{
        ElicitRequest, ElicitRequestParams, GetExtensions, InputResponses, ProgressNotificationParam,
        ProgressToken, RequestId, ServerRequest,
    },
};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

pub(super) struct Client {
    /// That of the request which now stands for the call, with its token for progress.
    pub peer: Mutex<(Peer<RoleServer>, Option<ProgressToken>)>,
    pub first_request: RequestId,
    pub questions: Questions,
    /// Answers to a server's questions that came with the first request, before they were asked.
    pub foreseen: Mutex<InputResponses>,
}

/// Marks a question with the request on whose stream it goes. rmcp's own mark would name the asking server's request.
#[derive(Clone)]
pub(super) struct OfCall(pub RequestId);

/// How the client takes a question.
pub(super) enum Questions {
    Never,
    /// As a request from the server, before 2026-07-28.
    AsRequests,
    /// As the result of its call, which it then repeats with the answer.
    AsResults(mpsc::UnboundedSender<Question>),
}

pub(super) struct Question {
    pub key: String,
    pub request: ElicitRequest,
    pub answer: oneshot::Sender<Value>,
}

#[async_trait::async_trait]
impl Caller for Client {
    async fn progress(&self, progress: Progress) {
        let (peer, Some(token)) = self.peer.lock().clone() else { return };
        let mut report = ProgressNotificationParam::new(token, progress.done);
        (report.total, report.message) = (progress.total, progress.message);
        // A client that has gone needs no progress, and the call ends by other means.
        let _ = peer.notify_progress(report).await;
    }

    fn can_elicit(&self) -> bool {
        !matches!(self.questions, Questions::Never)
    }

    async fn elicit(&self, mut request: Value) -> noodle::Result<Value> {
        let key = request.as_object_mut().and_then(|request| request.remove(crate::QUESTION_KEY));
        let key = key.as_ref().and_then(Value::as_str);
        if let Some(answer) = key.and_then(|key| self.foreseen.lock().remove(key)).filter(Value::is_object) {
            return Ok(answer);
        }
        let request = ElicitRequest::new(serde_json::from_value::<ElicitRequestParams>(request)?);
        let Questions::AsResults(questions) = &self.questions else {
            let (peer, mut request) = (self.peer.lock().0.clone(), ServerRequest::ElicitRequest(request));
            request.extensions_mut().insert(OfCall(self.first_request.clone()));
            return Ok(serde_json::to_value(peer.send_request(request).await?)?);
        };
        let (answer, answered) = oneshot::channel();
        drop(questions.send(Question { key: key.unwrap_or("input").to_owned(), request, answer }));
        answered.await.map_err(|_| noodle::Error::new("The client gave no answer."))
    }
}
