//! A server's resources and prompts. The broker decides who gets which.

use std::sync::Arc;

use futures_util::{
    StreamExt,
    stream::{BoxStream, unfold},
};
use noodle::Context;
use noodle_broker::offer::{Listing, OfferError};
use rmcp::model::{ErrorCode, SubscriptionFilter};
use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;

use super::{
    Connection,
    session::{Failure, Session, request_of},
};

impl Connection {
    pub(super) async fn list_offered(&self, listing: Listing) -> Result<Vec<Value>, OfferError> {
        let list = match listing {
            Listing::Resources => ("resources/list", "resources"),
            Listing::Templates => ("resources/templates/list", "resourceTemplates"),
            Listing::Prompts => ("prompts/list", "prompts"),
        };
        let session = self.reach().await?;
        let entries = match session.list(list).await {
            Err(_) if !session.is_alive() => self.reach().await?.list(list).await,
            listed => listed,
        };
        let entries = entries.map_err(|reason| self.offer_error(reason.into()))?;
        Ok(entries.into_iter().map(|entry| self.sanitizer.offered(entry)).collect())
    }

    pub(super) async fn request_offered(
        &self,
        method: &str,
        params: &Value,
        context: &Context,
    ) -> Result<Value, OfferError> {
        let request = |state: Option<String>, answers: Option<_>| {
            let mut params = params.as_object().cloned().unwrap_or_default();
            params.extend(state.map(|state| ("requestState".into(), state.into())));
            params.extend(answers.map(|answers| ("inputResponses".into(), json!(answers))));
            request_of(method, params.into())
        };
        let result = match self.reach().await?.exchange(request, context).await {
            Err(Failure::Expired) => self.reach().await?.exchange(request, context).await,
            result => result,
        };
        result.map(|result| self.sanitizer.offered(result)).map_err(|failure| self.offer_error(failure))
    }

    pub(super) async fn follow_offered(&self, uri: &str) -> Result<BoxStream<'static, ()>, OfferError> {
        let (session, uri) = (self.reach().await?, uri.to_owned());
        if !session.is_legacy() {
            let mut filter = SubscriptionFilter::default();
            filter.resource_subscriptions = Some(vec![uri]);
            let subscription = session.peer.listen(filter).await;
            let subscription =
                subscription.map_err(|_| self.offer_error("it takes no subscription".into()))?;
            return Ok(
                unfold(subscription, async |mut own| own.next().await.ok()?.map(|_| ((), own))).boxed()
            );
        }
        // Another of the bot's sessions may follow the same resource, so the server is never told to stop.
        let updates = session.inbox.updates.subscribe();
        let subscribe =
            async { session.request(request_of("resources/subscribe", json!({ "uri": uri }))?, None).await };
        subscribe.await.map_err(|failure| self.offer_error(failure))?;
        let changes = unfold((updates, uri), async |(mut updates, uri)| {
            loop {
                match updates.recv().await {
                    Ok(changed) if changed != uri => {}
                    Ok(_) | Err(RecvError::Lagged(_)) => return Some(((), (updates, uri))),
                    Err(RecvError::Closed) => return None,
                }
            }
        });
        Ok(changes.boxed())
    }

    async fn reach(&self) -> Result<Arc<Session>, OfferError> {
        let down =
            || OfferError::Failed(format!("The {} server does not start. Tell the operator.", self.name));
        self.session().await.ok_or_else(down)
    }

    fn offer_error(&self, failure: Failure) -> OfferError {
        let wrong_request =
            [ErrorCode::RESOURCE_NOT_FOUND, ErrorCode::INVALID_PARAMS, ErrorCode::METHOD_NOT_FOUND];
        match failure {
            Failure::Declined(error) if wrong_request.contains(&error.code) => {
                OfferError::Refused(self.sanitizer.text(&error.message))
            }
            failure => OfferError::Failed(format!(
                "The {} server failed: {}",
                self.name,
                self.sanitizer.text(&failure.reason())
            )),
        }
    }
}
