//! The skills in a workspace.

use std::{collections::BTreeSet, os::unix::fs::symlink};

use noodle::{Manifest, Tool, Toolbox, json};
use noodle_broker::{Catalog, Listed, Workspace, flags::Flag, skill::Skill};

use crate::harness::{Background, NOODLE, Project, Ran, installed, shared_tools, wait_for};

fn generated(project: &Project) -> String {
    project.shell("cd .agents/skills && ls | xargs; cd ../../.claude/skills && ls | xargs").ok().to_owned()
}

fn real_provider(name: &str) -> Option<(Manifest, Vec<Tool>)> {
    let list: noodle::Value = serde_json::from_slice(&std::fs::read(shared_tools(name)?).unwrap()).unwrap();
    Some((Manifest::new(name, "Real."), serde_json::from_value(list["tools"].clone()).unwrap()))
}

fn idle(manifest: Manifest, tools: Vec<Tool>) -> Toolbox {
    tools.into_iter().fold(Toolbox::new(manifest), |toolbox, tool| toolbox.tool(tool, |_, _| async {}))
}

#[test]
fn skills_follow_what_is_active_while_an_agent_runs() {
    let project = Project::new();
    let script = "touch ready; until grep -qs team .claude/skills/conversations/SKILL.md; do sleep 0.05; done
                  touch seen; while test -e .agents/skills/conversations; do sleep 0.05; done";
    let mut agent =
        Background(project.command(NOODLE).args(["run", "--", "bash", "-c", script]).spawn().unwrap());
    wait_for("the agent", || project.read("ready"));
    let at_first = generated(&project);
    assert!(at_first.matches("files").count() == 2 && !at_first.contains("conversations"), "{at_first}");
    project.run("conversation create team --member coder").ok();
    wait_for("the new skill", || project.read("seen"));
    project.run("conversation remove team coder").ok();
    assert_eq!(agent.status(), Some(0));
    wait_for("the link to go", || (generated(&project) == at_first).then_some(()));
}

#[test]
fn a_skill_states_the_bots_limits_and_stays_out_of_git() {
    let project = Project::with(
        "without = ['files/delete']\n[[rules]]\nname = 'r'\ntools = ['files/read']\ndeny = 'false'\nmessage = 'Mind the gap.'",
    );
    project.shell("git init -q && noodle skills").ok();
    let skill = project.read(".claude/skills/files/SKILL.md").unwrap();
    assert!(skill.contains("Mind the gap.") && !skill.contains("files delete"), "{skill}");
    assert_eq!(project.shell("git status --short").ok(), "?? .noodle/\n");
}

#[test]
fn a_persons_own_skills_are_never_touched() {
    let project = Project::new();
    project.run("conversation create team --member coder").ok();
    project
        .write(".agents/skills/conversations/SKILL.md", "mine")
        .write(".claude/skills/files/SKILL.md", "mine too");
    project.run("skills").expect(0, &["conversations is your own"]);
    project.shell("cp -r .agents/skills/files .agents/skills/copy").ok();
    project.configure("without = ['*']").run("skills").ok();
    assert_eq!(generated(&project), "conversations copy\nfiles\n");
    assert_eq!(
        [".agents/skills/conversations", ".claude/skills/files"]
            .map(|path| project.read(&format!("{path}/SKILL.md")).unwrap()),
        ["mine", "mine too"]
    );
}

#[test]
fn no_link_leads_a_write_out_of_the_workspace() {
    for (link, status) in [
        (".agents", 2),
        (".agents/skills", 2),
        (".agents/skills/files", 0),
        (".claude", 0),
        (".claude/skills", 0),
        (".claude/skills/.gitignore", 0),
    ] {
        let project = Project::new();
        project.write("../outside/kept", "").write(link, "");
        std::fs::remove_file(project.path(link)).unwrap();
        symlink(
            project.path(if link.ends_with("ignore") { "../outside/kept" } else { "../outside" }),
            project.path(link),
        )
        .unwrap();
        project.run("skills").expect(status, &[]);
        assert_eq!(project.shell("find ../outside -mindepth 1 -printf '%P %s'").ok(), "kept 0", "{link}");
    }
}

#[test]
fn a_server_that_is_down_keeps_its_last_good_skill_until_it_is_revoked() {
    let project = Project::with("grants = ['mail']\n[connections.mail]\ncommand = ['false']");
    let skill = Skill { id: "mail".into(), text: "good".into(), references: Default::default() };
    noodle_host::skills::write(&Workspace::open(project.path("")).unwrap(), &[skill], &BTreeSet::new())
        .unwrap();
    project.run("skills").expect(0, &["mail is down"]);
    assert_eq!(project.read(".claude/skills/mail/SKILL.md").unwrap(), "good");
    project.shell("noodle revoke coder mail && noodle skills").ok();
    let left = generated(&project);
    assert!(left.matches("files").count() == 2 && !left.contains("mail"), "{left}");
}

#[test]
fn every_skill_is_valid_and_short_whatever_its_descriptions_hold() {
    let Some(validator) = installed("venv/bin/agentskills") else { return };
    let project = Project::new();
    project.shell("noodle conversation create team --member coder && noodle skills").ok();
    let odd = [
        "---\nname: other\n---",
        "a: \"b\" # c --- \\ \u{85}\u{2028}\u{fffe}\0\u{1b}😀",
        "!`touch pwned` ```!\n```\n# Title",
        &"é\n".repeat(3000),
        "",
    ];
    let hostile = odd.iter().enumerate().map(|(n, text)| {
        let schema = json!({"type": "object", "required": [text], "properties": {*text: {"type": "string", "description": text, "examples": [text]}}});
        let manifest = Manifest { title: text.to_string(), instructions: text.to_string(), ..Manifest::new(format!("odd-{n}"), *text) };
        (manifest, Vec::from_iter((0..1 + n * n * 40).map(|i| Tool::new(format!("../{i} $(x)"), *text, schema.clone()))))
    });
    let real = ["github", "notion", "playwright", "filesystem"].into_iter().filter_map(real_provider);
    let catalog = hostile
        .chain(real)
        .fold(Catalog::builder(), |catalog, (manifest, tools)| catalog.provider(idle(manifest, tools)));
    let skills: Vec<_> = Listed::group(catalog.build().unwrap().tools()).iter().map(Skill::of).collect();
    let keep = BTreeSet::from(["files".into(), "conversations".into()]);
    let written =
        noodle_host::skills::write(&Workspace::open(project.path("")).unwrap(), &skills, &keep).unwrap();
    assert_eq!(written.current.len(), skills.len() + 2);
    for id in written.current {
        Ran::of(project.command(&validator).args(["validate", &format!(".agents/skills/{id}")])).ok();
    }
    for skill in skills {
        assert!(skill.text.lines().count() < 500, "{}", skill.id);
        for text in skill.references.values().chain([&skill.text]) {
            assert!(
                !text.contains("!`") && !text.contains("```!") && !text.contains("\n# Title"),
                "{}",
                skill.id
            );
        }
    }
}

#[test]
fn the_example_of_every_real_tool_fits_its_schema() {
    let names = [
        "everything",
        "fetch",
        "filesystem",
        "git",
        "github",
        "memory",
        "notion",
        "playwright",
        "sequential-thinking",
        "time",
    ];
    let catalog = names
        .into_iter()
        .filter_map(real_provider)
        .fold(Catalog::builder(), |catalog, (manifest, tools)| catalog.provider(idle(manifest, tools)));
    let mut unfit = Vec::new();
    for provider in Listed::group(catalog.provider(noodle_examples::Studio).build().unwrap().tools()) {
        let skill = Skill::of(&provider);
        for tool in &provider.tools {
            let start = ["messenger", "tool", &provider.manifest.id, &tool.command_name()].map(str::to_owned);
            let lines = skill.references.values().chain([&skill.text]).flat_map(|text| text.lines());
            let words = lines.filter_map(shlex::split).find(|words| words.starts_with(&start)).unwrap();
            let (flags, mut arguments) = (Flag::of(tool.view()), json!({}));
            for pair in words[4..].chunks(2) {
                let flag = flags.iter().find(|flag| pair[0] == format!("--{}", flag.name)).unwrap();
                let (value, place) = (flag.kind.read(&pair[1]).unwrap(), &mut arguments[flag.parameter]);
                *place = if flag.repeats {
                    place.as_array().into_iter().flatten().cloned().chain([value]).collect()
                } else {
                    value
                };
            }
            let prepared = tool.policy().prepare(arguments, &mut |path, _| Ok(path.to_owned()));
            unfit.extend(prepared.err().map(|refusal| format!("{}: {refusal}", words.join(" "))));
        }
    }
    assert_eq!(unfit, [""; 0]);
}
