//! The provider, with a stand-in for its companion. The end-to-end tests use Chromium.

use std::sync::{Arc, mpsc};

use noodle::{BotId, Channel, Companion, RefusalCode, Value, json};
use noodle_broker::testing::TestBroker;
use noodle_shared_chromium::{Answer, answer, receive};
use noodle_tool_browser::{Browser, Request};
use tokio::io::AsyncReadExt;

/// Answers with the bot and its request, as text and as a file, and tells when a channel has ended.
struct Echo(mpsc::Sender<BotId>);

#[noodle::async_trait]
impl Companion for Echo {
    async fn serve(self: Arc<Self>, bot: BotId, mut channel: Channel) {
        let Ok(request) = receive::<Request>(&mut channel).await else { return };
        let mut text = format!("{bot} {}", json!(request));
        if let Request::Upload { files, .. } = &request {
            let size = files.iter().map(|(_, size)| size).sum();
            let _ = (&mut channel).take(size).read_to_string(&mut text).await;
        }
        let work = async {
            match request {
                Request::Download { url: Some(_), .. } => Err(noodle::Error::new("It failed.")),
                _ => Ok(Answer::file(text, b"picture".into())),
            }
        };
        answer(channel, work).await;
        let _ = self.0.send(bot);
    }
}

fn kit() -> (TestBroker, mpsc::Receiver<BotId>) {
    let (kit, (sender, ended)) = (TestBroker::new(Browser::default()), mpsc::channel());
    kit.declare("work", json!({})).declare("home", json!({})).companion(Arc::new(Echo(sender)));
    kit.assign("browser", &["work"]).join("team").write("a.txt", "one").write("in/b.txt", "two");
    (kit, ended)
}

fn with(browser: &str, mut arguments: Value) -> Value {
    arguments.as_object_mut().map(|own| own.insert("browser".into(), browser.into()));
    arguments
}

#[test]
fn schemas_checks_and_skill_are_pinned() {
    noodle_broker::assert_pinned!(bundled: noodle_tool_browser::bundled());
}

#[test]
fn each_tool_reaches_only_the_companion_of_an_assigned_browser() {
    let (kit, _) = kit();
    assert_eq!(kit.ok("list", json!({})), r#"{"browsers":[{"id":"work"}]}"#);
    for (tool, arguments, sent) in [
        ("status", json!({}), r#"tester "status""#),
        ("tabs", json!({}), "tabs"),
        ("open", json!({"url": "u"}), r#"{"open":{"url":"u"}}"#),
        ("close", json!({"tab": 2}), r#"{"close":{"tab":2}}"#),
        ("navigate", json!({"url": "u"}), r#"{"navigate":"u"}"#),
        ("back", json!({}), "back"),
        ("forward", json!({}), "forward"),
        ("reload", json!({}), "reload"),
        ("inspect", json!({"tab": "3"}), r#"{"tab":3,"action":{"inspect""#),
        ("click", json!({"ref": "e1"}), r#"{"click":{"ref":"e1""#),
        ("hover", json!({"ref": "e1"}), "hover"),
        ("fill", json!({"ref": "e1", "text": "t"}), r#""text":"t""#),
        ("select", json!({"ref": "e1", "options": ["o"]}), r#"["o"]"#),
        ("key", json!({"key": "Tab"}), "Tab"),
        ("scroll", json!({"down": -5}), r#""down":-5"#),
        ("eval", json!({"script": "s", "seconds": 1}), r#""script":"s""#),
        ("dialog", json!({"accept": false}), r#""accept":false"#),
        ("screenshot", json!({"output": "shot.png"}), "Saved shot.png"),
        ("download", json!({"output": "got"}), "Saved got"),
        ("upload", json!({"ref": "e1", "files": ["a.txt", "in/b.txt"]}), r#"["in/b.txt",3]]}}onetwo"#),
        ("present", json!({"conversation": "team"}), "Posted in team"),
    ] {
        assert_eq!(kit.refused(tool, with("home", arguments.clone())).code, RefusalCode::NotAssigned);
        let said = kit.ok(tool, with("work", arguments));
        assert!(said.contains(sent), "{tool}: {said}");
    }
    assert_eq!([kit.read("shot.png"), kit.read("got")], [Some("picture".into()), Some("picture".into())]);
    assert_eq!(kit.posts("team")[0].attachment.as_ref().unwrap().data, b"picture");
    assert_eq!(kit.lints(&["url"]), [""; 0]);
}

#[test]
fn files_and_posts_stay_within_what_the_bot_has() {
    let (kit, _) = kit();
    kit.write(".env", "s3cret");
    for (tool, arguments, code) in [
        ("upload", json!({"ref": "e1", "files": ["a.txt", ".env"]}), RefusalCode::Hidden),
        ("download", json!({"output": "../out"}), RefusalCode::OutsideWorkspace),
        ("present", json!({"conversation": "private"}), RefusalCode::NotMember),
    ] {
        assert_eq!(kit.refused(tool, with("work", arguments)).code, code);
    }
    assert!(kit.call("download", with("work", json!({"output": "got", "url": "u"}))).is_error);
    assert_eq!(kit.read("got"), None);
}

#[test]
fn a_bot_keeps_one_channel_until_it_loses_the_browser() {
    let (kit, ended) = kit();
    let other = kit.other_bot("other");
    assert!(other.assign("browser", &["work"]).ok("tabs", with("work", json!({}))).starts_with("other "));
    kit.ok("tabs", with("work", json!({})));
    assert!(ended.try_recv().is_err());
    kit.ok("tabs", with("work", json!({})));
    assert_eq!(ended.recv().unwrap().as_str(), "tester");
    other.assign("browser", &[]);
    assert_eq!(ended.recv().unwrap().as_str(), "other");
}
