//! The transport toward a server's process.

use std::{collections::HashSet, io, sync::Arc};

use rmcp::{
    ErrorData, RoleClient,
    model::{
        ClientJsonRpcMessage, ClientNotification, ClientRequest, CustomResult, RequestId,
        ServerJsonRpcMessage, ServerResult,
    },
    transport::Transport,
};
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};

use super::{
    MAX_MESSAGE_BYTES,
    lines::{Line, Reader, Writer},
    salvage::Salvage,
};

pub(crate) struct ClientWire<R, W> {
    reader: Reader<R>,
    writer: Arc<Writer<W>>,
    /// The calls and lists that await an answer. Their results are passed on as plain JSON.
    plain: HashSet<RequestId>,
}

/// A response whose result is left as JSON.
#[derive(Deserialize)]
pub(crate) struct Plain {
    id: RequestId,
    result: Value,
}

impl Plain {
    pub fn into_message(self) -> ServerJsonRpcMessage {
        ServerJsonRpcMessage::response(ServerResult::CustomResult(CustomResult(self.result)), self.id)
    }
}

impl<R: AsyncRead + Unpin, W: AsyncWrite + Unpin + Send + 'static> ClientWire<R, W> {
    pub fn new(input: R, output: W) -> Self {
        Self { reader: Reader::new(input), writer: Writer::new(output), plain: HashSet::new() }
    }
}

impl<R: AsyncRead + Unpin + Send, W: AsyncWrite + Unpin + Send + 'static> Transport<RoleClient>
    for ClientWire<R, W>
{
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        match &message {
            ClientJsonRpcMessage::Request(sent) => {
                if matches!(
                    sent.request,
                    ClientRequest::CallToolRequest(_)
                        | ClientRequest::ListToolsRequest(_)
                        | ClientRequest::ReadResourceRequest(_)
                        | ClientRequest::GetPromptRequest(_)
                ) {
                    self.plain.insert(sent.id.clone());
                }
            }
            ClientJsonRpcMessage::Notification(sent) => {
                if let ClientNotification::CancelledNotification(cancelled) = &sent.notification {
                    cancelled.params.request_id.as_ref().map(|id| self.plain.remove(id));
                }
            }
            _ => {}
        }
        self.writer.send(&message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let (line, problem) = match self.reader.next().await? {
                Line::Whole(line) => {
                    if let Ok(response) = serde_json::from_slice::<Plain>(line)
                        && self.plain.remove(&response.id)
                    {
                        return Some(response.into_message());
                    }
                    match serde_json::from_slice(line) {
                        Ok(ServerJsonRpcMessage::Error(failed)) => {
                            failed.id.as_ref().map(|id| self.plain.remove(id));
                            return Some(ServerJsonRpcMessage::Error(failed));
                        }
                        Ok(message) => return Some(message),
                        Err(_) => {
                            (line, "its answer is malformed, or nested more than 127 levels deep".to_owned())
                        }
                    }
                }
                Line::Overlong(ends) => (ends, format!("its answer is over {} MiB", MAX_MESSAGE_BYTES >> 20)),
            };
            // A spoilt answer fails its call. Anything else is a banner or a log line.
            if let Salvage { id: Some(id), method: None, .. } = Salvage::from(line)
                && self.plain.remove(&id)
            {
                return Some(ServerJsonRpcMessage::error(ErrorData::internal_error(problem, None), Some(id)));
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.writer.close().await;
        Ok(())
    }
}
