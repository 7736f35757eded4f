//! What happens between a call's reading and its writing, on a stand-in server that can be made to wait.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
};

use noodle::json;

use crate::{Desk, calendar, says};

/// Serves one weekly event. `on_request` gives the status, and the result lists the writes with their conditions.
fn serve(desk: &Desk, on_request: impl Fn(&str) -> u16 + Send + 'static) -> Arc<Mutex<Vec<String>>> {
    let (listener, writes) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<_>>>::default());
    desk.kit.declare("work", json!({"url": format!("http://{}/work", listener.local_addr().unwrap())}));
    let body = format!(
        "<multistatus xmlns='DAV:' xmlns:c='urn:ietf:params:xml:ns:caldav'>\
         <response><href>/work/</href><resourcetype><collection/><c:calendar/></resourcetype></response>\
         <response><href>/work/a.ics</href><getetag>\"1\"</getetag><c:calendar-data>{}</c:calendar-data></response>\
         </multistatus>",
        calendar("UID:a DTSTART:20270301 RRULE:FREQ=WEEKLY")
    );
    let seen = writes.clone();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let head: Vec<_> =
                (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            reader.read_exact(&mut vec![0; length.unwrap_or(0)]).unwrap();
            let method = head[0].split(' ').next().unwrap();
            let condition = head.iter().find(|line| line.starts_with("if-"));
            let request = format!("{method} {}", condition.map_or("", String::as_str));
            let status = on_request(&request);
            seen.lock().unwrap().extend(matches!(method, "PUT" | "DELETE").then_some(request));
            let answer = format!("HTTP/1.1 {status} -\r\nETag: \"2\"\r\nConnection: close\r\n\r\n{body}");
            (&stream).write_all(answer.as_bytes()).unwrap();
        }
    });
    writes
}

#[test]
fn a_split_that_meets_a_conflict_is_undone_and_one_in_doubt_is_not() {
    let tried = ["PUT if-none-match: *", "PUT if-match: \"1\"", "DELETE if-match: \"2\""];
    for (status, words, count) in [(412, "Someone has changed it", 3), (502, "may now be there twice", 2)] {
        let desk = Desk::new();
        let writes = serve(&desk, move |request| if request == tried[1] { status } else { 207 });
        says(&desk.change("update", 1, json!({"title": "b", "scope": "following"})), words);
        assert_eq!(*writes.lock().unwrap(), tried[..count]);
    }
}

#[test]
fn a_bot_that_loses_the_calendar_during_a_call_changes_nothing() {
    for (tool, mut arguments) in [("update", json!({"title": "b"})), ("delete", json!({}))] {
        let desk = Desk::new();
        serve(&desk, |_| 207);
        let (event, kit) = (desk.events("2027-03-01", "2027-03-01").remove(0), desk.kit.clone());
        let writes = serve(&desk, move |_| {
            kit.assign("calendar", &["other"]);
            207
        });
        arguments["scope"] = "all".into();
        assert!(desk.change_event(tool, &event, arguments).is_string());
        assert_eq!(*writes.lock().unwrap(), [""; 0]);
    }
}
