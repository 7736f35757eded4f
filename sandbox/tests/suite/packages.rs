//! Fetching with the real `npx`, from a registry that the test serves.

use std::{
    ffi::OsString,
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    thread,
};

use noodle_sandbox::Error;

use crate::fixture::{Fixture, printed};

/// Serves the package `tool` to those who have the token, and gives the registry's address.
fn registry(at: &Fixture) -> String {
    let scripts = r#""scripts": {"postinstall": "echo $TOKEN $(ls -A ~/code) > fetch-saw"}"#;
    at.write(
        "~/package/package.json",
        &format!(r#"{{"name": "tool", "version": "1.0.0", "bin": "cli", {scripts}}}"#),
    );
    at.executable(
        "~/package/cli",
        "#!/bin/sh\ncat $(dirname $(realpath $0))/fetch-saw; grep -r 's3cre[t]' ~ /run; ls $1; echo $TOKEN",
    );
    at.outside("cd ~ && tar czf tool.tgz package");
    let tarball = fs::read(at.path("~/tool.tgz")).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let version = serde_json::json!({
        "name": "tool", "version": "1.0.0", "bin": {"tool": "cli"}, "hasInstallScript": true,
        "dist": {"tarball": format!("http://{address}/tool.tgz")},
    });
    let listing =
        serde_json::json!({"name": "tool", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}});
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: String = lines.take_while(|line| !line.is_empty()).collect();
            let (status, body) = match request.split(' ').nth(1).filter(|_| request.contains("s3cret")) {
                Some("/tool") => (200, listing.to_string().into_bytes()),
                Some("/tool.tgz") => (200, tarball.clone()),
                _ => (404, b"{}".into()),
            };
            let head = format!(
                "HTTP/1.1 {status} X\r\nContent-Type: application/json\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                body.len()
            );
            let _ = stream.write_all(&[head.into_bytes(), body].concat());
        }
    });
    address
}

#[test]
fn a_package_is_fetched_without_the_workspace_and_runs_without_the_network() {
    let mut at = Fixture::new();
    let address = registry(&at);
    at.write("~/.npmrc", &format!("audit=false\nupdate-notifier=false\n//{address}/:_authToken=s3cret\n"));
    at.write("file", "");
    at.sandbox.home = Some(at.path("~/state/home"));
    at.sandbox.env.extend([
        ("PATH".into(), std::env::var_os("PATH").unwrap()),
        ("NO_PROXY".into(), "127.0.0.1".into()),
        ("TOKEN".into(), "the server's".into()),
    ]);
    let args = |package: &str| -> [OsString; 4] {
        ["-y".into(), format!("--registry=http://{address}").into(), package.into(), at.root.clone().into()]
    };
    for _ in 0..2 {
        let ready = at.sandbox.fetch("npx".as_ref(), &args("tool")).unwrap();
        assert!(!ready.network);
        assert_eq!(
            printed(&mut ready.command("npx".as_ref(), &args("tool")).unwrap().command),
            "file\nthe server's"
        );
    }
    let error = at.sandbox.fetch("npx".as_ref(), &args("absent")).unwrap_err();
    assert!(matches!(&error, Error::Fetch { output, .. } if output.contains("404")), "{error}");
}
