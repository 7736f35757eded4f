//! Loads the server itself, Noodle and FastMCP's proxy over HTTP, in turns. Both proxies reach the server by stdio.

#[path = "../proxy/src/http.rs"]
mod http;
mod load;
#[allow(dead_code, reason = "another benchmark uses the rest")]
#[path = "../serve/src/bin/bench/timing.rs"]
mod timing;

use std::{
    io::{BufRead, BufReader},
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::Duration,
};

use load::{CURRENT, Client, Door, LEGACY, Tally};
use timing::{race, target, time};

const CLIENTS: usize = 32;
const CROWD: usize = 500;
const ROUNDS: usize = 5;
const STRETCH: Duration = Duration::from_millis(700);

struct Process(Child);

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let mut origin = Command::new(program("bench-origin"));
    let mut origin =
        Process(origin.arg("http").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let address = BufReader::new(origin.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let direct = Door { address, token: String::new() };
    let (own, [door, _]) = noodle(folder.path());
    let words: Vec<_> = std::env::args().skip(1).collect();
    let (peer, address) = listening(Command::new(&words[0]).arg(&words[1]).arg(program("bench-origin")));
    let doors = [&direct, &door, &Door { address, token: String::new() }];

    println!("| what | direct | Noodle | FastMCP |\n| --- | --- | --- | --- |");
    let row = |what: &str, cells: [String; 3]| println!("| {what} | {} |", cells.join(" | "));
    for (revision, tool) in [(LEGACY, "read"), (LEGACY, "write"), (CURRENT, "read"), (CURRENT, "write")] {
        let rates = in_turns(|index| {
            let tally = Tally::of(doors[index], revision, CLIENTS, tool, STRETCH);
            assert_eq!(tally.errors, 0, "contender {index} failed a call");
            tally.rate()
        });
        let what = format!(
            "{CLIENTS} clients' {} calls a second, {revision}",
            if tool == "read" { "read-only" } else { "changing" }
        );
        row(&what, rates.map(|rate| format!("{rate:.0}")));
        let ratio = rates[1] / rates[2];
        target(
            &format!("HTTP: {what}, beside FastMCP"),
            &format!("{ratio:.1}x"),
            "10x or more",
            ratio >= 10.0,
        );
    }
    let anonymous = |index: usize| format!("{:.1} MiB", [&own, &peer][index].mebibytes("RssAnon:"));
    let memory = |when: &str| {
        let [own, peer] = [&own, &peer].map(|process| process.mebibytes("VmHWM:"));
        let what = format!("peak resident memory after {when}");
        row(&what, [String::new(), format!("{own:.1} MiB"), format!("{peer:.1} MiB")]);
        row("of what is resident now, not mapped from files", [String::new(), anonymous(0), anonymous(1)]);
        target(
            &format!("HTTP: {what}, beside FastMCP"),
            &format!("1/{:.1}", peer / own),
            "under 1/4",
            own < peer / 4.0,
        );
    };
    memory(&format!("{CLIENTS} clients"));
    let crowds = [LEGACY, CURRENT]
        .map(|revision| (revision, doors.map(|door| Tally::of(door, revision, CROWD, "read", 4 * STRETCH))));
    memory(&format!("{CROWD} clients"));
    for (revision, tallies) in crowds {
        let errors = tallies[1].errors;
        target(
            &format!("HTTP: {CROWD} clients at once, {revision}"),
            &format!("{errors} errors in {} calls", tallies[1].times.len()),
            "no errors",
            errors == 0,
        );
        let cell = |own: Tally| {
            format!("{:.0} a second, p99 {}, {} errors", own.rate(), time(own.percentile(99)), own.errors)
        };
        row(&format!("{CROWD} clients, {revision}"), tallies.map(cell));
    }
    for (what, lines, rounds, batch) in [
        ("one client's small call", 1, 15, 50),
        ("a 1 MiB result", 1 << 14, 9, 3),
        ("a 10 MiB result", 10 << 14, 5, 1),
    ] {
        let [mut first, mut second, mut third] = doors.map(|door| {
            let mut client = Client::new(door, CURRENT);
            move || assert!(client.call("read", lines))
        });
        row(what, race(rounds, batch, [&mut first, &mut second, &mut third]).map(time));
    }

    let [beside, alone] = beside_a_slow_server();
    println!(
        "\nA call takes {} while {CROWD} others wait for another bot's server, and {} in a Noodle with none.\n",
        time(beside),
        time(alone)
    );
    target(
        &format!("HTTP: a call's time beside {CROWD} that wait for a slow server"),
        &format!("{:.2}x", beside / alone),
        "1.25x or less",
        beside <= 1.25 * alone,
    );
}

fn beside_a_slow_server() -> [f64; 2] {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let gateways = folders.each_ref().map(|folder| noodle(folder.path()));
    let mut stuck: Vec<_> = (0..CROWD).map(|_| Client::new(&gateways[0].1[1], CURRENT)).collect();
    stuck.iter_mut().for_each(|client| client.start("slow", 1));
    let [mut beside, mut alone] = gateways.each_ref().map(|(_, [door, _])| {
        let mut client = Client::new(door, CURRENT);
        move || assert!(client.call("read", 1))
    });
    race(31, 200, [&mut beside, &mut alone])
}

/// Each contender's median. The first round only warms up.
fn in_turns(measure: impl Fn(usize) -> f64) -> [f64; 3] {
    let rounds: Vec<[f64; 3]> = (0..=ROUNDS).map(|_| std::array::from_fn(&measure)).collect();
    std::array::from_fn(|index| {
        let mut own: Vec<_> = rounds[1..].iter().map(|round| round[index]).collect();
        own.sort_by(f64::total_cmp);
        own[ROUNDS / 2]
    })
}

/// As it would really be used: with tokens, a mark, a secret, a pin, the record and the log. Only its rate is lifted.
fn noodle(folder: &Path) -> (Process, [Door; 2]) {
    let bot = "{ grants = ['origin'], assigned.team = ['red'] }";
    let configuration = format!(
        "bots = {{ coder = {bot}, other = {bot} }}\nhttp.limits.rate = 1_000_000
[connections.origin]\ncommand = [{:?}]\nenv = {{ TOKEN = '${{TOKEN}}' }}\nprefix = false
marks = [{{ tools = ['*'], resource = 'team', at = '/team' }}]",
        program("bench-origin")
    );
    std::fs::write(folder.join("noodle.toml"), configuration).unwrap();
    let command = |words: &[&str]| {
        let mut command = Command::new(program("noodle"));
        command.arg("--config").arg(folder).args(words).env("TOKEN", "ghp_0123456789abcdefghij");
        command
    };
    assert!(command(&["snapshot"]).output().unwrap().status.success());
    let (process, address) =
        listening(command(&["serve", "--http"]).stderr(std::fs::File::create(folder.join("log")).unwrap()));
    let token =
        |bot| String::from_utf8(command(&["token", bot]).output().unwrap().stdout).unwrap().trim().to_owned();
    (process, ["coder", "other"].map(|bot| Door { address: address.clone(), token: token(bot) }))
}

/// Starts a server whose last argument is its port.
fn listening(command: &mut Command) -> (Process, String) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut process = Process(command.arg(address.port().to_string()).stdin(Stdio::null()).spawn().unwrap());
    while TcpStream::connect(address).is_err() {
        assert!(process.0.try_wait().unwrap().is_none(), "{command:?} has ended");
        std::thread::sleep(Duration::from_millis(20));
    }
    (process, address.to_string())
}

/// A program that was built beside this one.
fn program(name: &str) -> PathBuf {
    std::env::current_exe().unwrap().with_file_name(name)
}

impl Process {
    fn mebibytes(&self, key: &str) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.0.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
