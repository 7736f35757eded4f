//! The parts of Chromium's events that are used.
//!
//! The library's event types refuse the enum values of a newer Chromium, and a lost event would stall a call.

use noodle::Value;
use serde::Deserialize;

/// Whose event it is.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Source {
    pub session_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub(crate) enum Event {
    #[serde(rename = "Target.attachedToTarget")]
    Attached { session_id: String, target_info: Target },
    #[serde(rename = "Target.detachedFromTarget")]
    Detached { session_id: String },
    #[serde(rename = "Inspector.targetCrashed")]
    Crashed {},
    #[serde(rename = "Browser.downloadWillBegin")]
    DownloadBegan { frame_id: String, guid: String, suggested_filename: String },
    #[serde(rename = "Browser.downloadProgress")]
    DownloadProgress { guid: String, total_bytes: f64, received_bytes: f64, state: String },
    #[serde(rename = "Fetch.requestPaused")]
    Intercepted { request_id: String, request: Request, resource_type: String },
    #[serde(rename = "Page.frameAttached")]
    FrameAttached { frame_id: String },
    #[serde(rename = "Page.frameDetached")]
    FrameDetached { frame_id: String, reason: String },
    #[serde(rename = "Page.frameRequestedNavigation")]
    NavigationRequested { disposition: String },
    #[serde(rename = "Page.frameStartedLoading", alias = "Page.frameStartedNavigating")]
    LoadingStarted { frame_id: String },
    #[serde(rename = "Page.frameNavigated")]
    Navigated { frame: Frame },
    #[serde(rename = "Page.navigatedWithinDocument")]
    Moved { frame_id: String },
    #[serde(rename = "Page.domContentEventFired")]
    Parsed {},
    #[serde(rename = "Page.frameStoppedLoading")]
    LoadingStopped { frame_id: String },
    #[serde(rename = "Page.windowOpen")]
    WindowOpened {},
    #[serde(rename = "Page.javascriptDialogOpening")]
    DialogOpened { r#type: String, message: String },
    #[serde(rename = "Page.javascriptDialogClosed")]
    DialogClosed {},
    #[serde(rename = "Page.fileChooserOpened")]
    ChooserOpened { backend_node_id: i64, mode: String },
    #[serde(rename = "Network.requestWillBeSent")]
    Requested { request_id: String, r#type: Option<String>, request: Request, initiator: Place },
    #[serde(rename = "Network.responseReceived")]
    Responded { request_id: String, r#type: String, frame_id: Option<String>, response: Status },
    #[serde(rename = "Network.loadingFinished")]
    Finished { request_id: String },
    #[serde(rename = "Network.loadingFailed")]
    Failed { request_id: String, r#type: String, error_text: String },
    #[serde(rename = "Runtime.consoleAPICalled")]
    Console { r#type: String, args: Vec<Object>, stack_trace: Option<Stack> },
    #[serde(rename = "Runtime.exceptionThrown")]
    Thrown { exception_details: Exception },
    #[serde(rename = "Log.entryAdded")]
    Logged { entry: Message },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Target {
    pub target_id: String,
    pub r#type: String,
    pub opener_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Frame {
    pub id: String,
    pub url: String,
    pub unreachable_url: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Request {
    pub url: String,
    pub method: String,
}

#[derive(Deserialize)]
pub(crate) struct Status {
    pub status: u16,
}

/// Where in a file something happened. Lines count from 0.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Place {
    pub url: Option<String>,
    pub line_number: Option<f64>,
    #[serde(alias = "stackTrace")]
    pub stack: Option<Stack>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Stack {
    pub call_frames: Vec<Place>,
}

#[derive(Deserialize)]
pub(crate) struct Exception {
    pub text: String,
    pub exception: Option<Object>,
    #[serde(flatten)]
    pub place: Place,
}

/// What Chromium itself has to say about a page.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Message {
    pub level: String,
    pub source: String,
    pub text: String,
    #[serde(flatten)]
    pub place: Place,
}

/// A value in a page.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Object {
    r#type: String,
    subtype: Option<String>,
    pub value: Option<Value>,
    description: Option<String>,
    pub object_id: Option<String>,
    preview: Option<Preview>,
}

#[derive(Deserialize)]
struct Preview {
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    #[serde(default)]
    value: String,
}

impl Object {
    /// As a console shows it.
    pub fn text(&self) -> String {
        let list = |preview: &Preview, item: fn(&Property) -> String| {
            preview.properties.iter().map(item).collect::<Vec<_>>().join(", ")
        };
        match (&self.value, &self.preview, self.subtype.as_deref()) {
            (Some(Value::String(text)), ..) => text.clone(),
            (Some(value), ..) => value.to_string(),
            (_, Some(preview), Some("array")) => format!("[{}]", list(preview, |item| item.value.clone())),
            (_, Some(preview), None) => {
                format!("{{{}}}", list(preview, |item| format!("{}: {}", item.name, item.value)))
            }
            _ => self.description.as_ref().or(self.subtype.as_ref()).unwrap_or(&self.r#type).clone(),
        }
    }
}

impl Exception {
    /// Its message, without the stack.
    pub fn message(&self) -> String {
        let text = self.exception.as_ref().map_or_else(|| self.text.clone(), Object::text);
        text.split("\n    at ").next().unwrap_or_default().to_owned()
    }
}
