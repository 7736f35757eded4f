//! The bot's end of the socket. It knows no tool: the broker reads its words, and it shows what comes back.

pub(crate) mod frame;
pub(crate) mod screen;

use std::{
    io::{self, BufReader, IsTerminal, Read, Write},
    os::unix::{ffi::OsStrExt, net::UnixStream},
    process::ExitCode,
};

use frame::Frame;
use screen::Screen;

/// The variable that holds the path of the broker's socket.
pub(crate) const SOCKET: &str = "NOODLE_SOCKET";
/// The variable that holds the bot's token.
pub(crate) const TOKEN: &str = "NOODLE_TOKEN";

pub(crate) const USAGE: &str = "\
Reach your tools.

Usage:
  messenger tool                         List providers
  messenger tool PROVIDER                List its tools
  messenger tool PROVIDER TOOL --help    Show a tool's flags
  messenger tool PROVIDER TOOL [--FLAG VALUE]... [--input JSON|-] [--json]
  messenger mcp                          Serve the same tools as MCP, on standard input and output

Exit status 0: done. 1: refused or failed. 2: wrong usage. 3: waiting for approval.
";

/// Runs the `messenger` program.
pub fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    let outcome = match words.first().and_then(|word| word.to_str()) {
        Some("tool") => connect(&words).and_then(|stream| converse(&stream)),
        Some("mcp") if words.len() == 1 => connect(&words).and_then(|stream| converse(&stream)),
        Some("--version" | "-V") => {
            writeln!(io::stdout(), "messenger {}", env!("CARGO_PKG_VERSION")).map(|()| 0)
        }
        Some("help" | "--help" | "-h") => io::stdout().write_all(USAGE.as_bytes()).map(|()| 0),
        _ => io::stderr().write_all(USAGE.as_bytes()).map(|()| 2),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "messenger: {error}");
        2
    }))
}

fn connect(words: &[std::ffi::OsString]) -> io::Result<UnixStream> {
    let Some((socket, token)) = std::env::var_os(SOCKET).zip(std::env::var_os(TOKEN)) else {
        let why = format!(
            "{SOCKET} and {TOKEN} are not set. Start the agent with `noodle run`; outside one, use `noodle tool`."
        );
        return Err(io::Error::other(why));
    };
    let mut stream = UnixStream::connect(socket)
        .map_err(|error| io::Error::other(format!("the broker has ended, or cannot be reached: {error}")))?;
    let greeting =
        [frame::VERSION, token.as_bytes(), if io::stderr().is_terminal() { b"terminal" } else { b"" }];
    let fields: Vec<_> = greeting.into_iter().chain(words.iter().map(|word| word.as_bytes())).collect();
    stream.write_all(&Frame::Request.encode(&fields.join(&0)))?;
    Ok(stream)
}

fn converse(mut stream: &UnixStream) -> io::Result<u8> {
    let (mut frames, mut screen) = (BufReader::new(stream), Screen::default());
    loop {
        let lost = |_| io::Error::other("the broker ended before it answered. The call may have happened.");
        let (frame, payload) = frame::read(&mut frames).map_err(lost)?;
        match frame {
            Frame::Exit => return screen.finish().map(|()| payload.first().copied().unwrap_or(2)),
            Frame::WantsInput => stream.write_all(&Frame::Input.encode(&screen::input()?))?,
            Frame::Tunnel => return tunnel(stream, frames),
            frame => screen.show(frame, &payload)?,
        }
    }
}

/// Joins standard input and output to the socket, until the broker closes it.
fn tunnel(stream: &UnixStream, mut from_broker: impl Read) -> io::Result<u8> {
    let mut to_broker = stream.try_clone()?;
    std::thread::spawn(move || {
        let _ = pump(&mut io::stdin(), &mut to_broker);
        to_broker.shutdown(std::net::Shutdown::Write)
    });
    pump(&mut from_broker, &mut io::stdout()).map(|()| 0)
}

/// `io::copy` would hold back a message until more came.
fn pump(from: &mut impl Read, to: &mut impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        let count = from.read(&mut buffer)?;
        let Some(bytes) = buffer.get(..count).filter(|bytes| !bytes.is_empty()) else { return Ok(()) };
        to.write_all(bytes)?;
        to.flush()?;
    }
}
