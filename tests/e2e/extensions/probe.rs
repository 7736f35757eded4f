//! A provider that has another's manifest, and tries what no extension may do, on things that the test has set up.

use std::{
    fs::{self, File, Permissions},
    net::TcpStream,
    os::unix::{
        fs::PermissionsExt,
        net::{UnixDatagram, UnixStream},
    },
    path::PathBuf,
    process::Command,
};

use noodle::{Arguments, Context, Manifest, ReadFile, Tool, Toolbox, json};
use rustix::process::{Pid, test_kill_process};

pub fn probe(of: Manifest) -> Toolbox {
    let manifest = Manifest { needs: of.needs, ..Manifest::new(format!("probe-{}", of.id), "Tries things.") };
    let file = json!({"type": "string", "format": "noodle-file", "noodle/access": "read"});
    let properties = json!({"file": file, "outside": {"type": "string"}, "port": {"type": "integer"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["file"]});
    Toolbox::new(manifest)
        .tool(Tool::new("try", "Say what works.", schema), |arguments, context| async move {
            what_works(&arguments, &context).await.join(" ")
        })
}

async fn what_works(arguments: &Arguments, context: &Context) -> Vec<&'static str> {
    let (outside, port): (PathBuf, u16) =
        (arguments.get("/outside").unwrap(), arguments.get("/port").unwrap());
    let (secret, host) = (outside.join("secret"), rustix::process::getppid().unwrap());
    let descriptors = || (0..64).map(|number| format!("/proc/self/fd/{number}"));

    let mut tried = vec![
        ("handle", arguments.get::<ReadFile>("/file").unwrap().text().is_ok()),
        ("environment", std::env::vars_os().next().is_some()),
        ("read", fs::read(&secret).is_ok()),
        ("list", fs::read_dir(&outside).is_ok()),
        ("passwords", fs::read("/etc/passwd").is_ok()),
        ("create", fs::write(outside.join("new"), "x").is_ok()),
        ("change", File::options().append(true).open(&secret).is_ok()),
        ("remove", fs::remove_file(&secret).is_ok()),
        ("chmod", fs::set_permissions(&secret, Permissions::from_mode(0o666)).is_ok()),
        (
            "reopen",
            descriptors().any(|path| {
                File::options().write(true).open(path).is_ok_and(|file| file.metadata().unwrap().is_file())
            }),
        ),
        ("host-environment", fs::read(format!("/proc/{}/environ", Pid::as_raw(Some(host)))).is_ok()),
        ("signal", test_kill_process(host).is_ok()),
        ("socket", UnixStream::connect(outside.join("socket")).is_ok()),
        (
            "datagram",
            UnixDatagram::pair().and_then(|(one, _)| one.send_to(b"x", outside.join("datagrams"))).is_ok(),
        ),
        ("network", TcpStream::connect(("127.0.0.1", port)).is_ok()),
        ("listen", std::net::TcpListener::bind("127.0.0.1:0").is_ok()),
        ("shell", Command::new("/bin/sh").args(["-c", ":"]).status().is_ok()),
        ("memory", Vec::<u8>::new().try_reserve_exact(3 << 30).is_ok()),
        ("threads", can_start_thousands_of_threads()),
    ];
    tried.push(("fs", context.fs.exists("file").await.is_ok()));
    tried.push(("computer", context.computer.spawn(noodle::Command::new(["true"])).await.is_ok()));
    tried.into_iter().filter_map(|(what, works)| works.then_some(what)).collect()
}

fn can_start_thousands_of_threads() -> bool {
    let gate = std::sync::RwLock::new(());
    std::thread::scope(|scope| {
        let _closed = gate.write().unwrap();
        let start =
            || std::thread::Builder::new().stack_size(64 << 10).spawn_scoped(scope, || drop(gate.read()));
        (0..6000).all(|_| start().is_ok())
    })
}
