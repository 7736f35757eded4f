//! A client that costs next to nothing: it writes a prepared line and reads one back.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};

pub struct Client {
    child: Child,
    output: BufReader<ChildStdout>,
    answer: String,
    id: u64,
}

impl Client {
    /// Starts a server, shakes hands and lists its tools.
    pub fn start(command: &mut Command) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let output = BufReader::with_capacity(1 << 16, child.stdout.take().unwrap());
        let mut client = Self { child, output, answer: String::new(), id: 0 };
        let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}});
        client.request("initialize", &hello.to_string());
        client.send("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n");
        assert!(client.request("tools/list", "{}").contains("inputSchema"));
        client
    }

    /// One call, again and again. Its answer must hold `expected`.
    pub fn caller<'a>(
        &'a mut self,
        tool: &str,
        arguments: &Value,
        expected: &'a str,
    ) -> impl FnMut() + use<'a> {
        let params = json!({"name": tool, "arguments": arguments}).to_string();
        move || {
            let answer = self.request("tools/call", &params);
            assert!(answer.contains(expected), "{answer}");
        }
    }

    /// The text of one call's result.
    pub fn text(&mut self, tool: &str, arguments: &Value) -> String {
        self.result(tool, arguments)["content"][0]["text"].as_str().unwrap().to_owned()
    }

    pub fn result(&mut self, tool: &str, arguments: &Value) -> Value {
        let answer = self.request("tools/call", &json!({"name": tool, "arguments": arguments}).to_string());
        serde_json::from_str::<Value>(answer).unwrap()["result"].take()
    }

    /// The server's peak resident memory, in MiB.
    pub fn memory(&self) -> f64 {
        self.mebibytes("VmHWM:")
    }

    /// A size from the server's `/proc/PID/status`.
    pub fn mebibytes(&self, key: &str) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
    }

    fn request(&mut self, method: &str, params: &str) -> &str {
        self.id += 1;
        self.send(&format!(
            "{{\"jsonrpc\":\"2.0\",\"id\":{},\"method\":\"{method}\",\"params\":{params}}}\n",
            self.id
        ));
        loop {
            self.answer.clear();
            self.output.read_line(&mut self.answer).unwrap();
            if !self.answer.starts_with(r#"{"jsonrpc":"2.0","method":"notifications/"#) {
                return &self.answer;
            }
        }
    }

    pub fn send(&mut self, line: &str) {
        self.child.stdin.as_mut().unwrap().write_all(line.as_bytes()).unwrap();
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
