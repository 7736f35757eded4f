//! Serves one bot's tools to its client.

mod client;
mod exchange;
mod http;
mod list_changes;
mod news;
mod observer;
mod offers;
mod way;

use std::{collections::HashMap, io, sync::Arc};

use exchange::{Exchanges, Round};
use futures_util::FutureExt;
pub use http::HttpServer;
use noodle_broker::{BotId, Broker, Call, Listed, offer::Listing};
use noodle_schemas::{Content, ToolResult};
use observer::Timed;
pub use observer::{EndedCall, Observer};
use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, CompleteRequestParams, CompleteResult,
        ContentBlock, DiscoverResult, GetPromptRequestParams, GetPromptResponse, InitializeRequestParams,
        InitializeResult, ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult,
        ListToolsResult, MetaObject, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
        ServerCapabilities, ServerConfig, ServerResult, SubscribeRequestParams, SubscriptionFilter,
        UnsubscribeRequestParams,
    },
    service::{NotificationContext, RequestContext, ServerInitializeError, SubscriptionContext},
};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use way::{Origin, Way};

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
    let ended = CancellationToken::new();
    let _ends_with_this_future = ended.clone().drop_guard();
    let shared =
        Shared { broker, bot, exchanges: Exchanges::default(), observer: None, ended: ended.clone() };
    match Server::new(Arc::new(shared)).serve(boxed_wire(input, output, ended)).await {
        Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(error.to_string())),
    }
}

/// rmcp's server is a great deal of code, which each type of stream would add to the program again.
fn boxed_wire(
    input: impl AsyncRead + Unpin + Send + 'static,
    output: impl AsyncWrite + Unpin + Send + 'static,
    ended: CancellationToken,
) -> ServerWire<Box<dyn AsyncRead + Unpin + Send>, Box<dyn AsyncWrite + Unpin + Send>> {
    ServerWire::new(Box::new(input), Box::new(output), ended)
}

/// What outlasts a request, where there are no sessions.
struct Shared {
    broker: Broker,
    bot: BotId,
    exchanges: Exchanges,
    observer: Option<Observer>,
    /// Ends announcements and subscriptions.
    ended: CancellationToken,
}

/// One session or, over HTTP from 2026-07-28, one request.
struct Server {
    shared: Arc<Shared>,
    shown: Arc<list_changes::Shown>,
    /// What a session is told of unasked: each resource by its URI, and the lists under `None`.
    followed: Mutex<HashMap<Option<String>, AbortOnDropHandle<()>>>,
}

impl Server {
    fn new(shared: Arc<Shared>) -> Self {
        let shown = Arc::new(list_changes::Shown::new(shared.broker.clone(), shared.bot.clone()));
        Self { shared, shown, followed: Mutex::default() }
    }

    /// Cuts the capabilities down to the bot's, and adds its instructions.
    async fn fit_to_bot(&self, mut info: ServerConfig) -> ServerConfig {
        let Shared { broker, bot, .. } = &*self.shared;
        let text = instructions(&broker.list_ready(bot).await.unwrap_or_default());
        info.instructions = Some(text).filter(|text| !text.is_empty());
        let (has_resources, has_prompts) = (
            broker.has_offers(bot, Listing::Resources).await,
            broker.has_offers(bot, Listing::Prompts).await,
        );
        info.capabilities.resources.take_if(|_| !has_resources);
        info.capabilities.prompts.take_if(|_| !has_prompts);
        info.capabilities.completions.take_if(|_| !has_resources && !has_prompts);
        info
    }

    async fn greet(&self, hello: &InitializeRequestParams) -> Result<InitializeResult, ErrorData> {
        Ok(self.fit_to_bot(self.negotiate_initialize(hello)?).await)
    }

    /// Before 2026-07-28, a session is told of changes to each list that it knows it has.
    async fn announce_to(&self, way: Arc<dyn Way>) {
        let (Shared { broker, bot, .. }, shown) = (&*self.shared, self.shown.clone());
        let mut lists = SubscriptionFilter::builder().tools_list_changed().build();
        lists.resources_list_changed = Some(broker.has_offers(bot, Listing::Resources).await);
        lists.prompts_list_changed = Some(broker.has_offers(bot, Listing::Prompts).await);
        self.follow(None, async move { news::announce(&shown, &lists, &*way).await });
    }

    fn follow(&self, what: Option<String>, work: impl Future<Output = ()> + Send + 'static) {
        let work = self.shared.ended.clone().run_until_cancelled_owned(work).map(drop);
        self.followed.lock().insert(what, AbortOnDropHandle::new(tokio::spawn(work)));
    }
}

// Each request has room for the largest of these futures, so the large and rare ones are boxed.
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let tools = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        let resources = tools.enable_resources().enable_resources_subscribe().enable_resources_list_changed();
        let all = resources.enable_prompts().enable_prompts_list_changed().enable_completions();
        let mut info = ServerConfig::new(all.build());
        info.server_info = crate::implementation();
        info
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        context.peer.set_peer_info(request.clone());
        self.greet(&request).await
    }

    async fn discover(&self, _: RequestContext<RoleServer>) -> Result<DiscoverResult, ErrorData> {
        let info = self.fit_to_bot(self.get_info()).await;
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), info))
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
        let Shared { broker, bot, exchanges, observer, .. } = &*self.shared;
        let round =
            Round { state: request.request_state, answers: request.input_responses, context: &context };
        let start = |caller| {
            let mut call = Call::new(bot, request.name, request.arguments.unwrap_or_default().into());
            call.caller = caller;
            let (broker, timed) = (broker.clone(), Timed::start(observer.as_ref(), &call.tool));
            async move { Ok(ServerResult::CallToolResult(to_mcp(timed.end(broker.run(call).await)))) }
        };
        match exchanges.run(round, start).await? {
            ServerResult::CallToolResult(result) => Ok(result.into()),
            other => exchange::question(other).map(Into::into),
        }
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        self.offered(Listing::Resources).await.map(ListResourcesResult::with_all_items)
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        self.offered(Listing::Templates).await.map(ListResourceTemplatesResult::with_all_items)
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        self.offered(Listing::Prompts).await.map(ListPromptsResult::with_all_items)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        Box::pin(self.read(request, &context)).await
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        Box::pin(self.prompt(request, &context)).await
    }

    async fn complete(
        &self,
        request: CompleteRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CompleteResult, ErrorData> {
        Box::pin(self.completions(request)).await
    }

    async fn subscribe(
        &self,
        request: SubscribeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        Box::pin(self.subscribe_session(request.uri, Origin::of(&context).news)).await
    }

    async fn unsubscribe(
        &self,
        request: UnsubscribeRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        self.followed.lock().remove(&Some(request.uri));
        Ok(())
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        self.announce_to(Arc::new(context.peer)).await;
    }

    fn accepted_subscription_filter(&self, wanted: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(news::accepted(wanted))
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        tokio::select! {
            () = Box::pin(news::announce(&self.shown, context.accepted(), context.sink())) => {}
            () = context.cancelled() => {}
            () = self.shared.ended.cancelled() => {}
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
