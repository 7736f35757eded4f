//! The `files` provider, beside npm's filesystem server and ripgrep.

use std::{path::Path, process::Command};

use serde_json::json;

use crate::{
    Project,
    client::Client,
    timing::{race, row, row_as},
};

pub fn beside_the_npm_server(clients: &Path) {
    let project = Project::new(None, "");
    let mut own = project.command("noodle", &["serve"]);
    let mut peer = Command::new("node");
    peer.arg(clients.join("node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"))
        .arg(project.path());
    let [started, peer_started] =
        race(15, 1, [&mut || drop(Client::start(&mut own)), &mut || drop(Client::start(&mut peer))]);
    row("start, to the first tool list", started, ("npm server", peer_started), Some(0.1));

    let (mut own, mut peer) = (Client::start(&mut own), Client::start(&mut peer));
    let size = |size| format!("{size:.1} MiB");
    row_as(size, "memory after the start", own.memory(), ("npm server", peer.memory()), Some(0.25));
    for (kibibytes, batch, target) in [(4, 300, Some(0.25)), (60, 100, None)] {
        let path = project.path().join("file.txt");
        std::fs::write(
            &path,
            format!("{}end\n", format!("{}\n", "x".repeat(63)).repeat(kibibytes * 16 - 1) + &"x".repeat(60)),
        )
        .unwrap();
        let arguments = json!({ "path": path });
        let times = race(
            31,
            batch,
            [
                &mut own.caller("files__read", &arguments, "xend"),
                &mut peer.caller("read_text_file", &arguments, "xend"),
            ],
        );
        row(&format!("read a {kibibytes} KiB file"), times[0], ("npm server", times[1]), target);
    }
    row_as(size, "peak memory after those reads", own.memory(), ("npm server", peer.memory()), Some(0.25));
}

pub fn beside_ripgrep(tree: &Path) {
    let project = Project::new(Some(tree), "");
    let mut own = Client::start(&mut project.command("noodle", &["serve"]));
    // The flags make it search the same files as `grep` does.
    let ripgrep = |more: &[&str]| {
        let found = Command::new("rg")
            .args(["--hidden", "--no-require-git", "--no-ignore-parent", "-n"])
            .args(more)
            .arg(".")
            .current_dir(tree)
            .output()
            .unwrap();
        String::from_utf8_lossy(&found.stdout).lines().count()
    };
    let files = ripgrep(&["--files"]);
    for (what, pattern) in
        [("a word", "Zanzibar"), ("a regular expression", r"unsafe fn [a-z_]+_unchecked_mut\b")]
    {
        let expected = ripgrep(&["-e", pattern]);
        let arguments = json!({"path": ".", "pattern": pattern});
        assert_eq!(
            own.text("files__grep", &arguments).lines().filter(|line| !line.starts_with('[')).count(),
            expected
        );
        let [own, peer] = race(
            11,
            1,
            [&mut own.caller("files__grep", &arguments, "\"isError\":false"), &mut || {
                _ = ripgrep(&["-e", pattern])
            }],
        );
        row(&format!("grep {files} files for {what} ({expected} lines)"), own, ("ripgrep", peer), Some(1.5));
    }
}
