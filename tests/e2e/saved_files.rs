//! Files as people save them give the same result as clean ones.

use serde_json::{Value, json};

use crate::harness::{NOODLE, Project, Ran, blocks, repository};

const CONFIGURATION: &str = r#"[bots.coder]
workspace = "~/Mes projets/café"
hidden = ["données privées/"]

[[rules]]
name = "pas de résumé"
tools = ["files/read"]
deny = '''
  args.path == "résumé 1.txt"
'''
"#;

const CASES: &str = r#"[[cases]]
tool = "files/read"
input = { path = "résumé 1.txt" }
expect = "deny"
rule = "pas de résumé"

[[cases]]
tool = "files/read"
input = { path = "données privées/a" }
expect = "deny"
code = "hidden"
"#;

/// Clean, and as Windows editors save it.
fn as_saved(text: &str) -> [String; 3] {
    [text.to_owned(), format!("\u{feff}{text}"), format!("\u{feff}{}", text.replace('\n', "\r\n"))]
}

fn at_home(project: &Project, words: &[&str]) -> Ran {
    Ran::of(project.command(NOODLE).env("HOME", project.path("../home")).args(words))
}

#[test]
fn a_configuration_and_a_test_table_read_alike_however_they_were_saved() {
    for (configuration, cases) in as_saved(CONFIGURATION).into_iter().zip(as_saved(CASES)) {
        let project = Project::new();
        project.write("../home/Mes projets/café/é.txt", "hello").write("../home/mes cas.toml", cases);
        project.write("../home/réglages de noodle/noodle.toml", &configuration);
        let run = |words: &[&str]| at_home(&project, &[&["--config=~/réglages de noodle"], words].concat());
        assert_eq!(run(&["tool", "files", "read", "--path", "é.txt"]).ok(), "hello\n");
        run(&["test", project.path("../home/mes cas.toml").to_str().unwrap()]).expect(0, &["2 "]);

        run(&["assign", "coder", "repo", "acme/api"]).ok();
        let edited = project.read("../home/réglages de noodle/noodle.toml").unwrap();
        let bare_line_ends = |text: &str| text.replace("\r\n", "").contains('\n');
        assert_eq!(bare_line_ends(&edited), bare_line_ends(&configuration), "{edited:?}");
        run(&["tool", "files", "read", "--path", "résumé 1.txt"]).expect(1, &["pas de résumé"]);
    }
}

#[test]
fn a_tool_list_reads_alike_however_it_was_saved() {
    let repo = json!({"type": "string", "format": "noodle-resource", "noodle/kind": "repo"});
    let schema = json!({"type": "object", "properties": {"dépôt": repo}, "required": ["dépôt"]});
    let list = format!("{:#}\n", json!({"tools": [{"name": "open", "inputSchema": schema}]}));
    let project = Project::new();
    let [clean, rest @ ..] = as_saved(&list)
        .map(|text| project.write("my tools.json", text).noodle(&["compile", "my tools.json"]));
    assert!(clean.ok().contains("assigned(\"repo\""));
    rest.iter().for_each(|saved| assert_eq!(saved.ok(), clean.ok()));
}

#[test]
fn another_encoding_is_named_with_its_fix() {
    let latin = b"[bots.coder]\n# caf\xe9\n".to_vec();
    Project::new().write(".noodle/noodle.toml", latin).run("check").expect(2, &["noodle.toml:2", "UTF-8"]);
}

#[test]
fn the_schema_for_editors_takes_the_manuals_examples_and_no_typo() {
    let schema = jsonschema::draft7::new(&Project::new().run("generate schema").json()).unwrap();
    let errors = |text: &str| {
        Vec::from_iter(schema.iter_errors(&toml::from_str::<Value>(text).unwrap()).map(|own| own.to_string()))
    };
    let pages = std::fs::read_dir(repository("docs"))
        .unwrap()
        .map(|page| page.unwrap().file_name().into_string().unwrap());
    let examples =
        pages.filter(|page| page.ends_with(".md")).flat_map(|page| blocks(&format!("docs/{page}"), "toml"));
    let is_whole = |text: &String| text.trim_start_matches("# .noodle/noodle.toml\n").starts_with('[');
    let examples = Vec::from_iter(examples.filter(is_whole));
    assert!(examples.len() > 5);
    let has_all_tools = noodle_cli::extensions().len() >= 4;
    for example in examples
        .iter()
        .filter(|text| has_all_tools || !text.contains("[resources.") && !text.contains("[providers."))
    {
        assert_eq!(errors(example), Vec::<String>::new(), "{example}");
    }
    for typo in [
        "[bots.a]\nhiden = []",
        "[bots.a.computer]\nnetwork = 1",
        "[providers.nope]",
        "[connections.c]\nsandbox = 'no'",
    ] {
        assert_eq!(errors(typo).len(), 1, "{typo}");
    }
}
