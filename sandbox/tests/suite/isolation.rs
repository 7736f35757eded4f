//! What is out of reach besides files in the workspace.

use std::{
    fs,
    net::TcpListener,
    os::{
        linux::net::SocketAddrExt,
        unix::net::{SocketAddr, UnixListener},
    },
};

use crate::fixture::Fixture;

fn connect(family: &str, address: &str) -> String {
    format!("python3 -c 'import socket; socket.socket(socket.{family}).connect({address})'")
}

#[test]
fn the_home_folder_is_empty_and_thrown_away() {
    let at = Fixture::new();
    at.write("~/.ssh/id", "secret");
    assert_eq!(
        at.inside("ls -A ~ ~/code | tail -n +2 | grep -v : | xargs; touch ~/new $TMPDIR/new"),
        "code work"
    );
    at.refuses(&["cat ~/.ssh/id", "ls ~/new", "ls /tmp/new", "test -e /etc/shadow", "test -e /run/user"]);
    at.refuses(&["test -w /", "test -w /usr", "test -w /proc/sys/kernel/core_pattern"]);
}

#[test]
fn a_private_home_is_kept_with_its_seeds_and_cannot_redirect_a_mount() {
    let mut at = Fixture::new();
    let settings = at.write("~/.agent/settings", "theirs");
    at.sandbox.seeds.insert(settings, "seed".into());
    assert_eq!(at.inside("cat ~/.agent/settings; echo > ~/.agent/settings"), "seed");

    at.sandbox.home = Some(at.path("~/state/home"));
    at.write("~/elsewhere/marker", "");
    at.inside("echo more >> ~/.agent/settings; mv ~/code ~/old; ln -s ../../elsewhere ~/code");
    assert_eq!(at.inside("cat ~/.agent/settings; touch file"), "seedmore");
    assert_eq!(at.outside("ls ~/elsewhere; cat ~/.agent/settings; ls"), "marker\ntheirsfile");
}

#[test]
fn grants_are_as_wide_as_they_say() {
    let mut at = Fixture::new();
    at.sandbox.read = vec![at.link("~/notes", at.write("~/real/notes", "text"))];
    at.sandbox.write = vec![at.write("~/real/login", "")];
    at.write("~/real/other", "secret");
    at.inside("cat ~/notes > ~/real/login");
    assert_eq!(at.read("~/real/login"), "text");
    at.refuses(&["echo > ~/notes", "cat ~/real/other"]);

    at.sandbox.read = vec![at.path("~/typo")];
    let error = at.sandbox.command("true".as_ref(), &[]).unwrap_err().to_string();
    assert!(error.starts_with("cannot grant") && error.contains("typo"), "{error}");
}

#[test]
fn the_environment_is_only_what_was_given_and_is_on_no_command_line() {
    let mut at = Fixture::new();
    at.sandbox.env.insert("TOKEN".into(), "--secret value".into());
    let names = at.inside("env | cut -d= -f1 | grep -vx -e _ -e SHLVL | sort | xargs; echo $TOKEN");
    assert_eq!(names, "GIT_CONFIG_SYSTEM HOME PATH PWD TMPDIR TOKEN\n--secret value");
    at.refuses(&["cat /proc/[0-9]*/environ | grep -a CARGO"]);
    let shell = at.shell();
    for file in ["cmdline", "environ"] {
        assert!(
            !fs::read_to_string(format!("/proc/{}/{file}", shell.child.id())).unwrap().contains("secret")
        );
    }

    at.sandbox.env.insert("TOKEN".into(), "x\0--share-net".into());
    assert!(at.sandbox.command("true".as_ref(), &[]).unwrap_err().to_string().contains("zero byte"));
}

#[test]
fn there_are_no_capabilities_other_processes_or_inherited_descriptors() {
    let mut at = Fixture::new();
    at.protect(&[".mcp.json"]);
    at.sandbox.network = true;
    let _inheritable = rustix::io::dup(tempfile::tempfile().unwrap()).unwrap();
    assert_eq!(at.inside("ls /proc/$$/fd; true"), "0\n1\n2");
    assert_eq!(at.inside("echo /proc/[0-9]*"), "/proc/1 /proc/2");
    at.refuses(&[
        "grep -E '^Cap(Prm|Eff|Amb):.*[1-9a-f]' /proc/self/status",
        "ls -l /proc/1/fd | grep -e /tmp -e memfd",
    ]);
}

#[test]
fn the_network_is_off_unless_asked_for() {
    let mut at = Fixture::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = connect("AF_INET", &format!(r#"("localhost", {})"#, listener.local_addr().unwrap().port()));
    at.refuses(&[&connect]);
    at.sandbox.network = true;
    at.sandbox.env.insert("SSL_CERT_FILE".into(), at.write("~/ca.pem", "authority").into());
    assert_eq!(at.inside(&format!("{connect} && cat ~/ca.pem")), "authority");
    let setup = "cat /etc/resolv.conf /etc/ssl/certs/ca-certificates.crt | cksum";
    assert_eq!(at.inside(setup), at.outside(setup));
}

#[test]
fn a_granted_socket_works_and_an_abstract_one_does_not() {
    let mut at = Fixture::new();
    let (granted, other, name) =
        (at.path("~/granted"), at.path("~/other"), at.home.to_str().unwrap().to_owned());
    let _listeners = [
        UnixListener::bind(&granted).unwrap(),
        UnixListener::bind(&other).unwrap(),
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap(),
    ];
    let [to_granted, to_other] = [&granted, &other].map(|path| connect("AF_UNIX", &format!("{path:?}")));
    let to_abstract = connect("AF_UNIX", &format!(r#""\0{name}""#));
    at.outside(&to_abstract);
    at.sandbox.read = vec![granted];
    for network in [false, true] {
        at.sandbox.network = network;
        at.inside(&to_granted);
        at.refuses(&[&to_other, &to_abstract]);
    }
}

#[test]
fn a_veiled_folder_is_not_shown_with_the_system_but_can_be_granted() {
    let mut fixture = Fixture::new();
    let lists = |fixture: &Fixture| {
        let mut confined = fixture.sandbox.command("ls".as_ref(), &["/usr/include".into()]).unwrap();
        !confined.command.output().unwrap().stdout.is_empty()
    };
    assert!(lists(&fixture));
    fixture.sandbox.veil = vec!["/usr/include".into()];
    assert!(!lists(&fixture));
    fixture.sandbox.read = vec!["/usr/include".into()];
    assert!(lists(&fixture));
}
