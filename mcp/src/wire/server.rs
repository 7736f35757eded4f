//! The transport toward a bot's client.

use std::{io, sync::Arc};

use noodle_schemas::{Object, Refusal, RefusalCode, ToolResult};
use rmcp::{
    ErrorData, RoleServer,
    model::{
        CallToolRequest, CallToolRequestMethod, CallToolRequestParams, ClientJsonRpcMessage, ClientRequest,
        ConstString, GetExtensions, InputResponses, JsonRpcVersion2_0, RequestId, RequestMetaObject,
        ServerJsonRpcMessage,
    },
    transport::Transport,
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::Semaphore,
};
use tokio_util::sync::CancellationToken;

use super::{
    MAX_MESSAGE_BYTES,
    lines::{Line, Reader, Writer},
    salvage::Salvage,
};

/// Past either, nothing more is read for the time being, so a client cannot fill the memory.
const MAX_RUNNING: usize = 2048;
const MAX_UNSENT_BYTES: usize = 64 << 20;

pub(crate) struct ServerWire<R, W> {
    reader: Reader<R>,
    writer: Arc<Writer<W>>,
    owes_answer: bool,
    places: Arc<Semaphore>,
    input_ended: CancellationToken,
}

#[derive(Deserialize)]
struct CallMessage {
    #[serde(rename = "method")]
    _method: CallToolRequestMethod,
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    id: RequestId,
    params: CallParams,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallParams {
    name: String,
    arguments: Option<Object>,
    #[serde(rename = "_meta")]
    meta: Option<RequestMetaObject>,
    input_responses: Option<InputResponses>,
    request_state: Option<String>,
}

impl<R: AsyncRead + Unpin, W: AsyncWrite + Unpin + Send + 'static> ServerWire<R, W> {
    pub fn new(input: R, output: W, input_ended: CancellationToken) -> Self {
        let places = Arc::new(Semaphore::new(MAX_RUNNING));
        Self {
            reader: Reader::new(input),
            writer: Writer::new(output),
            owes_answer: false,
            places,
            input_ended,
        }
    }
}

impl<R: AsyncRead + Unpin + Send, W: AsyncWrite + Unpin + Send + 'static> Transport<RoleServer>
    for ServerWire<R, W>
{
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.writer.send(&message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let place = self.places.clone().acquire_owned().await.ok()?;
        loop {
            if self.owes_answer || self.writer.unsent() > MAX_UNSENT_BYTES {
                self.writer.flush().await.ok()?;
                self.owes_answer = false;
            }
            let answer = match self.reader.next().await {
                Some(Line::Whole([])) => None,
                Some(Line::Whole(line)) => match parse(line) {
                    Ok(mut message) => {
                        // It goes into the request's context, and so is free when the handler ends.
                        if let ClientJsonRpcMessage::Request(sent) = &mut message {
                            sent.request.extensions_mut().insert(Arc::new(place));
                        }
                        return Some(message);
                    }
                    Err(answer) => answer,
                },
                Some(Line::Overlong(ends)) => Some(too_large(Salvage::from(ends))),
                None => {
                    self.input_ended.cancel();
                    return None;
                }
            };
            self.owes_answer = answer.map(|answer| self.writer.send(&answer)).is_some();
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.writer.close().await;
        Ok(())
    }
}

/// The message, or what to answer if anything.
pub(crate) fn parse(line: &[u8]) -> Result<ClientJsonRpcMessage, Option<Value>> {
    // serde would take the items of a list for a message's members.
    if line.trim_ascii_start().starts_with(b"[") {
        let error = ErrorData::invalid_request("A message is one object: send each by itself.", None);
        return Err(Some(json!({"jsonrpc": "2.0", "id": null, "error": error})));
    }
    let not_a_call = match serde_json::from_slice::<CallMessage>(line) {
        Ok(CallMessage { id, params, .. }) => {
            let mut request = CallToolRequest::new(CallToolRequestParams::new(params.name));
            request.params.arguments = params.arguments;
            request.params.input_responses = params.input_responses;
            request.params.request_state = params.request_state;
            params.meta.map(|meta| request.extensions.insert(meta));
            return Ok(ClientJsonRpcMessage::request(ClientRequest::CallToolRequest(request), id));
        }
        Err(error) => error,
    };
    let found = Salvage::from(line);
    let error = match (found.is_call(), found.is_object) {
        (true, true) if not_a_call.to_string().starts_with("recursion limit") => {
            return Err(Some(too_large(found)));
        }
        (true, true) => ErrorData::invalid_params(
            format!("A call has a `name` and an object of `arguments`: {}.", brief(&not_a_call)),
            None,
        ),
        _ => match serde_json::from_slice(line) {
            Ok(message) => return Ok(message),
            Err(error) if error.is_data() => {
                ErrorData::invalid_request(format!("Not an MCP message: {}.", brief(&error)), None)
            }
            Err(error) => ErrorData::parse_error(
                format!("Not JSON: {error}. Send one message on each line, or in each POST."),
                None,
            ),
        },
    };
    // Only a request is answered. Two peers that answered each other's errors would never stop.
    Err((found.is_request() || !found.is_object)
        .then(|| json!({"jsonrpc": "2.0", "id": found.id, "error": error})))
}

fn too_large(found: Salvage) -> Value {
    let message = format!(
        "The message is too large or too deep. Arguments may have 16 MiB and 64 levels, and a whole message {} MiB.",
        MAX_MESSAGE_BYTES >> 20
    );
    if !found.is_call() || found.id.is_none() {
        return json!({"jsonrpc": "2.0", "id": found.id, "error": ErrorData::invalid_request(message, None)});
    }
    let mut result = crate::server::to_mcp(ToolResult::from(Refusal::new(RefusalCode::TooLarge, message)));
    result.result_type = Some(rmcp::model::ResultType::COMPLETE);
    json!({"jsonrpc": "2.0", "id": found.id, "result": result})
}

/// serde quotes the value at fault, however long.
fn brief(error: &serde_json::Error) -> String {
    error.to_string().chars().take(200).collect()
}

impl Salvage {
    fn is_request(&self) -> bool {
        self.method.is_some() && self.id.is_some()
    }

    fn is_call(&self) -> bool {
        self.method.as_deref() == Some(CallToolRequestMethod::VALUE)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use rmcp::model::ServerResult;

    use super::*;

    fn pings(count: usize) -> io::Cursor<String> {
        io::Cursor::new("{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"ping\"}\n".repeat(count))
    }

    #[test]
    fn past_the_most_requests_the_next_waits_for_one_to_end() {
        let mut wire = ServerWire::new(pings(MAX_RUNNING + 1), Vec::new(), CancellationToken::new());
        let mut running: Vec<_> = std::iter::from_fn(|| wire.receive().now_or_never()?).collect();
        assert_eq!(running.len(), MAX_RUNNING);
        running.pop();
        assert!(wire.receive().now_or_never().flatten().is_some());
    }

    #[test]
    fn a_client_that_does_not_read_is_not_read_either() {
        let (output, _unread) = tokio::io::duplex(1024);
        let mut wire = ServerWire::new(pings(2), output, CancellationToken::new());
        let answer = ServerJsonRpcMessage::response(ServerResult::empty(()), RequestId::Number(1));
        assert!(wire.send(answer).now_or_never().is_some());
        assert!(wire.receive().now_or_never().is_some());
        let long = ErrorData::internal_error("a".repeat(MAX_UNSENT_BYTES), None);
        drop(wire.send(ServerJsonRpcMessage::error(long, Some(RequestId::Number(1)))));
        assert!(wire.receive().now_or_never().is_none());
    }
}
