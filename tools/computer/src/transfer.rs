//! Streams a file between a handle and a machine, a piece at a time.

use std::io::{Read, Write};

use noodle::{Command, Context, Control, Error, Process, ReadFile, Result, VirtualComputer, WriteFile};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::unix::pipe,
};

use crate::from_home;

const PIECE_BYTES: u64 = 1 << 20;

/// The file appears whole or not at all: an input that is cut short looks like one that ended, so `$2` is its size.
const RECEIVE: &str = r#"set -e
[ ! -d "$1" ] || { echo "$1 is a folder: give the file's whole path" >&2; exit 1; }
folder=$(dirname -- "$1"); mkdir -p -- "$folder"
draft=$(mktemp -- "$folder/.upload-XXXXXXXX"); trap 'rm -f -- "$draft"' EXIT
cat > "$draft"
[ "$(wc -c < "$draft")" = "$2" ] || { echo "the file changed while it was copied" >&2; exit 1; }
chmod --reference="$1" -- "$draft" 2>/dev/null || chmod =rw -- "$draft"
mv -f -- "$draft" "$1""#;

const SEND: &str = r#"[ -f "$1" ] || { echo "there is no regular file $1" >&2; exit 1; }; exec cat < "$1""#;

pub async fn upload(
    context: &Context,
    machine: &VirtualComputer,
    mut file: ReadFile,
    to: &str,
) -> Result<u64> {
    let size = file.size()?;
    let command = Command::new(["sh", "-c", RECEIVE, "sh", from_home(to), &size.to_string()]);
    let Process { mut stdin, stderr, control, .. } = machine.spawn(command).await?;
    let mut piece = Vec::new();
    loop {
        piece.clear();
        let read = move || Read::take(&mut file, PIECE_BYTES).read_to_end(&mut piece).map(|_| (file, piece));
        (file, piece) = context.blocking(read).await??;
        // If it has stopped reading, its own words say why.
        if piece.is_empty() || stdin.write_all(&piece).await.is_err() {
            break;
        }
    }
    drop(stdin);
    succeeded(control, stderr).await.map(|()| size)
}

pub async fn download(
    context: &Context,
    machine: &VirtualComputer,
    from: &str,
    output: &WriteFile,
) -> Result<u64> {
    let command = Command::new(["sh", "-c", SEND, "sh", from_home(from)]);
    let Process { mut stdout, stderr, control, .. } = machine.spawn(command).await?;
    let (mut piece, mut size) = (Vec::new(), 0);
    loop {
        piece.clear();
        let count = (&mut stdout).take(PIECE_BYTES).read_to_end(&mut piece).await? as u64;
        let mut output = output.clone();
        // `write`, which takes it all, since `write_all` would make no file of an empty one.
        piece = context.blocking(move || output.write(&piece).map(|_| piece)).await??;
        size += count;
        if count < PIECE_BYTES {
            return succeeded(control, stderr).await.map(|()| size);
        }
    }
}

async fn succeeded(mut control: Control, stderr: pipe::Receiver) -> Result<()> {
    if control.wait().await? == 0 {
        return Ok(());
    }
    let mut said = Vec::new();
    stderr.take(2000).read_to_end(&mut said).await?;
    Err(Error::new(format!("Nothing was copied: {}", String::from_utf8_lossy(&said).trim())))
}
