//! As little of HTTP/1.1 as the two ends of a kept connection need.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
};

pub struct Stream(BufReader<TcpStream>);

impl Stream {
    pub fn new(socket: TcpStream) -> Self {
        socket.set_nodelay(true).unwrap();
        Self(BufReader::with_capacity(1 << 16, socket))
    }

    pub fn write(&mut self, first_line: &str, body: &str) {
        let head = format!(
            "{first_line}\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n",
            body.len()
        );
        // The other end may have been stopped.
        let _ = self.0.get_mut().write_all((head + body).as_bytes());
    }

    /// The next message's body, or `None` when the connection has ended.
    pub fn read(&mut self) -> Option<String> {
        let (mut line, mut length) = (String::new(), 0);
        while line != "\r\n" {
            line.clear();
            self.0.read_line(&mut line).ok().filter(|count| *count > 0)?;
            if let Some(value) = line.to_ascii_lowercase().strip_prefix("content-length:") {
                length = value.trim().parse().ok()?;
            }
        }
        let mut body = vec![0; length];
        self.0.read_exact(&mut body).ok()?;
        String::from_utf8(body).ok()
    }
}
