//! `noodle log` on a million entries, which are written as the broker writes them.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use noodle_broker::record::{Entry, Outcome, Recorder, Verdict};
use noodle_host::{Layout, config::RecordSettings, store::Record};

use crate::{
    Project,
    timing::{race, target, time},
};

pub fn run() {
    let project = Project::new(None, "");
    let record = Record::new(
        &Layout::in_project(project.path()),
        RecordSettings::default(),
        Arc::new(|warning| panic!("{warning}")),
    );
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    for n in 0..1_000_000_u64 {
        let is_refused = n % 50 == 0;
        let entry = Entry {
            time: SystemTime::now() - Duration::from_secs(1_000_000 - n),
            bot: format!("bot-{}", n % 7).parse().unwrap(),
            tool: ["files/read", "files/grep", "github/list_issues", "files/edit"][n as usize % 4].into(),
            resources: vec![format!("file:src/module_{}/file_{}.rs", n % 97, n % 1009)],
            decision: if is_refused { Verdict::Deny } else { Verdict::Allow },
            check: is_refused.then(|| "in_workspace(args.path)".into()),
            outcome: if is_refused { Outcome::Refused } else { Outcome::Ok },
            code: None,
            duration: Duration::from_micros(n % 900),
            arguments: None,
        };
        record.end(None, entry);
        if n % 10_000 == 9_999 {
            runtime.block_on(record.flush());
        }
    }
    // The filters that find little or nothing are the worst: they look at every entry.
    for (filter, lines) in [
        ("--bot bot-3 --decision deny", 100),
        ("--resource src/module_5/file_5.rs", 11),
        ("--tool slack/*", 0),
        ("--bot nobody -n 0", 0),
    ] {
        let mut command = project.command("noodle", &["log", "--json"]);
        command.args(filter.split(' '));
        let [took] = race(
            9,
            1,
            [&mut || {
                assert_eq!(
                    command.output().unwrap().stdout.iter().filter(|byte| **byte == b'\n').count(),
                    lines
                )
            }],
        );
        target(&format!("`noodle log {filter}`, a million entries"), &time(took), "200 ms", took < 0.2);
    }
}
