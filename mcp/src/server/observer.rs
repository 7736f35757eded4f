//! Tells whoever runs the server how each call ended, for its logs and metrics.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use noodle_schemas::{RefusalCode, ToolResult};

/// Hears of each call when it ends. It is on the call's path, so it should not block.
pub type Observer = Arc<dyn Fn(EndedCall<'_>) + Send + Sync>;

/// A call that has ended, without its arguments and result.
#[derive(Debug)]
#[non_exhaustive]
pub struct EndedCall<'a> {
    /// The name that the client gave, unless that may be no tool's.
    pub tool: Option<&'a str>,
    /// Why the bot got no result from the tool, if it got none.
    pub refusal: Option<RefusalCode>,
    /// Whether it was refused or failed.
    pub is_error: bool,
    /// How long it took.
    pub duration: Duration,
}

/// A call that is dropped counts as cancelled.
pub(super) struct Timed(Option<(Observer, String, Instant)>);

impl Timed {
    pub fn start(observer: Option<&Observer>, tool: &str) -> Self {
        Self(observer.map(|observer| (observer.clone(), tool.to_owned(), Instant::now())))
    }

    pub fn end(mut self, result: ToolResult) -> ToolResult {
        if self.0.is_some() {
            self.tell(result.refusal().map(|refusal| refusal.code), result.is_error);
        }
        result
    }

    fn tell(&mut self, refusal: Option<RefusalCode>, is_error: bool) {
        use RefusalCode::{Cancelled, Unavailable, UnknownTool};
        let Some((observer, tool, since)) = self.0.take() else { return };
        let tool = (!matches!(refusal, Some(UnknownTool | Unavailable | Cancelled))).then_some(tool.as_str());
        observer(EndedCall { tool, refusal, is_error, duration: since.elapsed() });
    }
}

impl Drop for Timed {
    fn drop(&mut self) {
        self.tell(Some(RefusalCode::Cancelled), true);
    }
}
