//! An MCP client that sends exactly the bytes that a test wants, in either protocol revision.

use std::{
    collections::VecDeque,
    io::{BufRead, BufReader, Write},
    process::{ChildStdin, Command, Stdio},
    sync::mpsc,
};

use serde_json::{Value, json};

use crate::harness::{Background, NOODLE, PATIENCE, Project};

pub const LEGACY: &str = "2025-11-25";
pub const CURRENT: &str = "2026-07-28";

pub struct RawClient {
    pub process: Background,
    input: Option<ChildStdin>,
    messages: mpsc::Receiver<Value>,
    /// What came while the test waited for something else.
    pub unread: VecDeque<Value>,
    /// What every request carries, from 2026-07-28.
    meta: Value,
    next_id: u64,
}

impl RawClient {
    /// `noodle serve --bot coder`, in the older revision.
    pub fn new(project: &Project) -> Self {
        Self::speaking(project, LEGACY, json!({}))
    }

    pub fn speaking(project: &Project, revision: &str, capabilities: Value) -> Self {
        Self::of(project.command(NOODLE).args(["serve", "--bot", "coder"]), revision, capabilities)
    }

    /// Starts any server, and gets it ready to announce changed tools.
    pub fn of(command: &mut Command, revision: &str, capabilities: Value) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output, (sender, messages)) =
            (child.stdin.take(), child.stdout.take().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            BufReader::new(output)
                .lines()
                .map_while(Result::ok)
                .map_while(|line| serde_json::from_str(&line).ok())
                .try_for_each(|message| sender.send(message).ok())
        });
        let mut client = Self {
            process: Background(child),
            input,
            messages,
            unread: VecDeque::new(),
            meta: json!({}),
            next_id: 0,
        };
        let info = json!({"name": "test", "version": "1"});
        if revision == CURRENT {
            client.meta = json!({
                "io.modelcontextprotocol/protocolVersion": revision,
                "io.modelcontextprotocol/clientInfo": info,
                "io.modelcontextprotocol/clientCapabilities": capabilities,
            });
            let versions =
                client.request("server/discover", json!({}))["result"]["supportedVersions"].clone();
            assert!(versions.as_array().unwrap().contains(&revision.into()));
            client.start("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}));
            client.notification("notifications/subscriptions/acknowledged");
        } else {
            let answer = client.request(
                "initialize",
                json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": info}),
            );
            assert_eq!(answer["result"]["protocolVersion"], revision);
            client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        }
        client
    }

    pub fn send(&mut self, message: Value) {
        self.send_line(message.to_string());
    }

    pub fn send_line(&mut self, line: impl AsRef<[u8]>) {
        self.input.as_mut().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    /// Sends a request, and gives its id.
    pub fn start(&mut self, method: &str, mut params: Value) -> u64 {
        for (key, value) in self.meta.as_object().unwrap() {
            params["_meta"][key] = value.clone();
        }
        self.next_id += 1;
        self.send(json!({"jsonrpc": "2.0", "id": self.next_id, "method": method, "params": params}));
        self.next_id
    }

    /// Starts a call that asks for progress under the token `progress-ID`.
    pub fn start_call(&mut self, tool: &str, arguments: Value) -> u64 {
        let token = format!("progress-{}", self.next_id + 1);
        self.start(
            "tools/call",
            json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": token}}),
        )
    }

    /// The first message that fits, or `None` if the server ends first.
    #[track_caller]
    pub fn try_next(&mut self, fits: impl Fn(&Value) -> bool) -> Option<Value> {
        if let Some(index) = self.unread.iter().position(&fits) {
            return self.unread.remove(index);
        }
        loop {
            match self.messages.recv_timeout(PATIENCE) {
                Ok(message) if fits(&message) => return Some(message),
                Ok(message) => self.unread.push_back(message),
                Err(mpsc::RecvTimeoutError::Disconnected) => return None,
                Err(mpsc::RecvTimeoutError::Timeout) => {
                    panic!("no such message came, only {:#?}", self.unread)
                }
            }
        }
    }

    #[track_caller]
    pub fn next(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        self.try_next(fits).expect("the server has ended")
    }

    /// The whole response to a request.
    #[track_caller]
    pub fn response(&mut self, id: u64) -> Value {
        self.next(|message| message["id"] == id && message.get("method").is_none())
    }

    /// The next notification, or request from the server, with this method.
    #[track_caller]
    pub fn notification(&mut self, method: &str) -> Value {
        self.next(|message| message["method"] == method)
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.start(method, params);
        self.response(id)
    }

    /// A call's result.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let response = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        assert!(response.get("error").is_none(), "{response}");
        response["result"].clone()
    }

    /// The names of the tools.
    #[track_caller]
    pub fn tools(&mut self) -> Vec<String> {
        let response = self.request("tools/list", json!({}));
        response["result"]["tools"]
            .as_array()
            .unwrap_or_else(|| panic!("{response}"))
            .iter()
            .map(|tool| tool["name"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Goes away, as a client does when it exits.
    pub fn hang_up(&mut self) {
        self.input = None;
    }
}

/// The first text of a result.
pub fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_default()
}

/// The code of a result's refusal, or `""`.
pub fn refusal(result: &Value) -> &str {
    result["_meta"]["noodle/refusal"]["code"].as_str().unwrap_or_default()
}
