//! An applet's files, and the origin that serves them.

use std::{
    collections::BTreeMap,
    io::{self, Read},
    sync::Arc,
};

use noodle::Folder;
use noodle_shared_chromium::{Origin, Response};
use parking_lot::Mutex;
use url::Url;

/// The most bytes in one file, and in all the files of a presented applet.
pub const MAX_BYTES: u64 = 32 << 20;

#[derive(Clone)]
pub enum Files {
    /// Read where they are, so that what is hidden and what a link leads to stay out of reach.
    Folder(Folder),
    /// As they were presented.
    Copy(Arc<BTreeMap<String, Vec<u8>>>),
}

/// One applet's origin.
pub struct Server {
    root: Url,
    files: Mutex<Files>,
}

impl Files {
    pub fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        if path.split('/').any(is_private) {
            return Err(io::Error::other("No name in an applet starts with a dot."));
        }
        let file = match self {
            Self::Folder(folder) => folder.file(path)?,
            Self::Copy(files) => return files.get(path).cloned().ok_or(io::ErrorKind::NotFound.into()),
        };
        if file.size()? > MAX_BYTES {
            let message = format!("{} is over {} MiB.", file.name(), MAX_BYTES >> 20);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        let mut bytes = Vec::new();
        file.take(MAX_BYTES).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// A file's name in messages.
    pub fn name_of(&self, path: &str) -> String {
        match self {
            Self::Folder(folder) => folder.name_of(path),
            Self::Copy(_) => path.to_owned(),
        }
    }
}

/// Whether a name is left out of an applet, as `.git` is.
pub fn is_private(name: &str) -> bool {
    name.starts_with('.')
}

impl Server {
    /// Its host is in a domain that cannot exist.
    pub fn new(id: &str, files: Files) -> Result<Self, url::ParseError> {
        Ok(Self { root: format!("https://{id}.invalid/").parse()?, files: Mutex::new(files) })
    }

    pub fn files(&self) -> Files {
        self.files.lock().clone()
    }

    pub fn replace(&self, files: Files) {
        *self.files.lock() = files;
    }

    pub fn url_of(&self, path: &str) -> Url {
        let mut url = self.root.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.clear().extend(path.split('/'));
        }
        url
    }

    /// The file that a URL of this origin names.
    pub fn path_of(&self, url: &Url) -> Option<String> {
        let path = url.path().strip_prefix('/').filter(|_| url.origin() == self.root.origin())?;
        let index = if url.path().ends_with('/') { "index.html" } else { "" };
        Some(percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned() + index)
    }
}

impl Origin for Server {
    fn get(&self, url: &Url) -> Option<Response> {
        let path = self.path_of(url)?;
        let refuse = |status, text: String| {
            Some(Response { status, media_type: "text/plain".into(), body: text.into() })
        };
        let body = match self.files().read(&path) {
            Ok(body) => body,
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                return refuse(500, error.to_string());
            }
            Err(_) => return refuse(404, "No such file.".into()),
        };
        let kind = mime_guess::from_path(&path).first_or_octet_stream();
        // A file that is not UTF-8 says what it is by its own means.
        let is_utf8 = kind.type_() == "text" && str::from_utf8(&body).is_ok();
        let media_type = format!("{kind}{}", if is_utf8 { "; charset=utf-8" } else { "" });
        Some(Response { status: 200, media_type, body })
    }
}
