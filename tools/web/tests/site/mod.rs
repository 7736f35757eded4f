//! A web server on loopback, for one test.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
};

pub struct Site {
    pub port: u16,
    /// The paths that were asked for.
    pub requests: Arc<Mutex<Vec<String>>>,
}

impl Site {
    /// `answer` gives, for a path, the status with any header lines after it, and the body.
    pub fn start(answer: impl Fn(&str) -> (String, Vec<u8>) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let requests = site.requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let path = head[0].split(' ').nth(1).unwrap();
                requests.lock().unwrap().push(path.to_owned());
                let (mut head, body) = answer(path);
                if !head.contains("Content-Length") {
                    head += &format!("\nContent-Length: {}", body.len());
                }
                let head = format!("HTTP/1.1 {head}\nConnection: close\n\n").replace('\n', "\r\n");
                // A client that has seen enough hangs up.
                let _ = stream.write_all(&[head.as_bytes(), &body].concat());
            }
        });
        site
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://localhost:{}{path}", self.port)
    }
}
