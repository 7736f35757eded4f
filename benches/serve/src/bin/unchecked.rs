//! The same tool on plain rmcp at its fastest: non-blocking pipes, one thread, and a router that is built once.

use rmcp::{
    ServerHandler, ServiceExt,
    handler::server::{router::tool::ToolRouter, wrapper::Parameters},
    tool, tool_handler, tool_router,
};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Greet {
    room: String,
    name: String,
}

struct Greeter {
    tools: ToolRouter<Self>,
}

#[tool_router]
impl Greeter {
    #[tool(name = "greeter__greet", description = "Greet someone in a room.")]
    async fn greet(&self, Parameters(Greet { room, name }): Parameters<Greet>) -> String {
        format!("Hello, {name}, in {room}!")
    }
}

#[tool_handler(router = self.tools)]
impl ServerHandler for Greeter {}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    Greeter { tools: Greeter::tool_router() }
        .serve(rmcp::transport::io::stdio_pipes())
        .await?
        .waiting()
        .await?;
    Ok(())
}
