//! `Confined::run`: status, signals and the terminal. It takes over its process, so each test starts itself
//! again as that process.

use std::{
    env,
    fs::{self, File},
    io::{Read, Write},
    process::{Child, Command, Stdio},
    thread,
};

use noodle_sandbox::{Reserved, Sandbox, Workspace};
use rustix::{
    process::{Pid, Signal, kill_process},
    pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt},
    termios::{Winsize, tcsetwinsize},
};

use crate::fixture::{Fixture, eventually};

const ROLE: &str = "NOODLE_SANDBOX_TEST_RUNS";

/// In the process that a test started, runs `agent.py` and exits. In the test, gives the words that start it.
fn supervisor() -> String {
    if env::var_os(ROLE).is_some() {
        let root = env::current_dir().unwrap();
        let reserved = vec![Reserved { path: root.join(".claude/settings.json"), is_folder: false }];
        let workspace = Some(Workspace { root, writable: true, reserved, ..Workspace::default() });
        let sandbox = Sandbox { workspace, terminal: true, ..Sandbox::default() };
        let confined = sandbox.command("python3".as_ref(), &["agent.py".into()]).unwrap();
        std::process::exit(confined.run().unwrap().into());
    }
    let (program, test) = (env::current_exe().unwrap(), thread::current().name().unwrap().to_owned());
    format!("env {ROLE}=1 '{}' --exact {test} --nocapture", program.display())
}

fn start(at: &Fixture, supervisor: &str, agent: &str) -> Child {
    at.write("agent.py", &format!("import os, signal, sys, time\n{agent}"));
    let mut command = Command::new("sh");
    command.args(["-c", &format!("exec setsid {supervisor}")]).current_dir(&at.root);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap()
}

#[test]
fn the_exit_status_is_passed_on() {
    let (supervisor, at) = (supervisor(), Fixture::new());
    for (agent, status) in [("pass", 0), ("sys.exit(7)", 7), ("os.kill(os.getpid(), 9)", 137)] {
        assert_eq!(start(&at, &supervisor, agent).wait().unwrap().code(), Some(status));
    }
}

#[test]
fn a_signal_sent_to_us_reaches_the_program() {
    let supervisor = supervisor();
    for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
        let at = Fixture::new();
        let agent = "for s in (1, 2, 15): signal.signal(s, lambda s, _: os._exit(s))\nopen('ready', 'w')\nwhile True: time.sleep(0.01)";
        let mut child = start(&at, &supervisor, agent);
        eventually(|| at.path("ready").exists());
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(signal.as_raw()));
    }
}

#[test]
fn all_dies_with_us_and_the_next_run_clears_up() {
    let (supervisor, mut at) = (supervisor(), Fixture::new());
    let mut child = start(&at, &supervisor, "os.fork() or os.setsid()\nopen('ready', 'w')\ntime.sleep(600)");
    eventually(|| at.path("ready").exists());
    child.kill().unwrap();
    // The output ends only when every process that has it is gone.
    child.wait_with_output().unwrap();
    assert!(at.path(".claude/settings.json").exists());
    at.protect(&[".claude/settings.json"]);
    at.inside("true");
    assert_eq!(at.outside("ls -A"), "agent.py\nready");
}

const INTERACTIVE: &str = "
import fcntl, os, signal, termios
def note(text): os.write(os.open('log', os.O_WRONLY | os.O_APPEND), (text + ' ').encode())
assert signal.getsignal(signal.SIGQUIT) == signal.SIG_DFL
try: fcntl.ioctl(0, termios.TIOCSTI, b'x')
except PermissionError: note('no-typing')
awaited = {signal.SIGINT, signal.SIGWINCH, signal.SIGCONT, signal.SIGUSR1}
signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
note('ready')
note(open('/dev/tty').readline().strip())
while True:
    got = signal.sigwait(awaited)
    note(got.name)
    if got == signal.SIGWINCH and os.get_terminal_size().columns == 99: os.kill(os.getpid(), signal.SIGSTOP)
    if got == signal.SIGWINCH and os.get_terminal_size().columns == 1: os._exit(5)
";

#[test]
fn the_terminal_works_as_it_does_outside() {
    let (supervisor, at) = (supervisor(), Fixture::new());
    at.write("agent.py", INTERACTIVE);
    at.write("log", "");
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let mut keyboard = File::from(openpt(flags).unwrap());
    unlockpt(&keyboard).unwrap();
    let side = || ioctl_tiocgptpeer(&keyboard, flags).unwrap();
    // A shell with job control, which notes each time that it gets the terminal back.
    let again = r#"printf "shell-$? " >> log; fg"#;
    let script = format!("set -m; {supervisor}; {again}; {again}");
    let mut shell = Command::new("setsid");
    shell.args(["--ctty", "bash", "-c", &script]).current_dir(&at.root);
    let mut shell = shell.stdin(side()).stdout(side()).stderr(side()).spawn().unwrap();
    let mut screen = keyboard.try_clone().unwrap();
    thread::spawn(move || screen.read_to_end(&mut Vec::new()));

    let mut expected = String::new();
    let mut expect = |more: &str| {
        expected += more;
        eventually(|| fs::read_to_string(at.path("log")).unwrap().len() >= expected.len());
        assert_eq!(at.read("log"), expected);
    };
    expect("no-typing ready ");
    for (keys, effect) in [("hello\n", "hello "), ("\x03", "SIGINT "), ("\x1a", "shell-148 SIGCONT ")] {
        keyboard.write_all(keys.as_bytes()).unwrap();
        expect(effect);
    }
    for (columns, effect) in [(99, "SIGWINCH shell-148 SIGCONT "), (1, "SIGWINCH ")] {
        tcsetwinsize(&keyboard, Winsize { ws_row: 9, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        expect(effect);
    }
    assert_eq!(shell.wait().unwrap().code(), Some(5));
}
