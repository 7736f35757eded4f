//! A provider made of closures, for tools that are only known at run time.

use std::{fmt, pin::Pin, sync::Arc};

use crate::{Arguments, Context, Manifest, Provider, Reply, Tool, ToolResult, listing::no_such_tool};

type Handler = dyn Fn(Arguments, Context) -> Pin<Box<dyn Future<Output = ToolResult> + Send>> + Send + Sync;

/// A provider whose tools are each a JSON Schema and a closure.
///
/// ```
/// use noodle::{Arguments, Context, Manifest, Tool, Toolbox, json};
///
/// let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]});
/// let provider = Toolbox::new(Manifest::new("shouter", "Shouts.")).tool(
///     Tool::new("shout", "Repeat the text in capitals.", schema),
///     |arguments: Arguments, _: Context| async move {
///         arguments.get::<String>("/text").map(|text| text.to_uppercase())
///     },
/// );
/// ```
pub struct Toolbox {
    manifest: Manifest,
    tools: Vec<(Tool, Box<Handler>)>,
}

impl Toolbox {
    /// A provider with no tools yet.
    pub fn new(manifest: Manifest) -> Self {
        Self { manifest, tools: Vec::new() }
    }

    /// Adds a tool. Unless it has an output schema, it gets that of what the closure returns.
    #[must_use]
    pub fn tool<F>(
        mut self,
        mut tool: Tool,
        run: impl Fn(Arguments, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output: Reply> + Send + 'static,
    {
        tool.output_schema = tool.output_schema.or_else(F::Output::schema);
        let handler: Box<Handler> = Box::new(move |arguments, context| {
            let reply = run(arguments, context);
            Box::pin(async move { reply.await.into_result() })
        });
        self.tools.push((tool, handler));
        self
    }
}

#[async_trait::async_trait]
impl Provider for Toolbox {
    fn manifest(&self) -> Manifest {
        self.manifest.clone()
    }

    fn tools(&self) -> Vec<Tool> {
        self.tools.iter().map(|(tool, _)| tool.clone()).collect()
    }

    async fn call(self: Arc<Self>, name: &str, arguments: Arguments, context: Context) -> ToolResult {
        match self.tools.iter().find(|(tool, _)| tool.name == name) {
            Some((_, run)) => run(arguments, context).await,
            None => no_such_tool(name),
        }
    }
}

impl fmt::Debug for Toolbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Toolbox").field("id", &self.manifest.id).finish_non_exhaustive()
    }
}
