//! The server behind each proxy, which costs next to nothing. With an argument it serves HTTP, and prints its address.

#[path = "../http.rs"]
mod http;

use std::{
    io::{BufRead, Write},
    net::TcpListener,
};

use serde_json::{Value, json};

fn main() {
    if std::env::args().len() == 1 {
        for line in std::io::stdin().lock().lines().map_while(Result::ok) {
            if let Answer::Now(answer) = answer(&line) {
                std::io::stdout().write_all((answer + "\n").as_bytes()).unwrap();
            }
        }
        return;
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    println!("{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().map(http::Stream::new) {
            std::thread::spawn(move || {
                while let Some(body) = stream.read() {
                    match Some(body).filter(|body| !body.is_empty()).map(|body| answer(&body)) {
                        None => stream.write("HTTP/1.1 405 Method Not Allowed", ""),
                        Some(Answer::Now(answer)) => stream.write("HTTP/1.1 200 OK", &answer),
                        Some(Answer::NotNeeded) => stream.write("HTTP/1.1 202 Accepted", ""),
                        Some(Answer::Never) => {}
                    }
                }
            });
        }
    });
    // It ends with the benchmark.
    std::io::stdin().lines().count();
}

enum Answer {
    Now(String),
    NotNeeded,
    Never,
}

fn answer(message: &str) -> Answer {
    let message: Value = serde_json::from_str(message).unwrap();
    let params = &message["params"];
    let tool = |name: &str, is_read_only: bool| {
        let schema = json!({"type": "object", "properties": {"team": {"type": "string"}, "lines": {"type": "integer"}}});
        json!({"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": is_read_only, "destructiveHint": false}})
    };
    let outcome = match message["method"].as_str() {
        _ if message.get("id").is_none() => return Answer::NotNeeded,
        Some("tools/call") if params["name"] == "slow" => return Answer::Never,
        Some("tools/call") => {
            let lines = format!("{}\\n", "x".repeat(63))
                .repeat(params["arguments"]["lines"].as_u64().unwrap() as usize);
            format!(r#""result":{{"content":[{{"type":"text","text":"{lines}done"}}]}}"#)
        }
        Some("tools/list") => format!(
            r#""result":{}"#,
            json!({"tools": [tool("read", true), tool("write", false), tool("slow", true)]})
        ),
        Some("initialize") => {
            let info = json!({"name": "origin", "version": "1"});
            format!(
                r#""result":{}"#,
                json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info})
            )
        }
        _ => r#""error":{"code":-32601,"message":"No such method."}"#.into(),
    };
    Answer::Now(format!(r#"{{"jsonrpc":"2.0","id":{},{outcome}}}"#, message["id"]))
}
