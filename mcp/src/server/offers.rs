//! The broker's resources and prompts, in MCP's shapes.

use futures_util::{
    StreamExt,
    future::{OptionFuture, join_all},
};
use noodle_broker::offer::{Listing, OfferError};
use rmcp::{
    ErrorData, Peer, RoleServer,
    model::{
        CompleteRequestParams, CompleteResult, GetPromptRequestParams, GetPromptResponse,
        ReadResourceRequestParams, ReadResourceResponse, ResourceUpdatedNotificationParam, ServerResult,
    },
    service::{RequestContext, SubscriptionContext},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    Server,
    exchange::{Round, question},
};

/// The most resources that one session or one subscription follows.
pub(super) const MAX_FOLLOWED: usize = 256;

impl Server {
    /// An entry that is malformed is left out.
    pub(super) async fn offered<T: DeserializeOwned>(&self, listing: Listing) -> Result<Vec<T>, ErrorData> {
        let entries = self.shared.broker.list_offered(&self.shared.bot, listing).await.map_err(to_mcp)?;
        Ok(entries.into_iter().filter_map(|entry| serde_json::from_value(entry).ok()).collect())
    }

    pub(super) async fn read(
        &self,
        request: ReadResourceRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let (broker, bot, uri) = (self.shared.broker.clone(), self.shared.bot.clone(), request.uri);
        let round = Round { state: request.request_state, answers: request.input_responses, context };
        let start = |caller| async move {
            let read = broker.read_resource(&bot, &uri, caller).await;
            typed(read.map_err(|error| about_resource(error, &uri))?).map(ServerResult::ReadResourceResult)
        };
        match self.shared.exchanges.run(round, start).await? {
            ServerResult::ReadResourceResult(result) => Ok(result.into()),
            other => question(other).map(Into::into),
        }
    }

    pub(super) async fn prompt(
        &self,
        request: GetPromptRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let (broker, bot) = (self.shared.broker.clone(), self.shared.bot.clone());
        let (name, arguments) = (request.name, request.arguments.unwrap_or_default());
        let round = Round { state: request.request_state, answers: request.input_responses, context };
        let start = |caller| async move {
            typed(broker.get_prompt(&bot, &name, arguments, caller).await.map_err(to_mcp)?)
                .map(ServerResult::GetPromptResult)
        };
        match self.shared.exchanges.run(round, start).await? {
            ServerResult::GetPromptResult(result) => Ok(result.into()),
            other => question(other).map(Into::into),
        }
    }

    pub(super) async fn completions(
        &self,
        request: CompleteRequestParams,
    ) -> Result<CompleteResult, ErrorData> {
        typed(self.shared.broker.complete(&self.shared.bot, json!(request)).await.map_err(to_mcp)?)
    }

    /// Before 2026-07-28: the work of telling a session of changes to the lists that it knows it has.
    pub(super) async fn announce_offers(&self, peer: Peer<RoleServer>) -> impl Future<Output = ()> + use<> {
        let (broker, bot) = (self.shared.broker.clone(), self.shared.bot.clone());
        let (has_resources, has_prompts) = (
            broker.has_offers(&bot, Listing::Resources).await,
            broker.has_offers(&bot, Listing::Prompts).await,
        );
        async move {
            let tell = || async {
                (!has_resources || peer.notify_resource_list_changed().await.is_ok())
                    && (!has_prompts || peer.notify_prompt_list_changed().await.is_ok())
            };
            if has_resources || has_prompts {
                broker.announce_offers(&bot, tell).await;
            }
        }
    }

    /// Before 2026-07-28.
    pub(super) async fn subscribe_session(
        &self,
        uri: String,
        peer: Peer<RoleServer>,
    ) -> Result<(), ErrorData> {
        let updates = self.shared.broker.follow_resource(&self.shared.bot, &uri).await;
        let mut updates = updates.map_err(|error| about_resource(error, &uri))?;
        if self.followed.lock().keys().flatten().filter(|own| **own != uri).count() >= MAX_FOLLOWED {
            return Err(ErrorData::invalid_request(
                format!("A session follows at most {MAX_FOLLOWED} resources."),
                None,
            ));
        }
        self.follow(Some(uri.clone()), async move {
            let tell = || peer.notify_resource_updated(ResourceUpdatedNotificationParam::new(&uri));
            while updates.next().await.is_some() && tell().await.is_ok() {}
        });
        Ok(())
    }

    /// From 2026-07-28. It never returns. A resource that the bot cannot read is one that never changes.
    pub(super) async fn announce_updates(&self, context: &SubscriptionContext) {
        let follow = async |uri: &String| {
            let mut updates = self.shared.broker.follow_resource(&self.shared.bot, uri).await.ok()?;
            while updates.next().await.is_some() && context.sink().notify_resource_updated(uri).await.is_ok()
            {
            }
            Some(())
        };
        let mut all = Vec::new();
        for uri in context.accepted().resource_subscriptions.iter().flatten() {
            all.push(follow(uri));
        }
        let (wanted, sink) = (context.accepted(), context.sink());
        // The sink turns away what was not asked for.
        let tell = || async {
            sink.notify_prompt_list_changed().await.is_ok()
                | sink.notify_resource_list_changed().await.is_ok()
        };
        let wants_lists = [wanted.prompts_list_changed, wanted.resources_list_changed].contains(&Some(true));
        let lists = OptionFuture::from(
            wants_lists.then(|| self.shared.broker.announce_offers(&self.shared.bot, tell)),
        );
        tokio::join!(join_all(all), lists);
        std::future::pending().await
    }
}

fn typed<T: DeserializeOwned>(result: Value) -> Result<T, ErrorData> {
    serde_json::from_value(result)
        .map_err(|_| ErrorData::internal_error("The server's answer is malformed.", None))
}

fn to_mcp(error: OfferError) -> ErrorData {
    match error {
        OfferError::Refused(message) => ErrorData::invalid_params(message, None),
        OfferError::Failed(message) => ErrorData::internal_error(message, None),
    }
}

fn about_resource(error: OfferError, uri: &str) -> ErrorData {
    match error {
        OfferError::Refused(message) => ErrorData::resource_not_found(message, Some(json!({ "uri": uri }))),
        failed => to_mcp(failed),
    }
}
