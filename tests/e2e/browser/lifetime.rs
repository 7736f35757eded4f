//! Crashes, hangs, lost assignments, and brokers that share a browser.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{Bot, setting};
use crate::{
    harness::wait_for,
    http::client::{Served, token},
    raw_client::{LEGACY, text},
};

impl Bot {
    /// The processes of Chromium below its broker, outermost first, each with its command line.
    fn chromium(&self) -> Vec<(Pid, String)> {
        let (mut found, mut queue) = (Vec::new(), vec![self.client.process.0.id().to_string()]);
        while let Some(id) = queue.pop() {
            for thread in std::fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten() {
                let children = std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
                queue.extend(children.split_whitespace().map(str::to_owned));
            }
            let read = |name| std::fs::read_to_string(format!("/proc/{id}/{name}")).unwrap_or_default();
            if read("comm").starts_with("chromium") {
                found.push((Pid::from_raw(id.parse().unwrap()).unwrap(), read("cmdline")));
            }
        }
        found
    }
}

fn have_ended(processes: &[(Pid, String)]) -> Option<()> {
    let line = |id: &Pid| std::fs::read(format!("/proc/{}/cmdline", id.as_raw_nonzero())).unwrap_or_default();
    processes.iter().all(|(id, _)| line(id).is_empty()).then_some(())
}

#[test]
fn after_a_crash_or_a_hang_the_error_is_clear_and_the_next_call_works() {
    let Some((site, project)) = setting() else { return };
    let mut bot = Bot::new(&project, "coder");
    bot.visit(site.url("/next"));
    bot.fails("eval", json!({"script": "for (;;);", "seconds": 0.3}), "was stopped");
    assert_eq!(bot.eval("document.title"), "\"Next\"");

    for (id, _) in bot.chromium().iter().filter(|(_, line)| line.contains("--type=renderer")) {
        kill_process(*id, Signal::KILL).unwrap();
    }
    bot.fails("inspect", json!({}), "page has crashed");
    bot.says("reload", json!({}), "Next");
    assert!(bot.inspect().contains("The next page"));

    for (signal, words) in [(Signal::KILL, "Chromium"), (Signal::STOP, "stopped answering")] {
        let processes = bot.chromium();
        kill_process(processes[0].0, signal).unwrap();
        bot.fails("eval", json!({"script": "1", "seconds": 0.5}), words);
        wait_for("the old Chromium to end", || have_ended(&processes));
        assert!(bot.visit(site.url("/next")).contains("The next page"));
    }

    let processes = bot.chromium();
    assert!(processes[0].1.contains("--remote-debugging-pipe") && !processes[0].1.contains("debugging-port"));
    assert_eq!(
        processes[0].1.contains("--no-sandbox"),
        bot.ok("status", json!({})).contains("sandbox unavailable")
    );
    bot.client.process.signal(Signal::KILL);
    wait_for("Chromium to end with its broker", || have_ended(&processes));
}

#[test]
fn brokers_take_turns_with_a_profile_whose_logins_last_and_stay_its_own() {
    let Some((site, project)) = setting() else { return };
    project.configure(&format!(
        "[bots.other]\nassigned = {{ browser = ['work', 'spare'] }}\n{}",
        site.browser("spare")
    ));
    let (mut first, mut second) = (Bot::new(&project, "coder"), Bot::new(&project, "other"));
    let (home, spare) = (json!({"url": site.url("/")}), json!({"url": site.url("/"), "browser": "spare"}));
    first.log_in(&site);
    second.says("open", spare, "Sign in");
    second.fails("open", home.clone(), "Another Noodle process has it open");
    first.ok("close", json!({}));
    second.says("open", home.clone(), "Home");

    let processes = second.chromium();
    project.run("unassign other browser work").ok();
    project.run("unassign other browser spare").ok();
    wait_for("the lost browsers to end", || have_ended(&processes));
    first.says("open", home, "Home");

    first.eval("localStorage.kept = 'to the last'");
    let processes = first.chromium();
    first.client.hang_up();
    assert_eq!((first.client.process.status(), have_ended(&processes)), (Some(0), Some(())));
    let mut again = Bot::new(&project, "coder");
    again.visit(site.url("/"));
    assert_eq!(again.eval("localStorage.kept"), "\"to the last\"");
}

#[test]
fn bots_that_share_a_browser_have_their_own_tabs_which_end_with_the_assignment() {
    let Some((site, project)) = setting() else { return };
    project.configure("[bots.other]\nworkspace = '..'\nassigned = { browser = ['work'] }");
    let served = Served::new(&project);
    let clients = ["coder", "other"].map(|bot| served.client(&token(&project, bot), LEGACY));
    let call = |bot: usize, tool: &str, mut arguments: Value| {
        arguments["browser"] = "work".into();
        text(&clients[bot].call(&format!("browser__{tool}"), arguments)).to_owned()
    };
    let eval = |bot, script: &str| call(bot, "eval", json!({"script": script}));
    call(0, "open", json!({"url": site.url("/next")}));
    assert!(call(0, "inspect", json!({})).contains("e1 \"The next page\""));
    assert!(eval(0, "void open('/inner')").contains("opened tab 2"));
    let download = "Object.assign(document.createElement('a'), {href: '/data', download: ''}).click()";
    eval(0, &format!("{download}; void navigator.locks.request('tab', () => new Promise(() => {{}}))"));

    assert_eq!(call(1, "tabs", json!({})), "You have no tab open.");
    assert!(call(1, "close", json!({"tab": 1})).contains("no tab 1"));
    assert!(call(1, "download", json!({"output": "taken"})).contains("No download"));
    assert!(call(1, "open", json!({"url": site.url("/next")})).starts_with("Tab 1"));
    assert!(call(1, "click", json!({"ref": "e1"})).contains("no element"));

    // The first bot's page holds a lock for as long as it lives.
    assert_eq!(eval(1, "(await navigator.locks.query()).held.length"), "1");
    project.run("unassign coder browser work").ok();
    assert_eq!(eval(1, "navigator.locks.request('tab', () => 'free')"), "\"free\"");
    project.run("assign coder browser work").ok();
    assert_eq!(call(0, "tabs", json!({})), "You have no tab open.");
}
