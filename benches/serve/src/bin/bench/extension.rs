//! What confinement costs: a call, a start, a large file, and a command on a computer.

use std::{
    io::{BufWriter, Read, Write},
    os::{fd::OwnedFd, unix::net::UnixStream},
    process::Command,
    sync::Arc,
    time::Instant,
};

use noodle::{Provider, ReadFile, WriteFile};
use noodle_broker::{Broker, Catalog, MemoryHost, Profile, Workspace};
use noodle_examples::Greeter;
use noodle_sandbox::{Extension, Relaunch};
use serde_json::{Value, json};

use crate::{
    Project, doors,
    processes::{descendants, field},
    timing::{race, row, target, time},
};

struct Copier;

#[derive(noodle::Args, serde::Deserialize)]
struct Copy {
    #[noodle(file = "read")]
    from: ReadFile,
    #[noodle(file = "write")]
    to: WriteFile,
}

#[noodle::provider]
impl Copier {
    #[tool]
    fn copy(&self, Copy { mut from, to }: Copy) -> noodle::Result<String> {
        let mut to = BufWriter::with_capacity(1 << 20, to);
        let size = std::io::copy(&mut from, &mut to)?;
        Ok(to.flush().map(|()| size.to_string())?)
    }
}

pub fn providers() -> [Arc<dyn Provider>; 2] {
    [Arc::new(Greeter), Arc::new(Copier)]
}

pub fn run() {
    let (project, bot, host) = (Project::new(None, ""), "coder".parse().unwrap(), MemoryHost::new());
    host.set(
        &bot,
        Profile::default().assign("room", ["lobby"]).workspace(Workspace::open(project.path()).unwrap()),
    );
    let broker = |wrap: fn(Arc<dyn Provider>) -> Arc<dyn Provider>| {
        let catalog = providers().into_iter().fold(Catalog::builder(), |all, own| all.shared(wrap(own)));
        Broker::new(host.clone(), catalog.build().unwrap())
    };
    let confine =
        |provider| Arc::new(Extension::new(provider, Relaunch::new(), |line| eprintln!("{line}"))) as _;
    let (built_in, confined) = (broker(|provider| provider), broker(confine));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    // In a task, as each of a server's calls is.
    let calls = |broker: &Broker, count: usize, tool: &'static str, arguments: Value| {
        let (broker, bot) = (broker.clone(), bot.clone());
        let all = async move {
            for _ in 0..count {
                let result = broker.call(&bot, tool, arguments.clone()).await;
                assert!(!result.is_error, "{result:?}");
            }
        };
        runtime.block_on(runtime.spawn(all)).unwrap();
    };
    let greet = |broker: &Broker, count| {
        calls(broker, count, "greeter/greet", json!({"room": "lobby", "name": "Ada"}))
    };

    let (mut socket, far) = UnixStream::pair().unwrap();
    let mut echo = Command::new("cat");
    let _echo = doors::Running(
        echo.stdin(OwnedFd::from(far.try_clone().unwrap())).stdout(OwnedFd::from(far)).spawn().unwrap(),
    );
    let mut round_trips =
        || (0..1000).for_each(|_| socket.write_all(&[0; 128]).and(socket.read_exact(&mut [0; 128])).unwrap());
    let times =
        race(31, 1, [&mut || greet(&built_in, 1000), &mut || greet(&confined, 1000), &mut round_trips]);
    let [inside, outside, bare] = times.map(|time| time / 1000.0);
    row(
        "what an extension adds to a warm call",
        outside - inside,
        ("a bare socket round trip", bare),
        Some(2.0),
    );

    let mut cold = Vec::from_iter((0..32).map(|_| broker(confine)));
    let [start] = race(31, 1, [&mut || greet(&cold.pop().unwrap(), 1)]);
    target("an extension's start and first call", &time(start), "20 ms", start < 0.02);

    let peaks = Vec::from_iter([16, 1024].map(|mebibytes| {
        let mut file = std::fs::File::create(project.path().join("large")).unwrap();
        (0..mebibytes).for_each(|_| file.write_all(&vec![7; 1 << 20]).unwrap());
        let started = Instant::now();
        calls(&confined, 1, "copier/copy", json!({"from": "large", "to": format!("copy-{mebibytes}")}));
        println!(
            "| copying {mebibytes} MiB through an extension's handles | {} | | |",
            time(started.elapsed().as_secs_f64())
        );
        let copier = descendants().into_iter().find(|own| own.command.contains(" copier ")).unwrap();
        (field(copier.id, "VmHWM:") + field(std::process::id(), "RssAnon:")) / 1024.0
    }));
    let measured = format!("{:.1} MiB, against {:.1} MiB for 16 MiB", peaks[1], peaks[0]);
    target(
        "memory of broker and extension after copying 1 GiB",
        &measured,
        "flat",
        peaks[1] < peaks[0] + 4.0,
    );
}

pub fn computer() {
    let project = Project::new(None, "assigned.computer = ['box']\n[resources.computer.box]");
    let mut door = doors::stdio(&project, "coder");
    let mut own = || {
        assert_eq!(
            door("computer/run", &json!({"computer": "box", "command": "true"}))["structuredContent"]["status"],
            0
        )
    };
    let mut bwrap = Command::new("bwrap");
    bwrap.args(["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/true"]);
    let [own, bare] = race(31, 20, [&mut own, &mut || assert!(bwrap.status().unwrap().success())]);
    row("`computer run` of `true`, warm, over stdio", own, ("a bare bubblewrap start", bare), Some(2.0));
}
