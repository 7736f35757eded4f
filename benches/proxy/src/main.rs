//! Times a direct call, Noodle and FastMCP's proxy, in turns, and prints a Markdown table.

#[allow(dead_code, reason = "the other benchmark uses the rest")]
#[path = "../../serve/src/bin/bench/client.rs"]
mod client;
mod http;
#[allow(dead_code, reason = "the other benchmark uses the rest")]
#[path = "../../serve/src/bin/bench/timing.rs"]
mod timing;

use std::{
    io::{BufRead, BufReader},
    net::TcpStream,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use client::Client;
use serde_json::{Value, json};
use timing::{race, time};

const LINES_IN_A_MIB: usize = (1 << 20) / 64;

fn main() {
    let fastmcp: Vec<String> = std::env::args().skip(1).collect();
    let mut listener = Command::new(program("bench-origin"));
    let mut listener = listener.arg("http").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let address = BufReader::new(listener.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    println!(
        "| server | what | direct | Noodle | FastMCP | ratio | target |\n| --- | --- | --- | --- | --- | --- | --- |"
    );
    let targets = [compare(None, &fastmcp), compare(Some(&address), &fastmcp)];
    println!("\n{}", targets.concat().join("\n"));
    listener.wait().unwrap();
}

/// A program that was built beside this one.
fn program(name: &str) -> PathBuf {
    std::env::current_exe().unwrap().with_file_name(name)
}

/// The server as it would really be used: with a mark, a secret, a pin and the record.
fn noodle(folder: &Path, address: Option<&str>, target: &str) -> Command {
    let reach = match address {
        Some(_) => format!("url = {target:?}\nheaders = {{ Authorization = 'Bearer ${{TOKEN}}' }}"),
        None => format!("command = [{target:?}]\nenv = {{ TOKEN = '${{TOKEN}}' }}"),
    };
    let configuration = format!(
        "[bots.coder]\ngrants = ['origin']\nassigned.team = ['red']\n[connections.origin]\n{reach}\nprefix = false
marks = [{{ tools = ['*'], resource = 'team', at = '/team' }}]"
    );
    std::fs::write(folder.join("noodle.toml"), configuration).unwrap();
    let [mut snapshot, serve] = ["snapshot", "serve"].map(|word| {
        let mut command = Command::new(program("noodle"));
        command.arg(word).arg("--config").arg(folder).env("TOKEN", "ghp_0123456789abcdefghij");
        command
    });
    assert!(snapshot.output().unwrap().status.success());
    serve
}

/// A client of the server itself.
enum Direct {
    Stdio(Client),
    Http(http::Stream),
}

impl Direct {
    fn caller(&mut self, tool: &str, arguments: &Value) -> Box<dyn FnMut() + '_> {
        let request = request(tool, arguments);
        match self {
            Self::Stdio(client) => Box::new(client.caller(tool, arguments, "done")),
            Self::Http(stream) => Box::new(move || {
                stream.write("POST /mcp HTTP/1.1", &request);
                assert!(stream.read().unwrap().contains("done"));
            }),
        }
    }
}

fn request(tool: &str, arguments: &Value) -> String {
    json!({"jsonrpc": "2.0", "id": 0, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}).to_string()
}

/// Prints its rows, and gives a line for each target.
fn compare(address: Option<&str>, fastmcp: &[String]) -> Vec<String> {
    let transport = if address.is_some() { "HTTP" } else { "stdio" };
    let origin = program("bench-origin").display().to_string();
    let target = address.map_or(origin.clone(), |address| format!("http://{address}/mcp"));
    let folder = tempfile::tempdir().unwrap();
    let mut own = noodle(folder.path(), address, &target);
    let mut peer = Command::new(&fastmcp[0]);
    peer.arg(&fastmcp[1]).arg(&target);
    let lines = std::cell::RefCell::new(Vec::new());
    let row = |what: &str, cells: [String; 3], ratio: f64, targets: &[(&str, bool)]| {
        for (goal, is_met) in targets {
            let (measured, verdict) = (
                format!("{}, 1/{:.1} of FastMCP's", cells[1], 1.0 / ratio),
                if *is_met { "met" } else { "missed" },
            );
            lines.borrow_mut().push(format!(
                "target: a connection by {transport}: {what} | {measured} | {goal} | {verdict}"
            ));
        }
        let verdict = |(target, is_met): &(&str, bool)| {
            format!("{target}: {}", if *is_met { "met" } else { "**missed**" })
        };
        let targets = targets.iter().map(verdict).collect::<Vec<_>>().join("; ");
        println!("| {transport} | {what} | {} | 1/{:.1} | {targets} |", cells.join(" | "), 1.0 / ratio);
    };

    let [started, peer_started] =
        race(5, 1, [&mut || drop(Client::start(&mut own)), &mut || drop(Client::start(&mut peer))]);
    row(
        "start, to the first tool list",
        [String::new(), time(started), time(peer_started)],
        started / peer_started,
        &[],
    );

    let mut direct = match address {
        Some(address) => Direct::Http(http::Stream::new(TcpStream::connect(address).unwrap())),
        None => Direct::Stdio(Client::start(&mut Command::new(origin))),
    };
    let mut proxies = [Client::start(&mut own), Client::start(&mut peer)];
    // The direct time, and what each proxy adds. `calls` is the size of the batches of each.
    let mut added =
        |proxies: &mut [Client; 2], tool: &str, lines: usize, rounds: usize, calls: [usize; 3]| {
            let arguments = json!({"team": "red", "lines": lines});
            let [mut own, mut peer] =
                proxies.each_mut().map(|client| client.caller(tool, &arguments, "done"));
            let mut direct = direct.caller(tool, &arguments);
            let batch = |step: &mut dyn FnMut(), calls| (0..calls).for_each(|_| step());
            let times = race(
                rounds,
                1,
                [&mut || batch(&mut direct, calls[0]), &mut || batch(&mut own, calls[1]), &mut || {
                    batch(&mut peer, calls[2])
                }],
            );
            let [direct, own, peer] = std::array::from_fn(|index| times[index] / calls[index] as f64);
            [direct, own - direct, peer - direct]
        };
    let added_row = |what: &str, [direct, own, peer]: [f64; 3], targets: &[(&str, bool)]| {
        if own <= 0.0 {
            return println!(
                "| {} | {what} | {} | lost in the noise | | | |",
                if address.is_some() { "HTTP" } else { "stdio" },
                time(direct)
            );
        }
        row(what, [time(direct), format!("+{}", time(own)), format!("+{}", time(peer))], own / peer, targets);
    };

    let small = [1000, 1000, 30];
    for (what, tool) in
        [("a small call that may change something", "write"), ("a small read-only call", "read")]
    {
        let times @ [_, own, peer] = added(&mut proxies, tool, 1, 31, small);
        added_row(what, times, &[("1/20", own <= peer / 20.0), ("100 µs", own <= 100e-6)]);
    }
    let memory_row = |what: &str, proxies: &[Client; 2], key: &str, has_target: bool| {
        let [own, peer] = proxies.each_ref().map(|client| client.mebibytes(key));
        let target = Vec::from_iter(has_target.then_some(("1/4", own < peer / 4.0)));
        row(what, [String::new(), format!("{own:.1} MiB"), format!("{peer:.1} MiB")], own / peer, &target);
    };
    memory_row("peak resident memory so far", &proxies, "VmHWM:", true);
    memory_row("of that, not mapped from files", &proxies, "RssAnon:", false);

    // A second Noodle, with no slow call, is timed in the same turns.
    let mut pair = [Client::start(&mut own), Client::start(&mut own)];
    for client in [&mut pair[0], &mut proxies[1]] {
        client.send(&(request("slow", &json!({"team": "red"})) + "\n"));
    }
    let [direct, beside, alone] = added(&mut pair, "read", 1, 31, [1000; 3]);
    let [.., peer] = added(&mut proxies, "read", 1, 31, small);
    let target = format!("1.25 × {} without it", time(alone));
    added_row(
        "the read-only call, while a slow one runs",
        [direct, beside, peer],
        &[(&target, beside <= 1.25 * alone)],
    );

    let one = added(&mut proxies, "read", LINES_IN_A_MIB, 15, [3; 3]);
    added_row("a 1 MiB result", one, &[]);
    let ten = added(&mut proxies, "read", 10 * LINES_IN_A_MIB, 9, [1; 3]);
    added_row("a 10 MiB result", ten, &[("15 × 1 MiB", ten[1] <= 15.0 * one[1])]);
    memory_row("peak resident memory after those", &proxies, "VmHWM:", false);
    lines.into_inner()
}
