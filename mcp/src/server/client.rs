//! The way back from a running call to the client: progress and questions.

use std::sync::Arc;

use noodle::Progress;
use noodle_broker::Caller;
use parking_lot::Mutex;
use rmcp::model::{
    ElicitRequest, ElicitRequestParams, InputResponses, ProgressNotification, ProgressNotificationParam,
    ProgressToken,
};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::way::Way;

pub(super) struct Client {
    /// That of the request which now stands for the call, with its token for progress.
    pub way: Mutex<(Arc<dyn Way>, Option<ProgressToken>)>,
    pub questions: Questions,
    /// Answers to a server's questions that came with the first request, before they were asked.
    pub foreseen: Mutex<InputResponses>,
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
    pub key: String,
    pub request: ElicitRequest,
    pub answer: oneshot::Sender<Value>,
}

#[async_trait::async_trait]
impl Caller for Client {
    async fn progress(&self, progress: Progress) {
        let (way, Some(token)) = self.way.lock().clone() else { return };
        let mut report = ProgressNotificationParam::new(token, progress.done);
        (report.total, report.message) = (progress.total, progress.message);
        // A client that has gone needs no progress, and the call ends by other means.
        way.notify(ProgressNotification::new(report).into()).await;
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
            let way = self.way.lock().0.clone();
            return way.ask(request).await;
        };
        let (answer, answered) = oneshot::channel();
        drop(questions.send(Question { key: key.unwrap_or("input").to_owned(), request, answer }));
        answered.await.map_err(|_| noodle::Error::new("The client gave no answer."))
    }
}
