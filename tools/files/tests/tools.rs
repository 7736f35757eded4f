//! What each tool does, through the real broker.

use std::os::unix::fs::{PermissionsExt, symlink};

use noodle::{Content, json};
use noodle_broker::testing::TestBroker;
use noodle_tool_files::Files;

#[test]
fn schemas_checks_and_skill_are_pinned() {
    noodle_broker::assert_pinned!(Files);
}

#[test]
fn write_makes_folders_and_never_overwrites() {
    let kit = TestBroker::new(Files);
    kit.ok("write", json!({"path": "a/b/c.txt", "content": "one"}));
    kit.ok("write", json!({"path": "empty", "content": ""}));
    let refusal = kit.refused("write", json!({"path": "a/b/c.txt", "content": "two"}));
    assert!(refusal.message.contains("already exists"), "{refusal}");
    assert_eq!((kit.read("a/b/c.txt").unwrap(), kit.read("empty").unwrap()), ("one".into(), String::new()));
}

#[test]
fn read_gives_the_lines_asked_for() {
    let kit = TestBroker::new(Files);
    kit.write("f", "one\ntwo\r\nthree").write("empty", "").write("gif.txt", "GIF files are pictures\n");
    for (arguments, text) in [
        (json!({"path": "f"}), "one\ntwo\r\nthree"),
        (json!({"path": "f", "start_line": 2, "end_line": "2"}), "two\r\n"),
        (json!({"path": "f", "start_line": 3, "end_line": null}), "three"),
        (json!({"path": "empty"}), ""),
        (json!({"path": "gif.txt"}), "GIF files are pictures\n"),
    ] {
        assert_eq!(kit.ok("read", arguments), text);
    }
    assert!(kit.call("read", json!({"path": "f", "start_line": 4})).to_text().contains("only 3 lines"));
}

#[test]
fn following_the_cut_lines_gives_the_whole_file() {
    let kit = TestBroker::new(Files);
    let whole =
        "short\n".repeat(4500) + &"é".repeat(100_000) + "\n" + &format!("{}\n", "x".repeat(999)).repeat(200);
    kit.write("f", &whole);
    let (mut arguments, mut joined) = (json!({"path": "f"}), String::new());
    loop {
        let text = kit.ok("read", arguments);
        assert!(text.len() < 66_000);
        let Some((part, note)) = text.split_once("\n[Cut inside").or(text.split_once("[Cut.")) else {
            break joined += &text;
        };
        joined += part;
        arguments = json!({"path": "f"});
        for (key, value) in note.split([' ', '.']).filter_map(|word| word.split_once('=')) {
            arguments[key] = value.into();
        }
    }
    assert!(joined == whole);
}

#[test]
fn a_picture_is_an_image_and_other_bytes_are_named_as_such() {
    let kit = TestBroker::new(Files);
    let png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
    kit.write("p", png).write("program", b"\x7fELF\0\0").write("latin", b"caf\xe9");
    assert_eq!(kit.call("read", json!({"path": "p"})).content, [Content::image(png, "image/png")]);
    assert!(kit.call("read", json!({"path": "program"})).is_error);
    assert!(kit.ok("read", json!({"path": "latin"})).contains("not UTF-8"));
}

#[test]
fn an_edited_script_keeps_its_mode_line_ends_and_other_bytes() {
    type Case = (&'static [u8], &'static str, &'static str, &'static [u8]);
    let cases: [Case; 6] = [
        (b"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\nb\r\n", "a", "1\r\n2", b"1\n2\nb\r\n"),
        (b"a\r\nb\r\n", "a\r\n", "a\n", b"a\nb\r\n"),
        (b"\xef\xbb\xbfcaf\xe9 old", "old", "new", b"\xef\xbb\xbfcaf\xe9 new"),
    ];
    for (before, old, new, after) in cases {
        let kit = TestBroker::new(Files);
        kit.write("run.sh", before);
        std::fs::set_permissions(kit.path("run.sh"), PermissionsExt::from_mode(0o751)).unwrap();
        kit.ok("edit", json!({"path": "run.sh", "old": old, "new": new}));
        assert_eq!(std::fs::read(kit.path("run.sh")).unwrap(), after, "{old:?}");
        assert_eq!(kit.path("run.sh").metadata().unwrap().permissions().mode() & 0o7777, 0o751);
    }
}

#[test]
fn edit_changes_nothing_unless_the_text_is_unique_or_all_is_set() {
    let kit = TestBroker::new(Files);
    kit.write("f", "aaa b b");
    for old in ["b", "aa", "c", ""] {
        assert!(kit.call("edit", json!({"path": "f", "old": old, "new": "x"})).is_error, "{old:?}");
    }
    assert_eq!(kit.read("f").unwrap(), "aaa b b");
    assert_eq!(
        kit.ok("edit", json!({"path": "f", "old": "b", "new": "bb", "all": true})),
        "Changed 2 places in f."
    );
    assert_eq!(kit.read("f").unwrap(), "aaa bb bb");
}

#[test]
fn replace_needs_a_file_and_goes_through_a_link() {
    let kit = TestBroker::new(Files);
    kit.refused("replace", json!({"path": "f", "content": "new"}));
    kit.write("f", "old");
    symlink("f", kit.path("link")).unwrap();
    kit.ok("replace", json!({"path": "link", "content": "new"}));
    assert_eq!(kit.read("f").unwrap(), "new");
    assert_eq!(kit.ok("list", json!({"path": "."})), "f\nlink@\n");
}

#[test]
fn glob_and_grep_honour_ignore_files_above_their_folder() {
    let kit = TestBroker::new(Files);
    kit.write(".gitignore", "*.log\nbuild/\n")
        .write(".git/info/exclude", "mine\n")
        .write("src/.ignore", "!keep.log\n");
    for path in [
        "src/a.rs",
        "src/a.log",
        "src/keep.log",
        "src/build/b.rs",
        "src/mine",
        "src/.dot",
        "top.rs",
        ".git/x",
    ] {
        kit.write(path, "one\r\nneedle\r\n");
    }
    kit.write("src/binary", "needle\0");
    let grep = |arguments| kit.ok("grep", arguments);
    assert_eq!(
        grep(json!({"path": "src", "pattern": "^needle$"})),
        "src/.dot:2:needle\nsrc/a.rs:2:needle\nsrc/keep.log:2:needle\n"
    );
    assert_eq!(
        grep(json!({"path": "src/a.log", "pattern": "NEE", "ignore_case": true, "context": 1})),
        "src/a.log-1-one\nsrc/a.log:2:needle\n"
    );
    let all_rust =
        json!({"path": ".", "pattern": "e", "glob": "*.rs", "files_only": true, "include_ignored": true});
    assert_eq!(grep(all_rust), "src/a.rs\nsrc/build/b.rs\ntop.rs\n");
    assert_eq!(grep(json!({"path": ".", "pattern": "n.", "literal": true})), "[No match.]\n");
    assert_eq!(kit.ok("glob", json!({"path": ".", "pattern": "**/*.rs"})), "src/a.rs\ntop.rs\n");
    assert_eq!(kit.ok("glob", json!({"path": "src", "pattern": "*.rs"})), "src/a.rs\n");
    assert!(kit.call("grep", json!({"path": ".", "pattern": "("})).to_text().contains("unclosed"));
}

#[test]
fn pages_of_grep_join_up_in_order() {
    let kit = TestBroker::new(Files);
    let mut expected = Vec::new();
    for file in 0..100 {
        kit.write(&format!("{file:03}"), "x\n".repeat(45));
        expected.extend((1..=45).map(|line| format!("{file:03}:{line}:x")));
    }
    let page = |skip: usize| kit.ok("grep", json!({"path": ".", "pattern": "x", "skip": skip}));
    assert!(page(0).ends_with("skip=2000, or ask for less.]\n"));
    let joined = page(0) + &page(2000) + &page(4000);
    assert_eq!(joined.lines().filter(|line| !line.starts_with('[')).collect::<Vec<_>>(), expected);
}

#[test]
fn a_long_line_is_shown_around_its_match() {
    let kit = TestBroker::new(Files);
    kit.write("f", "a".repeat(100_000) + "needle" + &"b".repeat(100_000));
    let text = kit.ok("grep", json!({"path": "f", "pattern": "needle"}));
    assert!(text.contains("aneedleb") && text.len() < 500, "{text}");
}

#[test]
fn move_and_delete_act_on_files_links_and_folders() {
    let kit = TestBroker::new(Files);
    kit.write("a/f", "1").write("taken", "2");
    symlink("taken", kit.path("link")).unwrap();
    kit.refused("move", json!({"path": "a/f", "to": "taken"}));
    kit.refused("move", json!({"path": "a", "to": "a/inside"}));
    kit.ok("move", json!({"path": "a", "to": "new/b"}));
    assert_eq!(kit.read("new/b/f").unwrap(), "1");
    kit.refused("delete", json!({"path": "new"}));
    kit.refused("delete", json!({"path": ".", "recursive": true}));
    kit.ok("delete", json!({"path": "new", "recursive": true}));
    kit.ok("delete", json!({"path": "link"}));
    assert_eq!(kit.ok("list", json!({"path": "."})), "taken\n");
}

#[test]
fn edit_does_not_mix_utf_8_into_another_encoding() {
    let kit = TestBroker::new(Files);
    for before in [&b"\xff\xfeh\0i\0"[..], b"h caf\xe9"] {
        assert!(
            kit.write("f", before)
                .call("edit", json!({"path": "f", "old": "h", "new": "é"}))
                .to_text()
                .contains("not UTF-8")
        );
        assert_eq!(std::fs::read(kit.path("f")).unwrap(), before);
    }
}

#[test]
fn a_search_does_not_say_no_match_when_it_means_something_else() {
    let kit = TestBroker::new(Files);
    kit.write("a.md", "x\n").write("b.txt", "x\n");
    assert_eq!(kit.ok("grep", json!({"path": ".", "pattern": "x", "glob": "!*.txt"})), "a.md:1:x\n");
    for pattern in ["/a.md", "../*"] {
        assert!(kit.call("glob", json!({"path": ".", "pattern": pattern})).is_error);
        assert!(kit.call("grep", json!({"path": ".", "pattern": "x", "glob": pattern})).is_error);
    }
    kit.write("late", format!("needle\n{}\0needle\n", "filler\n".repeat(50_000)));
    assert!(kit.ok("grep", json!({"path": ".", "pattern": "needle"})).contains("NUL"));
}

#[test]
fn a_new_path_that_ends_in_a_slash_is_not_taken_for_a_file() {
    let kit = TestBroker::new(Files);
    kit.write("a", "").refused("move", json!({"path": "a", "to": "other/"}));
    kit.refused("write", json!({"path": "other/", "content": ""}));
    assert_eq!(kit.ok("list", json!({"path": "./"})), "a\n");
}
