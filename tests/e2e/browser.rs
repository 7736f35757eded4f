//! The browser, with a real Chromium and a local site.

mod actions;
mod guards;
mod lifetime;
mod site;

use serde_json::{Value, json};

use crate::{
    docs::follow,
    harness::{NOODLE, Project, program},
    raw_client::{LEGACY, RawClient, text},
};
use site::Site;

/// A bot with a broker of its own, which uses the browser `work` unless a call says otherwise.
struct Bot {
    client: RawClient,
    outline: String,
}

/// A site, and a project whose `coder` has the browser `work`, which may reach that.
fn setting() -> Option<(Site, Project)> {
    program("chromium")?;
    let site = Site::start();
    let project = Project::with(&format!("assigned = {{ browser = ['work'] }}\n{}", site.browser("work")));
    Some((site, project))
}

impl Bot {
    fn new(project: &Project, name: &str) -> Self {
        let client = RawClient::of(project.command(NOODLE).args(["serve", "--bot", name]), LEGACY, json!({}));
        Self { client, outline: String::new() }
    }

    /// In place of a `ref`, `on` gives an element's name in the last outline.
    #[track_caller]
    fn call(&mut self, tool: &str, mut arguments: Value) -> Result<String, String> {
        let own = arguments.as_object_mut().unwrap();
        own.entry("browser").or_insert("work".into());
        if let Some(name) = own.remove("on") {
            let line = self.outline.lines().skip(1).find(|line| line.contains(&format!(" {name}")));
            let line = line.unwrap_or_else(|| panic!("no {name} in:\n{}", self.outline));
            own.insert("ref".into(), line.split_whitespace().next().into());
        }
        let result = self.client.call(&format!("browser__{tool}"), arguments);
        if result["isError"] == true { Err(text(&result).into()) } else { Ok(text(&result).into()) }
    }

    #[track_caller]
    fn ok(&mut self, tool: &str, arguments: Value) -> String {
        self.call(tool, arguments).unwrap()
    }

    #[track_caller]
    fn says(&mut self, tool: &str, arguments: Value, words: &str) {
        let said = self.ok(tool, arguments);
        assert!(said.contains(words), "expected {words:?} in:\n{said}");
    }

    #[track_caller]
    fn fails(&mut self, tool: &str, arguments: Value, words: &str) {
        let said = self.call(tool, arguments).unwrap_err();
        assert!(said.contains(words), "expected {words:?} in:\n{said}");
    }

    #[track_caller]
    fn eval(&mut self, script: &str) -> String {
        self.ok("eval", json!({"script": script}))
    }

    #[track_caller]
    fn inspect(&mut self) -> &str {
        self.outline = self.ok("inspect", json!({}));
        &self.outline
    }

    #[track_caller]
    fn visit(&mut self, url: String) -> &str {
        self.ok("navigate", json!({"url": url}));
        self.inspect()
    }

    #[track_caller]
    fn log_in(&mut self, site: &Site) {
        self.visit(site.url("/"));
        self.ok("fill", json!({"on": "User", "text": "ada"}));
        self.says(
            "fill",
            json!({"on": "Password", "text": "open sesame", "submit": true}),
            "Now at \"Home\"",
        );
        self.inspect();
    }
}

/// The first bot waits, with its tab and its terminal open, while the second tries.
const WORK: &str = r#"
    set -euo pipefail
    browser() { messenger tool browser "$@" --browser work; }
    computer() { messenger tool computer "$@" --computer desk; }
    ref() { browser inspect | awk -v name="\"$1\"" 'NR > 1 && index($0, name) { print $1; exit }'; }
    browser open --url "$(cat site)"
    browser fill --ref "$(ref User)" --text ada
    browser fill --ref "$(ref Password)" --text 'open sesame'
    browser click --ref "$(ref Enter)"
    browser upload --ref "$(ref Figures)" --files figures.txt
    browser click --ref "$(ref Send)"
    browser download --ref "$(ref Report)" --output report.txt
    computer upload --file report.txt
    computer open --command 'python3 -q' --until '>>>'
    computer write --terminal 1 --text 'print("total", sum(map(int, open("report.txt"))))' --keys Enter --until 'total 4242'
    computer present --terminal 1 --conversation team --message 'The total'
    browser present --conversation team --message 'The site'
    touch ready
    until [ -e tried ]; do sleep 0.05; done
    browser tabs
"#;

const PRY: &str = r#"
    try() { messenger tool "$@" > said 2>&1; echo "$1 $2: $? $(head -c 150 said | tr '\n' ' ')"; }
    try browser list
    try browser tabs --browser work
    try browser inspect --browser work --tab 1
    try browser inspect --browser spare --tab 1
    try browser open --browser spare --url "$(cat site)"
    try browser download --browser spare --output stolen
    try browser present --browser spare --conversation team
    try computer read --computer desk --terminal 1
    try computer run --computer shed --command 'cat report.txt'
    try conversations read --conversation team
    try files read --path ../project/report.txt
    cat ../project/report.txt ../project/.noodle/state/resources/computer/desk/disk/report.txt 2>&1 | grep -c 'No such file'
"#;

#[test]
fn a_bot_takes_a_report_from_a_site_through_its_computer_to_a_conversation_and_another_sees_none_of_it() {
    let Some(_) = program("chromium") else { return };
    let site = Site::start();
    let project = Project::with(&format!(
        "assigned = {{ browser = ['work'], computer = ['desk'] }}\n\
         [bots.other]\nworkspace = '../../other'\nassigned = {{ browser = ['spare'], computer = ['shed'] }}\n\
         [resources.computer.desk]\n[resources.computer.shed]\n{}{}",
        site.browser("work"),
        site.browser("spare")
    ));
    project
        .write("site", site.url("/"))
        .write("../other/site", site.url("/"))
        .write("figures.txt", "4000\n200\n42\n");
    project.run("conversation create team --member coder").ok();

    let (worked, pried) = std::thread::scope(|threads| {
        let work = threads.spawn(|| project.agent(WORK));
        crate::harness::wait_for("the work", || {
            (work.is_finished() || project.path("ready").exists()).then_some(())
        });
        let pried = project.noodle(&["run", "--bot", "other", "--", "bash", "-c", PRY]);
        project.write("tried", "");
        (work.join().unwrap(), pried)
    });

    worked.expect(0, &["Tab 1 (current): \"Home\""]);
    assert_eq!(project.read("report.txt").unwrap(), "4000\n200\n42\n");
    project.run("conversation show team").expect(0, &["total 4242", "The site", "page.png"]);
    project.run("conversation attachment team 2 --out page.png").ok();
    assert!(std::fs::read(project.path("page.png")).unwrap().starts_with(b"\x89PNG"));
    pried.expect(
        0,
        &[
            r#"browser list: 0 {"browsers":[{"id":"spare"}]}"#,
            "browser tabs: 1",
            "browser inspect: 1 You have no tab 1",
            "browser open: 0 Tab 1: \"Sign in\"",
            "browser download: 1 No download",
            "browser present: 1",
            "computer read: 1",
            "cat: report.txt: No such file",
            "conversations read: 1",
            "files read: 1",
            "\n2\n",
        ],
    );
    assert!(
        ["4242", "4000", "Home", "inspect: 0"].iter().all(|secret| !pried.stdout.contains(secret)),
        "{pried:#?}"
    );
}

#[test]
fn the_manual_does_what_it_shows() {
    if program("chromium").is_some() {
        follow("docs/browser.md");
    }
}
