//! As little of HTTP/1.1 as the two ends of a kept connection need.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
};

pub struct Stream {
    socket: BufReader<TcpStream>,
    /// That of the last message that was read, in lower case.
    pub head: String,
}

impl Stream {
    pub fn new(socket: TcpStream) -> Self {
        socket.set_nodelay(true).unwrap();
        Self { socket: BufReader::with_capacity(1 << 16, socket), head: String::new() }
    }

    /// `start` is the first line, and any more headers.
    pub fn write(&mut self, start: &str, body: &str) {
        let head =
            format!("{start}\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n", body.len());
        // The other end may have been stopped.
        let _ = self.socket.get_mut().write_all((head + body).as_bytes());
    }

    /// The next message's body, or `None` when the connection has ended.
    pub fn read(&mut self) -> Option<String> {
        self.head.clear();
        while !self.head.ends_with("\r\n\r\n") {
            self.socket.read_line(&mut self.head).ok().filter(|count| *count > 0)?;
        }
        self.head.make_ascii_lowercase();
        let mut body = Vec::new();
        if self.header("transfer-encoding").is_none() {
            body.resize(self.header("content-length").unwrap_or("0").parse().ok()?, 0);
            self.socket.read_exact(&mut body).ok()?;
            return String::from_utf8(body).ok();
        }
        loop {
            let mut line = String::new();
            self.socket.read_line(&mut line).ok()?;
            let (start, size) = (body.len(), usize::from_str_radix(line.trim(), 16).ok()?);
            body.resize(start + size + 2, 0);
            self.socket.read_exact(&mut body[start..]).ok()?;
            body.truncate(start + size);
            if size == 0 {
                return String::from_utf8(body).ok();
            }
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
    }
}
