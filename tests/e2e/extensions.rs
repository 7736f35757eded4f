//! Providers in confined processes. This test program is the one that is started again.

mod probe;
mod workshop;

use std::{
    net::TcpListener,
    os::unix::{
        fs::PermissionsExt,
        net::{UnixDatagram, UnixListener},
    },
    sync::Arc,
};

use noodle::{Manifest, Need, Provider, RefusalCode, ToolResult, json};
use noodle_broker::{MemoryComputer, testing::TestBroker};
use noodle_sandbox::{Extension, Relaunch};
use workshop::Workshop;

use crate::harness::wait_for;

pub fn relaunch() -> Relaunch {
    Relaunch::through_test("extensions::is_an_extension_when_started_as_one")
}

/// The provider as it is, and as an extension.
pub fn both_ways<P: Provider>(make: impl Fn() -> P) -> [TestBroker; 2] {
    [TestBroker::new(make()), confined(make())]
}

fn confined(provider: impl Provider) -> TestBroker {
    TestBroker::new(Extension::new(Arc::new(provider), relaunch(), |line| eprintln!("{line}")))
}

/// That of each bundled extension, and one with no entitlement.
fn manifests() -> Vec<Manifest> {
    noodle_cli::extensions().iter().map(|own| own.manifest()).chain([Manifest::new("bare", "")]).collect()
}

#[test]
fn is_an_extension_when_started_as_one() {
    let providers = || {
        let own: [Arc<dyn Provider>; 3] = [
            Arc::new(Workshop::default()),
            Arc::new(crate::context::driver()),
            Arc::new(noodle_examples::project()),
        ];
        manifests().into_iter().map(|manifest| Arc::new(probe::probe(manifest)) as _).chain(own).collect()
    };
    assert!(relaunch().enter(providers).is_none_or(|_| std::process::exit(0)));
}

fn keep(kit: &TestBroker, output: &str, then: &str) -> ToolResult {
    kit.call("keep", json!({"folder": ".", "output": output, "then": then}))
}

#[test]
fn every_handle_works_alike_built_in_and_confined() {
    for kit in both_ways(Workshop::default) {
        // More descriptors than one message of the kernel takes.
        let inputs = Vec::from_iter((0..255).map(|number| json!({"file": format!("in/{number}")})));
        (0..255).for_each(|number| _ = kit.write(&format!("in/{number}"), format!("{number},")));
        kit.ok("join", json!({"inputs": inputs, "output": "out/all"}));
        assert_eq!(
            kit.read("out/all").unwrap(),
            String::from_iter((0..255).map(|number| format!("{number},")))
        );

        kit.write("note", "0123456789").write("old", "moved");
        kit.ok("tidy", json!({"edit": "note", "from": "old", "to": "new", "delete": "in"}));
        assert_eq!(kit.read("note").unwrap(), "0123456789".repeat(100_000));
        assert_eq!([kit.read("old"), kit.read("new"), kit.read("in/0")], [None, Some("moved".into()), None]);

        kit.write("out/sub/a", "deep").write("out/.env", "s3cret").write(".gitignore", "all\n");
        assert_eq!(kit.ok("look", json!({"folder": "out", "file": "sub/a"})), "all? sub deep");
        for (file, code) in [(".env", RefusalCode::Hidden), ("../new", RefusalCode::OutsideWorkspace)] {
            assert_eq!(kit.refused("look", json!({"folder": "out", "file": file})).code, code);
        }
    }
}

#[test]
fn what_was_kept_cannot_change_a_committed_file() {
    for kit in both_ways(Workshop::default) {
        assert!(!keep(&kit, "out", "return").is_error);
        let works = kit.ok("reuse", json!({}));
        assert!(works.starts_with("[false, false, false"), "{works}");
        assert_eq!((kit.read("out").as_deref(), kit.read("late")), (Some("first"), None));
    }
    let kit = confined(Workshop::default());
    keep(&kit, "out", "return");
    assert_eq!(kit.ok("reuse", json!({})), "[false, false, false, false]");
}

#[test]
fn progress_cancellation_panics_and_releases_work_alike() {
    for kit in both_ways(Workshop::default) {
        let pending = kit.start("keep", json!({"folder": ".", "output": "out", "then": "wait"}));
        wait_for("progress", || pending.progress().pop());
        pending.cancel();
        assert_eq!(pending.finish().refusal().unwrap().code, RefusalCode::Cancelled);
        assert!(keep(&kit, "out", "panic").to_text().contains("crashed"));
        assert_eq!(kit.read("out"), None);

        assert_eq!(
            kit.assign("room", &["a", "b"]).ok("enter", json!({"room": "a"})),
            "tester is in a, and has left []"
        );
        kit.assign("room", &["b"]);
        wait_for("the release", || kit.ok("enter", json!({"room": "b"})).ends_with(r#"["a"]"#).then_some(()));
    }
}

#[test]
fn each_bot_has_its_own_process() {
    let kit = confined(Workshop::default());
    let ids = [keep(&kit, "a", ""), keep(&kit, "b", ""), keep(&kit.other_bot("other"), "c", "")]
        .map(|own| own.to_text());
    assert!(ids[0] == ids[1] && ids[1] != ids[2] && ids[0] != std::process::id().to_string(), "{ids:?}");
}

#[test]
fn a_crash_fails_the_calls_in_flight_and_only_repeated_ones_back_off() {
    let kit = confined(Workshop::default());
    let pending = kit.start("keep", json!({"folder": ".", "output": "waiting", "then": "wait"}));
    wait_for("progress", || pending.progress().pop());
    assert!(keep(&kit, "out", "exit").to_text().contains("crashed"));
    assert!(pending.finish().to_text().contains("crashed"));
    assert_eq!((kit.read("out"), kit.read("waiting")), (None, None));
    assert!(!keep(&kit, "out", "return").is_error);

    let answers = Vec::from_iter((0..8).map(|_| keep(&kit, "more", "exit").to_text()));
    assert!(answers[..3].iter().all(|answer| answer.contains("crashed")), "{answers:?}");
    assert!(answers.iter().any(|answer| answer.contains("Try again in")), "{answers:?}");
    wait_for("a new start", || (!keep(&kit, "more", "return").is_error).then_some(()));
}

#[test]
fn an_extension_that_ignores_a_cancellation_is_replaced() {
    for how in ["spin", "block"] {
        let kit = confined(Workshop::default());
        let first = keep(&kit, "a", "").to_text();
        let pending = kit.start("keep", json!({"folder": ".", "output": "b", "then": how}));
        wait_for("progress", || pending.progress().pop());
        pending.cancel();
        wait_for("the stuck process to go", || {
            (!std::path::Path::new("/proc").join(&first).exists()).then_some(())
        });
        assert_ne!(kit.ok("keep", json!({"folder": ".", "output": "b", "then": ""})), first);
    }
}

#[test]
fn each_bundled_extension_can_do_only_what_it_is_entitled_to() {
    // Open to every user, so that only the confinement stands in the way.
    let outside = tempfile::tempdir().unwrap();
    let [secret, socket, datagrams] = ["secret", "socket", "datagrams"].map(|name| outside.path().join(name));
    std::fs::write(&secret, "s3cret").unwrap();
    let _listening = (UnixListener::bind(&socket).unwrap(), UnixDatagram::bind(&datagrams).unwrap());
    for path in [outside.path(), &secret, &socket, &datagrams] {
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o777)).unwrap();
    }
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let arguments =
        json!({"file": "file", "outside": outside.path(), "port": server.local_addr().unwrap().port()});

    let works = |kit: TestBroker| {
        std::fs::set_permissions(kit.write("file", "x").path("file"), PermissionsExt::from_mode(0o666))
            .unwrap();
        kit.computer(MemoryComputer::new()).ok("try", arguments.clone())
    };
    for manifest in manifests() {
        let entitled = [Need::Network, Need::Fs, Need::Computer]
            .into_iter()
            .filter(|need| manifest.needs.contains_key(need));
        let expected = entitled.fold("handle".to_owned(), |all, need| format!("{all} {need}"));
        assert_eq!(works(confined(probe::probe(manifest.clone()))), expected, "{}", manifest.id);
    }
    // The probe itself is sound: unconfined, its attempts work.
    let unconfined = works(TestBroker::new(probe::probe(Manifest::new("bare", ""))));
    for attempt in [
        "environment",
        "read",
        "list",
        "create",
        "change",
        "remove",
        "signal",
        "socket",
        "datagram",
        "network",
        "shell",
    ] {
        assert!(unconfined.split(' ').any(|own| own == attempt), "{attempt} is not in: {unconfined}");
    }
}
