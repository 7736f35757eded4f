//! A running `noodle serve --http`, and a client that sends exactly the requests that a test wants.

use std::{
    io::{BufRead, BufReader, Read},
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering},
};

use serde_json::{Value, json};
use ureq::http::{HeaderMap, Request};

use crate::{
    harness::{Background, NOODLE, PATIENCE, Project, wait_for},
    raw_client::CURRENT,
};

pub struct Served {
    pub process: Background,
    /// Without a path.
    pub url: String,
    log: PathBuf,
}

pub struct Client {
    url: String,
    pub headers: Vec<(&'static str, String)>,
    revision: &'static str,
    next_id: AtomicU64,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    body: BufReader<ureq::BodyReader<'static>>,
}

impl Served {
    pub fn new(project: &Project) -> Self {
        Self::at(project, "0")
    }

    pub fn at(project: &Project, address: &str) -> Self {
        let (file, log) = tempfile::NamedTempFile::new_in(project.path("..")).unwrap().keep().unwrap();
        let process = Background(
            project.command(NOODLE).args(["serve", "--http", address]).stderr(file).spawn().unwrap(),
        );
        let mut served = Self { process, url: String::new(), log };
        let listening = wait_for("the server", || {
            assert!(served.process.0.try_wait().unwrap().is_none(), "{}", served.log_text());
            served.events("listening").pop()
        });
        served.url = listening["mcp"].as_str().unwrap().replace("/mcp", "");
        served
    }

    pub fn address(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    pub fn log_text(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    /// Each line of the log must be JSON.
    pub fn events(&self, event: &str) -> Vec<Value> {
        let text = self.log_text();
        let lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        lines
            .map(|line| serde_json::from_str::<Value>(line).expect(line))
            .filter(|line| line["event"] == event)
            .collect()
    }

    pub fn get(&self, path: &str, headers: &[(&str, &str)]) -> Reply {
        send("GET", &format!("{}{path}", self.url), headers, "")
    }

    /// A client that takes questions, with its session open if its revision has those.
    pub fn client(&self, token: &str, revision: &'static str) -> Client {
        let headers =
            vec![("authorization", format!("Bearer {token}")), ("mcp-protocol-version", revision.into())];
        let mut client =
            Client { url: format!("{}/mcp", self.url), headers, revision, next_id: AtomicU64::new(1) };
        if revision != CURRENT {
            let hello = json!({"protocolVersion": revision, "capabilities": {"elicitation": {"form": {}}}, "clientInfo": {"name": "test", "version": "1"}});
            let mut reply = client.start("initialize", hello);
            assert_eq!(reply.response()["result"]["protocolVersion"], revision);
            client.headers.push(("mcp-session-id", reply.header("mcp-session-id").into()));
            assert_eq!(
                client.post(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).status,
                202
            );
        }
        client
    }
}

/// `words` follow `noodle token`.
pub fn token(project: &Project, words: &str) -> String {
    project.run(&format!("token {words}")).ok().trim().to_owned()
}

pub fn send(method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> Reply {
    let settings = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
    let agent = settings.timeout_global(Some(PATIENCE)).build().new_agent();
    let request =
        headers.iter().fold(Request::builder().method(method).uri(url), |request, (name, value)| {
            request.header(*name, *value)
        });
    let response = if body.is_empty() {
        agent.run(request.body(()).unwrap())
    } else {
        agent.run(request.body(body).unwrap())
    };
    let (head, body) = response.unwrap().into_parts();
    Reply { status: head.status.as_u16(), headers: head.headers, body: BufReader::new(body.into_reader()) }
}

impl Client {
    pub fn send(&self, method: &str, more: &[(&str, &str)], body: &str) -> Reply {
        let usual = [("accept", "application/json, text/event-stream"), ("content-type", "application/json")];
        let own = self.headers.iter().map(|(name, value)| (*name, value.as_str())).chain(usual);
        let own = own.filter(|(name, _)| more.iter().all(|(other, _)| other != name));
        send(method, &self.url, &own.chain(more.iter().copied()).collect::<Vec<_>>(), body)
    }

    pub fn post(&self, message: &Value) -> Reply {
        self.post_with(&[], message)
    }

    pub fn post_with(&self, more: &[(&str, &str)], message: &Value) -> Reply {
        let name = message["params"]["name"].as_str().or(message["params"]["uri"].as_str());
        let routing = [("mcp-method", message["method"].as_str()), ("mcp-name", name)];
        let routing = routing.into_iter().filter_map(|(name, value)| Some((name, value?)));
        self.send("POST", &routing.chain(more.iter().copied()).collect::<Vec<_>>(), &message.to_string())
    }

    /// A request that asks for progress under the token `progress`.
    pub fn message(&self, method: &str, mut params: Value) -> Value {
        params["_meta"]["progressToken"] = "progress".into();
        if self.revision == CURRENT {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = CURRENT.into();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
                json!({"elicitation": {"form": {}}});
        }
        json!({"jsonrpc": "2.0", "id": self.next_id.fetch_add(1, Ordering::Relaxed), "method": method, "params": params})
    }

    pub fn start(&self, method: &str, params: Value) -> Reply {
        self.post(&self.message(method, params))
    }

    pub fn start_call(&self, tool: &str, arguments: Value) -> Reply {
        self.start("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    #[track_caller]
    pub fn request(&self, method: &str, params: Value) -> Value {
        self.start(method, params).response()
    }

    /// A call's result.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        let mut response = self.start_call(tool, arguments).response();
        assert!(response.get("error").is_none(), "{response}");
        response["result"].take()
    }

    /// The stream on which changes are announced. In the older revision, that is of whatever the session follows.
    pub fn listen(&self, wanted: Value) -> Reply {
        if self.revision != CURRENT {
            return self.send("GET", &[], "");
        }
        let mut reply = self.start("subscriptions/listen", json!({ "notifications": wanted }));
        assert_eq!(reply.next().unwrap()["method"], "notifications/subscriptions/acknowledged");
        reply
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn text(&mut self) -> String {
        let mut text = String::new();
        self.body.read_to_string(&mut text).unwrap();
        text
    }

    /// The next message, or `None` when the stream has ended.
    pub fn next(&mut self) -> Option<Value> {
        (&mut self.body)
            .lines()
            .find_map(|line| serde_json::from_str(line.unwrap().trim_start_matches("data:")).ok())
    }

    #[track_caller]
    pub fn response(&mut self) -> Value {
        std::iter::from_fn(|| self.next())
            .find(|message| message.get("method").is_none())
            .expect("the stream ended with no response")
    }
}
