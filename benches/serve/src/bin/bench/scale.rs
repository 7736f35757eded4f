//! The usual numbers of bots, tools, rules and files, and ten times as many of all four.

use serde_json::{Value, json};

use crate::{
    Project,
    doors::{self, text},
    processes::field,
    timing::{race, time},
};

/// Answers the handshake and the list from a file, and any call with `ok`.
const SERVER: &str = r#"
import json, sys
tools = json.load(open(sys.argv[1]))
for line in sys.stdin:
    message = json.loads(line)
    hello = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}
    results = {"initialize": hello, "tools/list": {"tools": tools}, "tools/call": {"content": [{"type": "text", "text": "ok"}]}}
    answer = {"result": results[message["method"]]} if message["method"] in results else {"error": {"code": -32601, "message": "no"}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
"#;

fn project(times: usize) -> Project {
    let (bots, tools, rules, files) = (10 * times, 100 * times, 20 * times, 5000 * times);
    let project = Project::new(None, "");
    let properties =
        json!({"repo": {"type": "string"}, "branch": {"type": "string"}, "limit": {"type": "integer"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["repo", "branch"]});
    let tool = |n| json!({"name": format!("tool_{n}"), "description": "Does it.", "inputSchema": schema, "annotations": {"readOnlyHint": true}});
    project.write(".noodle/tools.json", Value::from_iter((0..tools).map(tool)).to_string());
    project.write(".noodle/server.py", SERVER);
    let mut text =
        "[connections.s]\ncommand = ['/usr/bin/python3', './server.py', './tools.json']\nsandbox = false
        [[connections.s.marks]]\ntools = ['*']\nresource = 'repo'\nat = '/repo'\n"
            .to_owned();
    text.extend(
        (0..bots)
            .map(|n| format!("[bots.b{n}]\nworkspace = '..'\ngrants = ['s']\nassigned.repo = ['r{n}']\n")),
    );
    text.extend((0..rules).map(|n| {
        format!("[[rules]]\nname = 'r{n}'\ntools = ['s/tool_{n}*']\ndeny = 'args.branch == \"b{n}\"'\n")
    }));
    project.write(".noodle/noodle.toml", text);
    (0..files).for_each(|n| project.write(&format!("tree/{}/{n}.txt", n / 100), format!("needle {n}\n")));
    project
}

fn measure(times: usize) -> Vec<(&'static str, f64)> {
    let (project, mut figures) = (project(times), Vec::new());
    let (server, address) = doors::listen(&project);
    let mut doors =
        Vec::from_iter((0..10 * times).map(|n| doors::http(&project, &address, &format!("b{n}"))));
    let call = |door: &mut doors::Door, n: usize| {
        assert_eq!(text(&door("s/tool_1", &json!({"repo": format!("r{n}"), "branch": "main"}))), "ok");
    };
    let everyone =
        |doors: &mut [doors::Door]| doors.iter_mut().enumerate().for_each(|(n, door)| call(door, n));
    everyone(&mut doors);
    figures.push(("a call over HTTP", race(11, 200, [&mut || call(&mut doors[0], 0)])[0]));
    let mut edits = 0;
    let mut edit = || {
        edits += 1;
        project.noodle(&["assign", "b0", "repo", &format!("new-{edits}")]);
        everyone(&mut doors);
    };
    figures.push(("`noodle assign`, and then a call by every bot", race(3, 1, [&mut edit])[0]));
    let mut grep = || {
        assert!(
            text(&doors[0]("files/grep", &json!({"path": "tree", "pattern": "needle 4999$"})))
                .contains("4999")
        )
    };
    figures.push(("`files grep`", race(5, 1, [&mut grep])[0]));
    figures.push(("memory", field(server.0.id(), "RssAnon:") / 1024.0));
    for (name, words) in [
        ("`noodle snapshot`", &["snapshot"][..]),
        ("`noodle check`", &["check"]),
        (
            "`noodle explain`",
            &["explain", "--bot", "b0", "s", "tool_1", "--input", r#"{"repo": "r0", "branch": "main"}"#],
        ),
        ("`noodle run -- true`", &["run", "--bot", "b0", "--", "true"]),
    ] {
        figures.push((name, race(1, 1, [&mut || drop(project.noodle(words))])[0]));
    }
    figures
}

pub fn run() {
    println!(
        "\n| what | 10 bots, 100 tools, 20 rules, 5,000 files | ten times each | ratio |\n| --- | ---: | ---: | ---: |"
    );
    for ((name, usual), (_, large)) in measure(1).into_iter().zip(measure(10)) {
        let show = |figure| if name == "memory" { format!("{figure:.0} MiB") } else { time(figure) };
        println!("| {name} | {} | {} | {:.1} |", show(usual), show(large), large / usual);
    }
}
