//! Sets up `tests/servers/stand_in.py` for a project, and reads what reached it.

use std::{
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use crate::{
    harness::{Background, Project, repository},
    raw_client::{RawClient, text},
};

/// Not the one on `PATH`, which may be a version manager's shim.
const PYTHON: &str = "/usr/bin/python3";

pub struct StandIn {
    pub command: Vec<String>,
    pub folder: PathBuf,
}

impl StandIn {
    /// With the tools that have a behaviour, and `echo`.
    pub fn new(project: &Project, name: &str) -> Self {
        let names = ["about", "announce", "ask", "die", "echo", "fail", "reply", "spawn", "wait"];
        Self::listing(project, name, &names.map(|name| tool(name, json!({}))))
    }

    pub fn listing(project: &Project, name: &str, tools: &[Value]) -> Self {
        let folder = project.path(&format!("../{name}"));
        std::fs::create_dir_all(&folder).unwrap();
        let folder = folder.canonicalize().unwrap();
        let command = vec![
            PYTHON.to_owned(),
            repository("tests/servers/stand_in.py").display().to_string(),
            format!("--tools={}/tools.json", folder.display()),
            format!("--journal={}/journal", folder.display()),
        ];
        let server = Self { command, folder };
        server.list(tools);
        server
    }

    pub fn with(mut self, option: &str) -> Self {
        self.command.push(option.to_owned());
        self
    }

    pub fn list(&self, tools: &[Value]) {
        std::fs::write(self.folder.join("draft"), json!({"tools": tools}).to_string()).unwrap();
        std::fs::rename(self.folder.join("draft"), self.folder.join("tools.json")).unwrap();
    }

    /// The start of its table.
    pub fn table(&self) -> String {
        let name = self.folder.file_name().unwrap().display();
        format!("[connections.{name}]\ncommand = {}\n", json!(self.command))
    }

    /// What it needs to run in a sandbox.
    pub fn sandbox(&self) -> String {
        format!("sandbox = {{ write = [{}] }}\n", json!(self.folder))
    }

    /// Starts it on HTTP, and gives its port. Port 0 is any.
    pub fn listen(&self, port: u16) -> (Background, u16) {
        let mut command = Command::new(PYTHON);
        command
            .args(&self.command[1..])
            .arg(format!("--port={port}"))
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut process = Background(command.spawn().unwrap());
        let port = BufReader::new(process.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        (process, port.parse().unwrap())
    }

    /// The messages with this method that it has had.
    pub fn received(&self, method: &str) -> Vec<Value> {
        let journal = std::fs::read_to_string(self.folder.join("journal")).unwrap_or_default();
        let whole = journal.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|own| own["method"] == method)
            .collect()
    }
}

/// A read-only tool. One with no properties takes any.
pub fn tool(name: &str, properties: Value) -> Value {
    let is_open = properties == json!({});
    let schema = json!({"type": "object", "properties": properties, "additionalProperties": is_open});
    json!({"name": name, "description": "A tool.", "inputSchema": schema, "annotations": {"readOnlyHint": true}})
}

/// A read-only tool with these optional text parameters.
pub fn tool_of(name: &str, parameters: &[&str]) -> Value {
    tool(name, parameters.iter().map(|name| (*name, json!({"type": "string"}))).collect())
}

/// A project whose bot has the connection `s`, with these terms.
pub fn project_with(make: impl FnOnce(&Project) -> StandIn, terms: &str) -> (Project, StandIn) {
    let project = Project::new();
    let server = make(&project);
    let bot = r#"grants = ["s"]
assigned = { repo = ["acme/api"], site = ["example.com"], team = ["red", "7"] }"#;
    project.configure(&format!("{bot}\n{}{terms}", server.table()));
    (project, server)
}

pub fn saved_tools(path: &Path) -> Vec<Value> {
    let mut list: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    serde_json::from_value(list["tools"].take()).unwrap()
}

/// The JSON in a result's text.
#[track_caller]
pub fn data(result: &Value) -> Value {
    assert_ne!(result["isError"], true, "{result}");
    serde_json::from_str(text(result)).unwrap_or_else(|_| panic!("{result}"))
}

/// The tools of one connection, without its prefix.
pub fn tools_of(client: &mut RawClient, connection: &str) -> Vec<String> {
    let prefix = format!("{connection}__");
    client.tools().iter().filter_map(|name| Some(name.strip_prefix(&prefix)?.to_owned())).collect()
}
