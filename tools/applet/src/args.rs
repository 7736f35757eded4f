//! The arguments that only applets take. Those of actions on a page are shared with the browser.

use noodle::{Args, Folder};
use serde::Deserialize;

#[derive(Args, Deserialize)]
#[serde(tag = "from", rename_all = "lowercase")]
pub enum Which {
    /// An applet of your own.
    Workspace {
        /// The applet's folder: `Tally.noodlet`.
        #[noodle(file = "folder")]
        folder: Folder,
    },
    /// An applet that was presented.
    Conversation {
        /// Where it was presented.
        #[noodle(conversation)]
        conversation: String,
        /// Its `noodlet://` link.
        #[noodle(conversation_link)]
        link: String,
    },
}

// A tool's own arguments, beside those that name the applet.
#[derive(Args, Deserialize)]
pub struct On<T> {
    #[serde(flatten)]
    pub which: Which,
    #[serde(flatten)]
    pub own: T,
}

#[derive(Args, Deserialize)]
pub struct List {
    /// Where to look: `.` for the whole workspace.
    #[noodle(file = "folder")]
    pub folder: Folder,
}

#[derive(Args, Deserialize)]
pub struct Own {
    /// The applet's folder: `Tally.noodlet`.
    #[noodle(file = "folder")]
    pub folder: Folder,
}

#[derive(Args, Deserialize)]
pub struct Logs {
    /// Show only the entries after this number.
    pub after: Option<u64>,
}

#[derive(Args, Deserialize)]
pub struct Present {
    /// The applet's folder: `Tally.noodlet`.
    #[noodle(file = "folder")]
    pub folder: Folder,
    /// Where to post it.
    #[noodle(conversation)]
    pub conversation: String,
    /// What to say with the link. The default is the applet's title.
    pub message: Option<String>,
}
