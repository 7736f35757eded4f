//! The trivial tool on plain rmcp at its fastest: non-blocking pipes, one thread, and no router.

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};
use serde_json::{from_value, json};

#[derive(serde::Deserialize)]
struct Greet {
    room: String,
    name: String,
}

struct Greeter;

impl ServerHandler for Greeter {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let properties = json!({"room": {"type": "string"}, "name": {"type": "string"}});
        let schema = json!({"type": "object", "properties": properties, "required": ["room", "name"]});
        let tool = json!({"name": "greet", "inputSchema": schema, "annotations": {"destructiveHint": false}});
        Ok(ListToolsResult::with_all_items(vec![from_value(tool).unwrap()]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Greet { room, name } = from_value(request.arguments.unwrap_or_default().into())
            .map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
        Ok(CallToolResult::success(vec![ContentBlock::text(format!("Hello, {name}, in {room}!"))]).into())
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    Greeter.serve(rmcp::transport::io::stdio_pipes()).await?.waiting().await?;
    Ok(())
}
