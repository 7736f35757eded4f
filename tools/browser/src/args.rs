//! The arguments that only the browser takes. Those of actions on a page are shared with applets.

use noodle::{Args, ReadFile, Resource, WriteFile};
use noodle_shared_chromium::action;
use serde::Deserialize;

#[derive(Args, Deserialize)]
pub struct Whole {
    /// The browser to use.
    #[noodle(resource = "browser")]
    pub browser: Resource,
}

#[derive(Args, Deserialize)]
pub struct Place {
    /// The browser to use.
    #[noodle(resource = "browser")]
    pub browser: Resource,
    /// The tab's number, if not the current one.
    pub tab: Option<u32>,
}

// A tool's own arguments, after those that name the tab.
#[derive(Args, Deserialize)]
pub struct On<T> {
    #[serde(flatten)]
    pub place: Place,
    #[serde(flatten)]
    pub own: T,
}

#[derive(Args, Deserialize)]
pub struct Open {
    /// The browser to use.
    #[noodle(resource = "browser")]
    pub browser: Resource,
    /// An http or https URL. Without one, the tab is empty.
    pub url: Option<String>,
}

#[derive(Args, Deserialize)]
pub struct Navigate {
    /// An http or https URL.
    pub url: String,
}

#[derive(Args, Deserialize)]
pub struct Download {
    /// Where the file goes.
    #[noodle(file = "write")]
    pub output: WriteFile,
    /// A link or button to click, from `inspect`.
    pub r#ref: Option<String>,
    /// An http or https URL, in place of `ref`.
    pub url: Option<String>,
}

#[derive(Args, Deserialize)]
pub struct Upload {
    /// The field or button, from `inspect`: `e12`.
    pub r#ref: String,
    /// The files.
    #[noodle(file = "read")]
    #[schemars(length(min = 1, max = 100))]
    pub files: Vec<ReadFile>,
}

#[derive(Args, Deserialize)]
pub struct Present {
    /// Where to post it.
    #[noodle(conversation)]
    pub conversation: String,
    /// What to say with it.
    pub message: Option<String>,
    #[serde(flatten)]
    pub view: action::Screenshot,
}
