//! Where the server's own messages go. The handler is the same on every transport, and only this differs.

use std::sync::Arc;

use rmcp::{
    Peer, RoleServer,
    model::{ElicitRequest, ServerNotification, ServerRequest},
    service::{RequestContext, SubscriptionSink},
};
use serde_json::Value;

#[async_trait::async_trait]
pub(super) trait Way: Send + Sync {
    /// False once the client has gone.
    async fn notify(&self, notification: ServerNotification) -> bool;

    /// Before 2026-07-28.
    async fn ask(&self, _question: ElicitRequest) -> noodle::Result<Value> {
        Err(noodle::Error::new("This client cannot be asked."))
    }
}

/// Where a request came from. Over HTTP it is among the request's extensions, and rmcp's peer stands for nobody.
#[derive(Clone)]
pub(super) struct Origin {
    /// For what belongs to the request.
    pub way: Arc<dyn Way>,
    /// For what belongs to its session.
    pub news: Arc<dyn Way>,
    pub takes_questions: bool,
}

impl Origin {
    pub fn of(context: &RequestContext<RoleServer>) -> Self {
        context.extensions.get().cloned().unwrap_or_else(|| {
            let peer = Arc::new(context.peer.clone());
            let takes_questions =
                context.client_capabilities().is_some_and(|able| able.elicitation.is_some());
            Self { way: peer.clone(), news: peer, takes_questions }
        })
    }
}

#[async_trait::async_trait]
impl Way for Peer<RoleServer> {
    async fn notify(&self, notification: ServerNotification) -> bool {
        self.send_notification(notification).await.is_ok()
    }

    async fn ask(&self, question: ElicitRequest) -> noodle::Result<Value> {
        Ok(serde_json::to_value(self.send_request(ServerRequest::ElicitRequest(question)).await?)?)
    }
}

#[async_trait::async_trait]
impl Way for SubscriptionSink {
    async fn notify(&self, notification: ServerNotification) -> bool {
        self.send(notification).await.is_ok()
    }
}
