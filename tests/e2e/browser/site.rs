//! A small website with a login, which notes what it is asked.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    time::Duration,
};

const LOGIN: &str = "<title>Sign in</title><form method=post action=/login><label>User <input name=user></label>\
    <label>Password <input name=password type=password></label><button>Enter</button></form>";
const HOME: &str = "<title>Home</title><form method=post action=/upload enctype=multipart/form-data>\
    <label>Figures <input type=file name=figures></label><button>Send</button></form><a href=/report>Report</a>";
const ECHO: &str =
    "<input aria-label=NAME><button onclick='textContent = previousSibling.value'>Echo NAME</button>";

#[derive(Clone)]
pub struct Site {
    pub port: u16,
    seen: Arc<Mutex<Seen>>,
}

#[derive(Default)]
struct Seen {
    connections: usize,
    /// The content of the file that was uploaded.
    figures: Vec<u8>,
}

impl Site {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self { port: listener.local_addr().unwrap().port(), seen: Arc::default() };
        let own = site.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let site = own.clone();
                site.seen.lock().unwrap().connections += 1;
                std::thread::spawn(move || site.serve(stream));
            }
        });
        site
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub fn connections(&self) -> usize {
        self.seen.lock().unwrap().connections
    }

    /// The table of a browser that may reach this site.
    pub fn browser(&self, name: &str) -> String {
        format!("[resources.browser.{name}]\nallow = ['127.0.0.1:{}']\n", self.port)
    }

    fn serve(&self, mut stream: TcpStream) -> Option<()> {
        let mut reader = BufReader::new(&stream);
        let head: Vec<_> =
            (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
        let mut body = vec![0; header("Content-Length: ").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        let is_known = header("Cookie: ") == Some("user=ada");
        let (status, body) = self.answer(head.first()?.split(' ').nth(1)?, is_known, &body);
        let kind = if status.contains("Content-Type") { "" } else { "\r\nContent-Type: text/html" };
        write!(
            stream,
            "HTTP/1.1 {status}{kind}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
            body.len()
        )
        .ok()?;
        stream.write_all(&body).ok()
    }

    fn answer(&self, path: &str, is_known: bool, body: &[u8]) -> (String, Vec<u8>) {
        let page = |html: &str| {
            let html = html
                .replace("OTHER", &format!("http://localhost:{}", self.port))
                .replace("SELF", &self.url(""));
            ("200 OK".to_owned(), html.into_bytes())
        };
        let typed = |kind: &str, text: &str| (format!("200 OK\r\nContent-Type: {kind}"), text.into());
        let redirect = |to: &str| (format!("303 See Other\r\nLocation: {to}"), Vec::new());
        match path {
            "/login" if body == b"user=ada&password=open+sesame" => {
                redirect("/\r\nSet-Cookie: user=ada; Max-Age=3600; HttpOnly")
            }
            "/" if is_known => page(HOME),
            "/" | "/login" => page(LOGIN),
            "/upload" if is_known => {
                let start = body.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap() + 4;
                let end = body.windows(4).rposition(|bytes| bytes == b"\r\n--").unwrap();
                self.seen.lock().unwrap().figures = body[start..end].to_vec();
                redirect("/")
            }
            "/report" if is_known => {
                let figures = self.seen.lock().unwrap().figures.clone();
                ("200 OK\r\nContent-Disposition: attachment; filename=report.txt".into(), figures)
            }
            "/controls" => page(include_str!("controls.html")),
            "/inner" => page(&ECHO.replace("NAME", "near")),
            "/deep" => page(&ECHO.replace("NAME", "deep")),
            "/outer" => page(
                &(ECHO.replace("NAME", "far") + "<p style=height:600px></p><iframe src=SELF/deep></iframe>"),
            ),
            "/next" => page("<title>Next</title>The next page"),
            "/pick" => page("<input id=f type=file multiple hidden><button onclick=f.click()>Pick</button>"),
            "/data" => typed("application/json", "[1]"),
            "/worker" => typed("text/javascript", "postMessage('worked')"),
            "/slow" => {
                std::thread::sleep(Duration::from_millis(200));
                page("fetched")
            }
            "/cut" => (
                "200 OK\r\nContent-Disposition: attachment\r\nTransfer-Encoding: chunked".into(),
                b"9\r\nhalf".into(),
            ),
            _ => path.strip_prefix("/to?").map_or(("404 Not Found".into(), b"none".into()), redirect),
        }
    }
}
