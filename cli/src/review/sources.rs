//! Finds the snapshot that a word on the command line means: a folder, or a git revision.

use std::{
    io::{Seek, Write},
    path::Path,
    process::{Command, Stdio},
};

use noodle_broker::review::{Files, Snapshot};
use noodle_host::{Problem, review::stored};

/// Where the snapshots may be in a folder that is named.
const PLACES: [&str; 3] = [".noodle/snapshots", "snapshots", ""];

/// `home` is where the snapshots are in a revision that does not say. A source with none gives an empty snapshot.
pub fn load(word: &str, home: &Path) -> Result<Snapshot, Problem> {
    let files = match Path::new(word) {
        folder if folder.is_dir() => match first_found(|place| stored::read(&folder.join(place)))? {
            none if none.is_empty() => stored::read_provider(folder)?,
            files => files,
        },
        _ => in_revision(word, home)?,
    };
    parse(&files, word)
}

/// `source` names them in an error.
pub fn parse(files: &Files, source: impl std::fmt::Display) -> Result<Snapshot, Problem> {
    Snapshot::read(files).map_err(|damage| stored::problem(damage.in_folder(source)))
}

fn first_found(read: impl Fn(&str) -> Result<Files, Problem>) -> Result<Files, Problem> {
    let mut found = PLACES.into_iter().map(read);
    found.find(|files| !files.as_ref().is_ok_and(Files::is_empty)).unwrap_or(Ok(Files::new()))
}

fn in_revision(word: &str, home: &Path) -> Result<Files, Problem> {
    let (revision, path) =
        word.split_once(':').map_or((word, None), |(revision, path)| (revision, Some(path)));
    // The folder may be gone, or not there yet, in the work tree.
    let start = if path.is_some() {
        Path::new(".")
    } else {
        home.ancestors().find(|own| own.is_dir()).unwrap_or(home)
    };
    let find = |name: &str| git(start, &["rev-parse", "--verify", "--end-of-options", name], Stdio::null());
    let tree = find(&format!("{revision}^{{tree}}")).map_err(|why| {
        Problem::new(format!("`{word}` is neither a folder nor a git revision: {why}"))
            .help("commit the snapshots to a git repository first; in a shallow checkout, fetch the revision")
    })?;
    let inside = path
        .map_or_else(|| format!("./{}", home.strip_prefix(start).unwrap_or(home).display()), str::to_owned);
    let folder = match find(&format!("{}:{inside}", String::from_utf8_lossy(&tree).trim())) {
        Ok(folder) => String::from_utf8_lossy(&folder).trim().to_owned(),
        Err(_) if path.is_none() => return Ok(Files::new()),
        Err(_) => return Err(Problem::new(format!("`{revision}` has no folder `{inside}`"))),
    };
    let failed = |why: String| Problem::new(format!("git cannot read `{word}`: {why}"));
    let listing =
        git(start, &["ls-tree", "-r", "-z", "--full-tree", &folder], Stdio::null()).map_err(failed)?;
    let listing = String::from_utf8_lossy(&listing);
    first_found(|place| {
        let entries = listing.split('\0').filter_map(|entry| {
            let (about, path) = entry.split_once('\t')?;
            let path =
                Path::new(path).strip_prefix(place).ok()?.to_str().filter(|path| Snapshot::has_file(path))?;
            Some((path.to_owned(), about.rsplit(' ').next()?))
        });
        let (paths, objects): (Vec<_>, Vec<_>) = entries.unzip();
        Ok(paths.into_iter().zip(contents(start, &objects).map_err(failed)?).collect())
    })
}

fn contents(start: &Path, objects: &[&str]) -> Result<Vec<String>, String> {
    if objects.is_empty() {
        return Ok(Vec::new());
    }
    // From a file, so that neither side waits on a full pipe.
    let request = tempfile::tempfile().and_then(|mut file| {
        writeln!(file, "{}", objects.join("\n"))?;
        file.rewind().map(|()| file)
    });
    let output = git(
        start,
        &["cat-file", "--batch=%(objectsize)"],
        request.map_err(|error| error.to_string())?.into(),
    )?;
    let mut rest = &output[..];
    let mut next = || {
        let (header, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')?);
        let (content, after) =
            after.get(1..)?.split_at_checked(str::from_utf8(header).ok()?.parse().ok()?)?;
        rest = after.get(1..)?;
        str::from_utf8(content).ok().map(stored::plain)
    };
    objects
        .iter()
        .map(|object| next().ok_or_else(|| format!("the object {object} is missing, or is no UTF-8 text")))
        .collect()
}

fn git(folder: &Path, words: &[&str], input: Stdio) -> Result<Vec<u8>, String> {
    let output = Command::new("git").current_dir(folder).args(words).stdin(input).output();
    match output.map_err(|error| format!("git cannot be run: {error}"))? {
        output if output.status.success() => Ok(output.stdout),
        output => Err(String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default().to_owned()),
    }
}
