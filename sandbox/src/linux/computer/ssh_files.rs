//! The files of a remote machine, through its shell and the GNU tools.

use std::io::{self, ErrorKind};

use noodle::{
    Command, EntryKind, Refusal, RefusalCode, Stat, VirtualFs,
    hosting::{Files, FsAction, Parcel},
};

use super::{SshComputer, run};

/// `$1` is the path, and `$2` a number of bytes. The statuses from 10 are those that `apply` reads.
const PRELUDE: &str = r#"set -e
[ "$(realpath -m -- "$1")" = "$(realpath -ms -- "$1")" ] || exit 10
exists() { [ -e "$1" ] || exit 11; }
no_other() { [ -f "$1" ] || [ ! -e "$1" ] || exit 12; }
show() { find "$@" -printf '%y %s %Ts %p\0'; }
"#;

#[noodle::async_trait]
impl Files for SshComputer {
    async fn apply(&self, action: FsAction, path: &str, bytes: Vec<u8>) -> io::Result<Parcel> {
        let script = match action {
            FsAction::Read => r#"exists "$1"; no_other "$1"; head -c "$2" "$1""#,
            // A connection that breaks looks like the end of the input, so the size is checked.
            FsAction::Write => {
                r#"no_other "$1"; mkdir -p "${1%/*}"; draft=$(mktemp "${1%/*}/.noodle-XXXXXXXX"); trap 'rm -f "$draft"' EXIT
                cat > "$draft"; [ "$(wc -c < "$draft")" = "$2" ]
                chmod --reference "$1" "$draft" 2>/dev/null || chmod =rw "$draft"; mv -fT "$draft" "$1""#
            }
            FsAction::Append => r#"no_other "$1"; mkdir -p "${1%/*}"; cat >> "$1""#,
            FsAction::Delete => r#"exists "$1"; rm -rf "$1""#,
            FsAction::MakeFolder => r#"mkdir -p "$1""#,
            FsAction::List => r#"exists "$1"; [ -d "$1" ] || exit 13; show "$1" -mindepth 1"#,
            FsAction::Stat => r#"exists "$1"; show "$1" -maxdepth 0"#,
        };
        let size = if action == FsAction::Read { VirtualFs::MAX_BYTES + 1 } else { bytes.len() };
        // With `./`, no name is taken for an option.
        let words =
            ["sh", "-c", &format!("{PRELUDE}{script}"), "sh", &format!("./{path}"), &size.to_string()];
        let finished =
            run(self.clone(), Command::new(words).input(bytes).max_output(VirtualFs::MAX_BYTES)).await?;
        let (is_cut, printed) = (finished.stdout.omitted() > 0, finished.stdout.into_bytes());
        let link = || {
            Refusal::new(
                RefusalCode::File,
                format!("{path:?} has a symbolic link in it, which is not followed there."),
            )
        };
        let mut entries = printed.split(|byte| *byte == 0).filter_map(stat);
        match (finished.status, action) {
            (Some(0), FsAction::Read) if is_cut => Err(VirtualFs::too_large()),
            (Some(0), FsAction::Stat) => Parcel::of(entries.next().ok_or(ErrorKind::InvalidData)?),
            (Some(0), FsAction::List) => match Vec::from_iter(entries) {
                entries if is_cut || entries.len() > VirtualFs::MAX_ENTRIES => Err(VirtualFs::too_many()),
                entries => Parcel::of(entries),
            },
            (Some(0), _) => Ok(Parcel { bytes: printed, ..Parcel::default() }),
            (Some(10), _) => Err(io::Error::new(ErrorKind::PermissionDenied, link())),
            (Some(11), _) => Err(ErrorKind::NotFound.into()),
            (Some(12), _) => Err(io::Error::other("it is not a regular file")),
            (Some(13), _) => Err(ErrorKind::NotADirectory.into()),
            (Some(_), _) => Err(io::Error::other(finished.stderr.text().trim().to_owned())),
            (None, _) => Err(ErrorKind::TimedOut.into()),
        }
    }
}

fn stat(line: &[u8]) -> Option<Stat> {
    let mut fields = std::str::from_utf8(line).ok()?.splitn(4, ' ');
    let kind = match fields.next()? {
        "f" => EntryKind::File,
        "d" => EntryKind::Folder,
        "l" => EntryKind::Link,
        _ => EntryKind::Other,
    };
    let size = fields.next()?.parse().ok().filter(|_| kind == EntryKind::File).unwrap_or(0);
    let modified = fields.next()?.parse().ok()?;
    let path = fields.next()?.strip_prefix("./")?;
    Some(Stat { path: path.strip_prefix("./").unwrap_or(path).into(), kind, size, modified })
}
