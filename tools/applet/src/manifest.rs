//! `noodlet.json`.

use noodle::Result;
use noodle_shared_chromium::failure;
use serde::Deserialize;

use crate::files::Files;

pub const FILE: &str = "noodlet.json";
pub const SUFFIX: &str = ".noodlet";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"an object such as {"title": "Tally"}"#)]
pub struct Manifest {
    #[serde(default, rename = "version")]
    _version: Version,
    pub title: String,
    pub description: Option<String>,
    #[serde(default = "index")]
    pub entry: String,
    width: Option<Pixels>,
    height: Option<Pixels>,
}

/// The version of this format, which is 1.
#[derive(Default, Deserialize)]
#[serde(try_from = "u64")]
struct Version;

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "u64")]
struct Pixels(u16);

impl Manifest {
    /// An error starts with the file, and the line if there is one.
    pub fn of(files: &Files) -> Result<Self> {
        let file = files.name_of(FILE);
        if let Files::Folder(folder) = files
            && !folder.name().ends_with(SUFFIX)
        {
            return Err(failure!("{}: the name of an applet's folder ends in {SUFFIX}.", folder.name()));
        }
        let bytes = files.read(FILE).map_err(|error| {
            failure!(r#"{file}: an applet needs this file, with at least {{"title": "…"}}. {error}"#)
        })?;
        let text = str::from_utf8(&bytes).map_err(|_| failure!("{file}:1: save it as UTF-8."))?;
        let text = text.trim_start_matches('\u{feff}');
        let mut manifest: Self = serde_json::from_str(text).map_err(|error| {
            let message = error.to_string();
            let message = message.rsplit_once(" at line ").map_or(&*message, |(start, _)| start);
            failure!("{file}:{}: {message}.", error.line().max(1))
        })?;
        manifest.entry = manifest.entry.trim_start_matches("./").to_owned();
        if let Err(error) = files.read(&manifest.entry) {
            let line = text.lines().position(|line| line.contains("\"entry\"")).unwrap_or(0) + 1;
            return Err(failure!(
                "{file}:{line}: the first page, {:?}, cannot be read. {error}",
                manifest.entry
            ));
        }
        Ok(manifest)
    }

    pub fn size(&self) -> (u16, u16) {
        (self.width.map_or(1024, |width| width.0), self.height.map_or(768, |height| height.0))
    }
}

impl TryFrom<u64> for Version {
    type Error = &'static str;

    fn try_from(version: u64) -> Result<Self, Self::Error> {
        (version == 1).then_some(Self).ok_or("this Noodle reads only version 1")
    }
}

impl TryFrom<u64> for Pixels {
    type Error = &'static str;

    fn try_from(pixels: u64) -> Result<Self, Self::Error> {
        let pixels = u16::try_from(pixels).ok().filter(|pixels| (200..=4096).contains(pixels));
        pixels.map(Self).ok_or("a width or height is 200 to 4096 pixels")
    }
}

fn index() -> String {
    "index.html".into()
}
