//! Every bundled tool, through each interface, on a small and a large input.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::{
    Project,
    doors::{self, Door, text},
    site,
    timing::time,
};

/// What a row is called, its tool, its arguments, and what its result must hold. Each `#` in the arguments is a new
/// number in every call. A row with no name is a step that is not timed.
type Row = (&'static str, &'static str, Value, &'static str);

fn rows(site: &str) -> Vec<Row> {
    let page = |paragraphs: u32| format!("http://{site}/{paragraphs}");
    let month = |calendar| json!({"calendar": calendar, "from": "2027-03-01", "to": "2027-04-01"});
    let applet = |name: &str| json!({"from": "workspace", "folder": format!("{name}.noodlet")});
    let shot = |output, whole| json!({"browser": "work", "output": output, "full_page": whole});
    let browser = json!({"browser": "work"});
    vec![
        ("`files read`, 4 KiB", "files/read", json!({"path": "small.txt"}), "line"),
        (
            "`files write`, 4 KiB",
            "files/write",
            json!({"path": "new/#", "content": "x".repeat(4096)}),
            "new/",
        ),
        (
            "`files grep`, 5,000 files",
            "files/grep",
            json!({"path": "tree", "pattern": "needle 4999"}),
            "4999",
        ),
        ("`conversations read`, 1 message", "conversations/read", json!({"conversation": "quiet"}), "Hello"),
        ("`conversations read`, of 200", "conversations/read", json!({"conversation": "busy"}), "Hello"),
        ("`web fetch`, 1 KB", "web/fetch", json!({"url": page(10)}), "Entry 9"),
        ("`web fetch`, 1 MB", "web/fetch", json!({"url": page(11_000)}), "Entry 9"),
        ("`web download`, 10 MB", "web/download", json!({"url": page(110_000), "output": "new/#"}), "new/"),
        ("", "browser/open", json!({"browser": "work", "url": page(10)}), ""),
        ("", "browser/screenshot", shot("small.png", false), ""),
        (
            "`browser navigate`, 10 paragraphs",
            "browser/navigate",
            json!({"browser": "work", "url": page(10)}),
            "Report",
        ),
        ("`browser inspect`, 10 paragraphs", "browser/inspect", browser.clone(), "Entry 9"),
        ("`browser screenshot`", "browser/screenshot", shot("new/#", false), "new/"),
        ("", "browser/navigate", json!({"browser": "work", "url": page(100)}), ""),
        ("", "browser/screenshot", shot("large.png", true), ""),
        (
            "`browser navigate`, 2,000 paragraphs",
            "browser/navigate",
            json!({"browser": "work", "url": page(2000)}),
            "Report",
        ),
        ("`browser inspect`, 2,000 paragraphs", "browser/inspect", browser, "Entry 9"),
        ("`vision ocr`, 10 lines", "vision/ocr", json!({"image": "small.png"}), "quick"),
        ("`vision ocr`, 100 lines", "vision/ocr", json!({"image": "large.png"}), "quick"),
        ("`vision barcodes`, none in 1 megapixel", "vision/barcodes", json!({"image": "small.png"}), ""),
        ("`vision barcodes`, none in 4 megapixels", "vision/barcodes", json!({"image": "large.png"}), ""),
        (
            "`computer run`, `true`",
            "computer/run",
            json!({"computer": "box", "command": "true"}),
            "\"status\":0",
        ),
        (
            "`computer run`, 7 MB of output",
            "computer/run",
            json!({"computer": "box", "command": "seq 1000000"}),
            "999999",
        ),
        (
            "`computer upload`, 64 MiB",
            "computer/upload",
            json!({"computer": "box", "file": "large.bin"}),
            "Copied",
        ),
        ("`calendar events`, a month of 10", "calendar/events", month("small"), "Meeting"),
        ("`calendar events`, a month of 10,000 files", "calendar/events", month("large"), "Meeting"),
        ("`reminders reminders`, 10", "reminders/reminders", json!({"list": "small"}), "Task"),
        ("`reminders reminders`, 1,000 files", "reminders/reminders", json!({"list": "large"}), "Task"),
        ("", "applet/open", applet("Small"), ""),
        ("`applet inspect`, 10 paragraphs", "applet/inspect", applet("Small"), "Entry 9"),
        ("", "applet/open", applet("Large"), ""),
        ("`applet inspect`, 2,000 paragraphs", "applet/inspect", applet("Large"), "Entry 9"),
    ]
}

fn project(site: &str) -> Project {
    let configuration = format!(
        "grants = ['web']
        assigned = {{ site = ['127.0.0.1'], browser = ['work'], computer = ['box'], calendar = ['*'], reminder-list = ['*'] }}
        [providers.web]\nallow = ['{site}']
        [resources]
        browser.work.allow = ['{site}']
        computer.box = {{}}
        calendar = {{ small.path = 'state/events-10', large.path = 'state/events-10000' }}
        reminder-list = {{ small.path = 'state/tasks-10', large.path = 'state/tasks-1000' }}"
    );
    let project = Project::new(None, &configuration);
    project.write("small.txt", "a line of sixteen\n".repeat(228));
    project.write("large.bin", vec![7; 64 << 20]);
    (0..5000).for_each(|n| {
        project.write(&format!("tree/{}/{n}.txt", n % 50), format!("{}needle {n}\n", "hay\n".repeat(500)))
    });
    for (folder, count) in [("events", 10), ("events", 10_000), ("tasks", 10), ("tasks", 1000)] {
        for n in 0..count {
            let start =
                format!("{}{:02}{:02}T090000Z", 2027 - n / 336 % 5, (n + 2) % 12 + 1, n / 12 % 28 + 1);
            let (kind, fields) = match folder {
                "events" => ("VEVENT", format!("SUMMARY:Meeting {n}\r\nDTSTART:{start}\r\nDURATION:PT1H")),
                _ => ("VTODO", format!("SUMMARY:Task {n}\r\nDUE:{start}")),
            };
            let item = format!(
                "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nBEGIN:{kind}\r\nUID:{n}\r\n{fields}\r\nEND:{kind}\r\nEND:VCALENDAR\r\n"
            );
            project.write(&format!(".noodle/state/{folder}-{count}/{n}.ics"), item);
        }
    }
    for (name, paragraphs) in [("Small", 10), ("Large", 2000)] {
        project.write(&format!("{name}.noodlet/noodlet.json"), json!({"title": name}).to_string());
        project.write(&format!("{name}.noodlet/index.html"), site::page(paragraphs));
    }
    for (name, messages) in [("quiet", 1), ("busy", 200)] {
        project.noodle(&["conversation", "create", name, "--member", "coder"]);
        (0..messages).for_each(|_| {
            drop(project.noodle(&["conversation", "send", name, "Hello, and how is it going?"]))
        });
    }
    project
}

/// The median of as many calls as fit in a second: at least three, after one that is thrown away.
fn measure(door: &mut Door, (name, tool, arguments, expected): &Row, number: &mut u32) -> f64 {
    let (started, mut times) = (Instant::now(), Vec::new());
    while times.len() < 4 || (times.len() < 500 && started.elapsed() < Duration::from_secs(1)) {
        *number += 1;
        let (arguments, start) = (
            serde_json::from_str(&arguments.to_string().replace('#', &number.to_string())).unwrap(),
            Instant::now(),
        );
        let result = door(tool, &arguments);
        times.push(start.elapsed().as_secs_f64());
        assert!(result["isError"] != true && text(&result).contains(expected), "{tool}: {result}");
        if name.is_empty() {
            return 0.0;
        }
    }
    times[1..].sort_by(f64::total_cmp);
    times[times.len().div_ceil(2)]
}

pub fn run() {
    let site = site::start();
    let (rows, mut number) = (rows(&site), 0);
    // One after the other, each with a project of its own, since two brokers cannot have one browser.
    let columns = [0, 1, 2, 3].map(|interface| {
        let project = project(&site);
        let server = (interface == 2).then(|| doors::listen(&project));
        let mut door = match (interface, &server) {
            (0, _) => doors::library(&project, "coder"),
            (1, _) => doors::stdio(&project, "coder"),
            (_, Some((_, address))) => doors::http(&project, address, "coder"),
            _ => doors::messenger(&project, "coder"),
        };
        Vec::from_iter(rows.iter().map(|row| measure(&mut door, row, &mut number)))
    });
    println!("\n| call | library | stdio | HTTP | `messenger` |\n| --- | ---: | ---: | ---: | ---: |");
    for (index, (name, ..)) in rows.iter().enumerate().filter(|(_, row)| !row.0.is_empty()) {
        println!("| {name} | {} |", columns.each_ref().map(|column| time(column[index])).join(" | "));
    }
}
