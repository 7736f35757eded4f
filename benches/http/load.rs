//! Clients that cost next to nothing, each with a connection and, in the older revision, a session of its own.

use std::{
    net::TcpStream,
    sync::Barrier,
    time::{Duration, Instant},
};

use serde_json::json;

use crate::http::Stream;

pub const LEGACY: &str = "2025-11-25";
pub const CURRENT: &str = "2026-07-28";

/// Where a client goes, and as whom.
pub struct Door {
    pub address: String,
    pub token: String,
}

pub struct Client {
    stream: Stream,
    head: String,
    meta: String,
    id: u64,
}

/// What came of a stretch of load.
#[derive(Default)]
pub struct Tally {
    /// The seconds that each call took, in order of size.
    pub times: Vec<f64>,
    pub errors: usize,
    pub seconds: f64,
}

impl Client {
    pub fn new(door: &Door, revision: &str) -> Self {
        let socket = TcpStream::connect(&door.address).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        let head = format!(
            "POST /mcp HTTP/1.1\r\nhost: {}\r\nauthorization: Bearer {}\r\naccept: application/json, text/event-stream\r\nmcp-protocol-version: {revision}",
            door.address, door.token
        );
        let mut client = Self { stream: Stream::new(socket), head, meta: String::new(), id: 0 };
        if revision == CURRENT {
            let meta = json!({"io.modelcontextprotocol/protocolVersion": revision, "io.modelcontextprotocol/clientCapabilities": {}});
            client.meta = format!(r#","_meta":{meta}"#);
            return client;
        }
        let hello = json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}});
        client.stream.write(
            &client.head,
            &json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}).to_string(),
        );
        client.stream.read().unwrap();
        client
            .head
            .extend(client.stream.header("mcp-session-id").map(|id| format!("\r\nmcp-session-id: {id}")));
        client.stream.write(&client.head, r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        client.stream.read().unwrap();
        client
    }

    pub fn start(&mut self, tool: &str, lines: usize) {
        self.id += 1;
        let params =
            format!(r#"{{"name":"{tool}","arguments":{{"team":"red","lines":{lines}}}{}}}"#, self.meta);
        let body = format!(r#"{{"jsonrpc":"2.0","id":{},"method":"tools/call","params":{params}}}"#, self.id);
        self.stream.write(&format!("{}\r\nmcp-method: tools/call\r\nmcp-name: {tool}", self.head), &body);
    }

    /// Whether the server's own result came back.
    pub fn call(&mut self, tool: &str, lines: usize) -> bool {
        self.start(tool, lines);
        self.stream.read().is_some_and(|answer| answer.contains("\\ndone"))
    }
}

impl Tally {
    /// Has so many new clients call as fast as they are answered. They have all connected before the clock starts.
    pub fn of(door: &Door, revision: &str, clients: usize, tool: &str, length: Duration) -> Self {
        let ready = Barrier::new(clients);
        let work = || {
            let (mut client, mut own) = (Client::new(door, revision), Self::default());
            ready.wait();
            let start = Instant::now();
            while start.elapsed() < length && own.errors == 0 {
                let sent = Instant::now();
                own.errors += usize::from(!client.call(tool, 1));
                own.times.push(sent.elapsed().as_secs_f64());
            }
            (own, start, Instant::now())
        };
        let all: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..clients).map(|_| scope.spawn(work)).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        let (start, end) =
            (all.iter().map(|own| own.1).min().unwrap(), all.iter().map(|own| own.2).max().unwrap());
        let mut times: Vec<_> = all.iter().flat_map(|(own, ..)| own.times.iter().copied()).collect();
        times.sort_by(f64::total_cmp);
        Self {
            times,
            errors: all.iter().map(|(own, ..)| own.errors).sum(),
            seconds: (end - start).as_secs_f64(),
        }
    }

    pub fn rate(&self) -> f64 {
        (self.times.len() - self.errors) as f64 / self.seconds
    }

    pub fn percentile(&self, part: usize) -> f64 {
        self.times[self.times.len() * part / 100]
    }
}
