//! A web server on loopback, whose page `/N` has N paragraphs.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
};

pub fn page(paragraphs: usize) -> String {
    let paragraph =
        |n| format!("<p>Entry {n}: the quick brown fox jumps over <a href=\"/{n}\">the lazy dog</a>.</p>\n");
    format!(
        "<!doctype html><title>Report</title><h1>Report</h1>\n{}",
        String::from_iter((0..paragraphs).map(paragraph))
    )
}

/// Gives its address.
pub fn start() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let serve = |stream: std::net::TcpStream| {
        let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
        while let Some(first) = lines.next() {
            lines.find(String::is_empty);
            let body = page(first.split([' ', '/']).nth(2).and_then(|path| path.parse().ok()).unwrap_or(0));
            let head = format!(
                "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: {}\r\n\r\n",
                body.len()
            );
            let _ = (&stream).write_all((head + &body).as_bytes());
        }
    };
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|stream| drop(std::thread::spawn(move || serve(stream))))
    });
    address
}
