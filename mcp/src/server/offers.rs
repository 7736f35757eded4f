//! The broker's resources and prompts, in MCP's shapes.

use std::sync::Arc;

use noodle_broker::offer::{Listing, OfferError};
use rmcp::{
    ErrorData, RoleServer,
    model::{
        CompleteRequestParams, CompleteResult, GetPromptRequestParams, GetPromptResponse,
        ReadResourceRequestParams, ReadResourceResponse, ServerResult,
    },
    service::RequestContext,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    Server,
    exchange::{Round, question},
    news::{self, MAX_FOLLOWED},
    way::Way,
};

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

    /// Before 2026-07-28.
    pub(super) async fn subscribe_session(&self, uri: String, way: Arc<dyn Way>) -> Result<(), ErrorData> {
        let changes = self.shared.broker.follow_resource(&self.shared.bot, &uri).await;
        let changes = changes.map_err(|error| about_resource(error, &uri))?;
        if self.followed.lock().keys().flatten().filter(|own| **own != uri).count() >= MAX_FOLLOWED {
            return Err(ErrorData::invalid_request(
                format!("A session follows at most {MAX_FOLLOWED} resources."),
                None,
            ));
        }
        self.follow(Some(uri.clone()), async move { news::relay(changes, &uri, &*way).await });
        Ok(())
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
