//! The examples in the documentation.
//!
//! A `toml` block whose first line names a file is added to that file. In a `console` block, each `$` line is run,
//! and must print each line below it, in which `…` stands for anything.

use std::os::unix::fs::PermissionsExt;

use noodle::Provider;
use noodle_broker::testing::TestBroker;
use noodle_examples::Greeter;
use serde_json::{Value, json};

use crate::harness::{Project, Ran, blocks, installed, repository};

pub fn follow(page: &str) {
    let text = std::fs::read_to_string(repository(page)).unwrap();
    let (mut script, mut expectations) = (String::new(), Vec::<(i32, Vec<&str>)>::new());
    for (language, body) in text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        if language == "toml" {
            let file = body
                .strip_prefix("# ")
                .and_then(|rest| rest.split([',', '\n']).next())
                .expect("a file's name");
            script += &format!("cat >> {file} <<'END'\n{body}END\n");
        }
        for line in body.lines().filter(|_| language == "console") {
            let Some(command) = line.strip_prefix("$ ") else {
                expectations.last_mut().unwrap().1.push(line);
                continue;
            };
            script += &format!("{{ {command}\n}} 2>&1; echo \"@@ $?\"\n");
            expectations.push((
                command.split_once("# exit ").map_or(0, |(_, status)| status.parse().unwrap()),
                Vec::new(),
            ));
        }
    }
    let project = Project::new();
    let ran = Ran::of(project.command("bash").args(["-c", &(script + "noodle check >&2")]));
    let mut rest = ran.ok();
    assert!(!expectations.is_empty());
    for (status, lines) in expectations {
        let (output, after) = rest.split_once("@@ ").unwrap();
        assert!(
            after.starts_with(&format!("{status}\n")),
            "{page}: expected exit status {status} from:\n{output}"
        );
        for line in lines {
            let fits = |printed: &str| {
                line.split('…').try_fold(printed, |left, piece| Some(left.split_once(piece)?.1)).is_some()
            };
            assert!(output.lines().any(fits), "{page}: expected {line:?} in:\n{output}");
        }
        rest = after;
    }
}

#[test]
fn each_page_does_what_it_shows() {
    for page in
        ["agents", "approvals", "configuration", "installing", "operating", "record", "rules", "workspaces"]
    {
        follow(&format!("docs/{page}.md"));
    }
}

#[test]
fn the_reference_names_every_command() {
    let (help, page) =
        (Project::new().run("--help"), std::fs::read_to_string(repository("docs/commands.md")).unwrap());
    let listed = help.ok().split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    for command in listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help") {
        assert!(page.contains(&format!("`{command}`")), "docs/commands.md lacks {command}");
    }
}

/// Runs one of the README's blocks in a new repository, with a `claude` that runs this script.
fn readme(block: usize, claude: &str) -> (Project, Ran) {
    let project = Project::new();
    project.write("../bin/claude", format!("#!/bin/bash\n{claude}")).shell("rm -r .noodle; git init -q").ok();
    std::fs::set_permissions(project.path("../bin/claude"), PermissionsExt::from_mode(0o755)).unwrap();
    let ran = project
        .write("notes.txt", "hello")
        .write(".env", "s3cret")
        .shell(&format!("PATH=$(realpath ../bin):$PATH\n{}", blocks("README.md", "sh")[block]));
    (project, ran)
}

#[test]
fn the_readme_shows_a_real_struct_schema_check_and_refusal() {
    let shown = |language| blocks("README.md", language).remove(0);
    assert!(std::fs::read_to_string(repository("examples/src/greeter.rs")).unwrap().contains(&shown("rust")));
    let schema: Value = serde_json::from_str(&format!("{{{}}}", shown("json"))).unwrap();
    assert_eq!(schema["room"], Greeter.tools()[0].input_schema["properties"]["room"]);
    let refusal = TestBroker::new(Greeter).refused("greet", json!({"room": "vault", "name": "Ada"}));
    assert_eq!(refusal.check.unwrap(), shown("cel").trim());
    assert_eq!(refusal.message, shown("refusal").trim().replace('\n', " "));
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let pages = std::fs::read_dir(repository("docs")).unwrap().map(|page| page.unwrap().path());
    let mut broken = Vec::new();
    for page in pages.chain([repository("README.md")]).filter(|page| page.extension().unwrap() == "md") {
        let text = std::fs::read_to_string(&page).unwrap();
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|link| !link.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let slug = |line: &str| {
                line.to_lowercase()
                    .replace(|c: char| !c.is_alphanumeric() && !" -".contains(c), "")
                    .trim()
                    .replace(' ', "-")
            };
            let has_anchor = |text: String| {
                anchor.is_empty() || text.lines().any(|line| line.starts_with('#') && slug(line) == anchor)
            };
            broken.extend(
                (!target.is_dir() && !std::fs::read_to_string(target).is_ok_and(has_anchor))
                    .then(|| format!("{}: {link}", page.display())),
            );
        }
    }
    assert_eq!(broken, Vec::<String>::new());
}

#[test]
fn the_readme_starts_a_confined_agent() {
    let (_, ran) = readme(0, "cat .env; messenger tool files read --path notes.txt");
    assert!(!ran.expect(0, &["hello", "Permission denied"]).stdout.contains("s3cret"));
}

#[test]
fn the_readme_puts_a_real_server_behind_noodle_for_a_real_client() {
    let Some(client) = installed("dist/clients/call.js") else { return };
    let calls = json!([
        ["fs__read_text_file", {"path": "notes.txt"}],
        ["fs__read_text_file", {"path": ".env"}],
        ["fs__list_directory", {"path": ".."}],
        ["fs__write_file", {"path": "notes.txt", "content": "gone"}],
    ]);
    // What is registered with `mcp add NAME --` is what the official client then starts.
    let (project, ran) = readme(1, &format!("shift 4; node {client:?} '{calls}' \"$@\" > ../results"));
    ran.ok();
    assert_eq!(project.read("../results").unwrap(), "hello\nhidden\noutside_workspace\napproval_required\n");
}
