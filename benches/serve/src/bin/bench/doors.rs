//! The four ways to make a call, behind one function.

use std::{
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    time::Duration,
};

use serde_json::{Value, json};

use crate::{Project, client::Client, program};

/// From a tool, as `provider/tool`, and its arguments to its result.
pub type Door = Box<dyn FnMut(&str, &Value) -> Value + Send>;

/// Ended with SIGTERM, so that it tidies up.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = rustix::process::kill_process(
            rustix::process::Pid::from_child(&self.0),
            rustix::process::Signal::TERM,
        );
        let _ = self.0.wait();
    }
}

pub fn library(project: &Project, bot: &str) -> Door {
    let (runtime, bot) =
        (tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(), bot.parse().unwrap());
    let noodle = runtime.block_on(async { noodle_cli::Noodle::new().start(project.path()).unwrap() });
    Box::new(move |tool, arguments| {
        json!(runtime.block_on(noodle.broker().call(&bot, tool, arguments.clone())))
    })
}

pub fn stdio(project: &Project, bot: &str) -> Door {
    let mut client = Client::start(&mut project.command("noodle", &["serve", "--bot", bot]));
    Box::new(move |tool, arguments| client.result(&tool.replace('/', "__"), arguments))
}

/// Starts `noodle serve --http`, and gives its address.
pub fn listen(project: &Project) -> (Running, String) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let server =
        project.command("noodle", &["serve", "--http", &address]).stderr(Stdio::null()).spawn().unwrap();
    while TcpStream::connect(&address).is_err() {
        std::thread::sleep(Duration::from_millis(1));
    }
    (Running(server), address)
}

pub fn http(project: &Project, address: &str, bot: &str) -> Door {
    let (url, token) =
        (format!("http://{address}/mcp"), format!("Bearer {}", project.noodle(&["token", bot]).trim()));
    let agent = ureq::Agent::config_builder()
        .proxy(None)
        .timeout_global(Some(Duration::from_secs(150)))
        .build()
        .new_agent();
    let (mut session, mut id) = (None::<ureq::http::HeaderValue>, 0);
    let mut post = move |method: &str, params: Value| {
        id += 1;
        let mut message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        if !method.starts_with("notifications/") {
            message["id"] = id.into();
        }
        let mut request = agent.post(&url).header("Authorization", &token).content_type("application/json");
        if let Some(session) = &session {
            request = request.header("Mcp-Session-Id", session).header("Mcp-Protocol-Version", "2025-11-25");
        }
        let mut response = request
            .header("Accept", "application/json, text/event-stream")
            .send(message.to_string())
            .unwrap();
        session = response.headers().get("Mcp-Session-Id").cloned().or(session.take());
        let body = response.body_mut().read_to_string().unwrap();
        let last = body
            .lines()
            .rev()
            .map(|line| line.trim_start_matches("data: "))
            .find(|line| line.starts_with('{'));
        last.map_or(Value::Null, |line| serde_json::from_str::<Value>(line).unwrap()["result"].take())
    };
    post(
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}),
    );
    post("notifications/initialized", json!({}));
    Box::new(move |tool, arguments| {
        post("tools/call", json!({"name": tool.replace('/', "__"), "arguments": arguments}))
    })
}

/// Through [`relay`], under `noodle run`.
pub fn messenger(project: &Project, bot: &str) -> Door {
    let mut agent = project.command("noodle", &["run", "--bot", bot, "--"]);
    agent
        .arg(program("bench"))
        .arg("relay")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut agent = Running(agent.spawn().unwrap());
    let mut answers = BufReader::new(agent.0.stdout.take().unwrap()).lines();
    Box::new(move |tool, arguments| {
        let agent = &mut agent;
        agent.0.stdin.as_mut().unwrap().write_all(format!("{tool} {arguments}\n").as_bytes()).unwrap();
        serde_json::from_str(&answers.next().unwrap().unwrap()).unwrap()
    })
}

/// Runs `messenger` for each line of its input.
pub fn relay() {
    for line in std::io::stdin().lines().map(Result::unwrap) {
        let (tool, arguments) = line.split_once(' ').unwrap();
        let mut messenger = Command::new("messenger");
        let ran = messenger
            .arg("tool")
            .args(tool.split('/'))
            .args(["--json", "--input", arguments])
            .output()
            .unwrap();
        let said = json!({"isError": true, "content": [{"text": String::from_utf8_lossy(&ran.stderr)}]});
        let printed = String::from_utf8(ran.stdout).unwrap();
        println!("{}", if printed.is_empty() { said.to_string() } else { printed.trim_end().into() });
    }
}

pub fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no result: {result}"))
}
