//! Serves one bot's tools to its client.

mod client;
mod exchange;
mod list_changes;

use std::{io, sync::Arc};

use exchange::Exchanges;
use noodle_broker::{BotId, Broker, Listed};
use noodle_schemas::{Content, ToolResult};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, MetaObject,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter,
    },
    service::{NotificationContext, RequestContext, ServerInitializeError, SubscriptionContext},
};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use crate::{recast, wire::ServerWire};

/// Serves the bot's tools on a pair of streams until the client closes its side. Calls that are running then get
/// five seconds to answer, and are cancelled.
///
/// # Errors
/// When the client does not speak MCP.
pub async fn serve(
    broker: Broker,
    bot: BotId,
    input: impl AsyncRead + Unpin + Send + 'static,
    output: impl AsyncWrite + Unpin + Send + 'static,
) -> io::Result<()> {
    serve_boxed(broker, bot, Box::new(input), Box::new(output)).await
}

/// rmcp's server is a great deal of code, which each type of stream would add to the program again.
async fn serve_boxed(
    broker: Broker,
    bot: BotId,
    input: Box<dyn AsyncRead + Unpin + Send>,
    output: Box<dyn AsyncWrite + Unpin + Send>,
) -> io::Result<()> {
    let ended = CancellationToken::new();
    let _ends_with_this_future = ended.clone().drop_guard();
    let instructions = instructions(&broker.list_ready(&bot).await.unwrap_or_default());
    let shown = Arc::new(list_changes::Shown::new(broker.clone(), bot.clone()));
    let server =
        Server { broker, bot, instructions, shown, exchanges: Exchanges::default(), ended: ended.clone() };
    match server.serve(ServerWire::new(input, output, ended)).await {
        Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(error.to_string())),
    }
}

struct Server {
    broker: Broker,
    bot: BotId,
    instructions: String,
    shown: Arc<list_changes::Shown>,
    exchanges: Exchanges,
    ended: CancellationToken,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::new(
            ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build(),
        );
        info.server_info = crate::implementation();
        info.instructions = Some(self.instructions.clone()).filter(|text| !text.is_empty());
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools =
            self.shown.list().await.map_err(|refusal| ErrorData::internal_error(refusal.message, None))?;
        Ok(ListToolsResult::with_all_items(
            tools.iter().filter_map(|tool| recast(tool.view()).ok()).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.exchanges.call(&self.broker, &self.bot, request, context).await
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let tell = || async { context.peer.notify_tool_list_changed().await.is_ok() };
        self.ended.run_until_cancelled(self.shown.announce_changes(tell)).await;
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let tell = || async { context.sink().notify_tool_list_changed().await.is_ok() };
        tokio::select! {
            () = self.shown.announce_changes(tell), if context.accepted().tools_list_changed == Some(true) => {}
            () = context.cancelled() => {}
            () = self.ended.cancelled() => {}
        }
        Ok(())
    }
}

fn instructions(providers: &[Listed]) -> String {
    let section = |Listed { manifest, .. }: &Listed| {
        format!("# {}\n\n{}\n\n{}", manifest.title, manifest.summary, manifest.instructions)
    };
    providers.iter().map(|provider| section(provider).trim_end().to_owned()).collect::<Vec<_>>().join("\n\n")
}

pub(crate) fn to_mcp(result: ToolResult) -> CallToolResult {
    let block = |block| match block {
        Content::Text { text } => ContentBlock::text(text),
        Content::Image { data, mime_type } => ContentBlock::image(data, mime_type),
        Content::Other(block) => {
            recast(&block).unwrap_or_else(|_| ContentBlock::text(serde_json::Value::from(block).to_string()))
        }
    };
    let mut converted = CallToolResult::success(result.content.into_iter().map(block).collect());
    converted.structured_content = result.structured_content;
    converted.is_error = Some(result.is_error);
    converted.meta = (!result.meta.is_empty()).then(|| MetaObject::from(result.meta));
    converted
}
