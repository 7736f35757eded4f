//! The caller's side of a tool command, for `messenger tool` and `noodle tool` alike.

use std::io::{self, Read, Write};

use super::frame::{Frame, MAX_INPUT_BYTES};

#[derive(Default)]
pub struct Screen {
    shows_progress: bool,
}

impl Screen {
    pub fn show(&mut self, frame: Frame, payload: &[u8]) -> io::Result<()> {
        self.finish()?;
        let shown = match frame {
            Frame::Out => io::stdout().write_all(payload),
            Frame::File => save(payload).and_then(|path| writeln!(io::stdout(), "{}", path.display())),
            Frame::Progress => {
                self.shows_progress = true;
                io::stderr().write_all(payload)
            }
            _ => io::stderr().write_all(payload),
        };
        // As under `head`: the call has happened, and its exit status should say how.
        shown.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
    }

    /// Wipes the progress line.
    pub fn finish(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.shows_progress) { io::stderr().write_all(b"\r\x1b[K") } else { Ok(()) }
    }
}

/// Standard input, or just enough of it for the broker to see that it is too long.
pub fn input() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_INPUT_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn save(payload: &[u8]) -> io::Result<std::path::PathBuf> {
    let mut parts = payload.splitn(2, |byte| *byte == 0);
    let suffix = format!(".{}", String::from_utf8_lossy(parts.next().unwrap_or_default()));
    let mut file = tempfile::Builder::new().prefix("noodle-").suffix(&suffix).tempfile()?;
    file.write_all(parts.next().unwrap_or_default())?;
    Ok(file.keep()?.1)
}
