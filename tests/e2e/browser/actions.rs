//! What a bot can do on a page.

use serde_json::json;

use super::{Bot, setting};

#[test]
fn actions_wait_for_their_element_and_for_the_page_in_any_frame() {
    let Some((site, project)) = setting() else { return };
    let mut bot = Bot::new(&project, "coder");
    let first = bot.visit(site.url("/controls")).to_owned();
    for line in [
        r#"e3 link "form" /next"#,
        r#"e8 textbox "Name" value="old""#,
        r#"button "Late" disabled"#,
        r#""let x;\n  y""#,
        "half \u{fffd}",
    ] {
        assert!(first.contains(line), "{line} in {first}");
    }
    assert!(!first.contains("hunter2"));
    assert_eq!(bot.inspect(), first);

    for (field, text) in
        [("Name", "é \"new\""), ("Day", "2030-01-31"), ("Notes", "a\nb"), ("Rich", "c"), ("Secret", "")]
    {
        bot.ok("fill", json!({"on": field, "text": text}));
    }
    bot.ok("key", json!({"on": "Notes", "key": "Control+a"}));
    bot.ok("key", json!({"key": "Shift+z"}));
    bot.ok("select", json!({"on": "Size", "options": ["Large"]}));
    bot.ok("click", json!({"on": "Gift"}));
    assert_eq!(
        bot.eval("[document.all.name.value, day.value, notes.value, rich.innerText, secret.value, size.value, gift.checked]"),
        r#"["é \"new\"","2030-01-31","Z","c","","l",true]"#
    );
    bot.fails("fill", json!({"on": "Day", "text": "soon"}), "does not take that as a date");
    bot.fails("fill", json!({"on": "Ask", "text": "x"}), "not a field");
    bot.fails("key", json!({"key": "hello"}), "use `fill`");

    for (tool, element, before, after) in [
        ("click", "Late", "setTimeout(() => late.disabled = false, 300)", "late true"),
        ("click", "Covered", "setTimeout(() => veil.remove(), 300)", "covered"),
        ("click", "Only a div", "", "div"),
        ("click", "Shadow", "", "shadow"),
        ("click", "Fetch", "", "fetched"),
        ("hover", "Menu", "", "hovered"),
    ] {
        bot.eval(before);
        bot.ok(tool, json!({"on": element}));
        assert_eq!(bot.eval("said.value"), json!(after).to_string());
    }

    for frame in ["near", "far", "deep"] {
        bot.ok("fill", json!({"on": frame, "text": format!("in {frame}")}));
        bot.ok("click", json!({"on": format!("Echo {frame}")}));
        assert!(bot.inspect().contains(&format!("button \"in {frame}\"")), "{}", bot.outline);
    }
    bot.says("eval", json!({"on": "far", "script": "field => field.baseURI"}), "localhost");
    bot.ok("click", json!({"on": "Boxed"}));
    bot.says("inspect", json!({"on": "Inert"}), "checkbox \"Boxed\" checked");
    bot.says("scroll", json!({"down": -9999}), "to 0 of");

    bot.says("click", json!({"on": "Ask"}), "prompt \"Who?\"");
    bot.fails("inspect", json!({}), "`dialog`");
    bot.ok("dialog", json!({"accept": true, "text": "Ada"}));
    bot.eval("setTimeout(() => say(said.value + ' came'), 200)");
    bot.ok("wait", json!({"text": "Ada came"}));
    bot.fails("wait", json!({"gone": "Plain bold text", "seconds": 0}), "still shows");
    assert_eq!(
        bot.eval("new Promise(done => new Worker('/worker').onmessage = said => done(said.data))"),
        "\"worked\""
    );
    bot.fails("eval", json!({"script": "missing()"}), "ReferenceError");

    for (name, mut arguments, size) in
        [("view.png", json!({}), [1280, 720]), ("frame.png", json!({"on": "Inert"}), [304, 154])]
    {
        arguments["output"] = name.into();
        bot.ok("screenshot", arguments);
        let picture = std::fs::read(project.path(name)).unwrap();
        assert_eq!([16, 20].map(|at| u32::from_be_bytes(picture[at..at + 4].try_into().unwrap())), size);
    }

    bot.says("click", json!({"on": "Elsewhere"}), "opened tab 2");
    bot.says("inspect", json!({"tab": 2}), "The next page");
    bot.fails("click", json!({"on": "Ask"}), "no element of this page");
    bot.ok("close", json!({}));
    bot.says("click", json!({"on": "form"}), "Now at \"Next\"");
    bot.fails("click", json!({"on": "Ask"}), "no element of this page");
    bot.says("back", json!({}), "Controls");
    bot.fails("back", json!({}), "no earlier page");
    bot.says("forward", json!({}), "Next");
    bot.says("reload", json!({}), "Next");
    bot.says("navigate", json!({"url": site.url("/nothing")}), "HTTP 404");

    bot.eval("document.body.innerHTML = '<p>A line of a long page</p>'.repeat(1500) + 'The end'");
    let offset: u32 = bot.inspect().rsplit(' ').next().unwrap().trim_end_matches(']').parse().unwrap();
    bot.says("inspect", json!({"offset": offset}), "The end");
}

#[test]
fn files_go_up_and_come_down_whole_or_not_at_all() {
    let Some((site, project)) = setting() else { return };
    let mut bot = Bot::new(&project, "coder");
    let large: Vec<_> = (0..3_000_000_u32).map(|index| (index % 251) as u8).collect();
    bot.log_in(&site);
    for (name, content) in [("large", large), ("empty", Vec::new())] {
        project.write(name, &content);
        bot.ok("upload", json!({"on": "Figures", "files": [name]}));
        bot.ok("click", json!({"on": "Send"}));
        bot.inspect();
        bot.says("click", json!({"on": "Report"}), "A download of \"report.txt\" began");
        bot.ok("download", json!({"output": format!("back/{name}")}));
        assert!(std::fs::read(project.path(&format!("back/{name}"))).unwrap() == content);
    }
    bot.fails("upload", json!({"on": "Figures", "files": ["large", "empty"]}), "takes one file");
    bot.ok("download", json!({"url": site.url("/data"), "output": "data.json"}));
    assert_eq!(project.read("data.json").unwrap(), "[1]");
    bot.fails("download", json!({"url": site.url("/nothing"), "output": "lost"}), "HTTP 404");
    bot.fails("download", json!({"url": site.url("/cut"), "output": "lost"}), "cut short");
    assert!(!project.path("lost").exists());

    bot.visit(site.url("/pick"));
    bot.ok("upload", json!({"on": "Pick", "files": ["back/large", "data.json"]}));
    assert_eq!(
        bot.eval("[...f.files].map(file => file.name + ' ' + file.size)"),
        r#"["large 3000000","data.json 3"]"#
    );
    assert_eq!(bot.ok("tabs", json!({})).lines().count(), 1);
}
