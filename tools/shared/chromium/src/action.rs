//! What can be done on a page. The structs are the arguments that both tools take, and what a bot reads of them.

use std::time::Duration;

use noodle::{Args, WriteFile};
use serde::{Deserialize, Serialize};

/// How long an action may take, unless it says.
const SECONDS: f64 = 30.0;
const MAX_SECONDS: f64 = 100.0;

/// One thing to do on a tab.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Goes to a URL.
    Navigate(String),
    /// Goes back in the tab's history.
    Back,
    /// Goes forward in it.
    Forward,
    /// Loads the page again.
    Reload,
    /// Gives the outline.
    Inspect(Inspect),
    /// Clicks an element.
    Click(Click),
    /// Moves the pointer to an element.
    Hover(Hover),
    /// Replaces a field's text.
    Fill(Fill),
    /// Chooses from a list.
    Select(Select),
    /// Presses a key.
    Key(Key),
    /// Scrolls.
    Scroll(Scroll),
    /// Waits for text.
    Wait(Wait),
    /// Runs JavaScript.
    Eval(Eval),
    /// Answers a dialog.
    Dialog(Dialog),
    /// Gives a PNG.
    Screenshot(Screenshot),
}

/// Arguments of `inspect`.
#[derive(Debug, Clone, Default, PartialEq, Args, Serialize, Deserialize)]
pub struct Inspect {
    /// Show only this element and what is in it.
    pub r#ref: Option<String>,
    /// How many lines to skip, to read on in a long outline.
    pub offset: Option<usize>,
}

/// Arguments of `click`.
#[derive(Debug, Clone, Default, PartialEq, Args, Serialize, Deserialize)]
pub struct Click {
    /// The element, from `inspect`: `e12`.
    pub r#ref: String,
    /// Click twice.
    pub double: Option<bool>,
    /// Use the right button.
    pub right: Option<bool>,
}

/// Arguments of `hover`.
#[derive(Debug, Clone, PartialEq, Args, Serialize, Deserialize)]
pub struct Hover {
    /// The element, from `inspect`: `e12`.
    pub r#ref: String,
}

/// Arguments of `fill`.
#[derive(Debug, Clone, PartialEq, Args, Serialize, Deserialize)]
pub struct Fill {
    /// The field, from `inspect`: `e12`.
    pub r#ref: String,
    /// Its new content. A date is `2030-01-31`, and a time `14:05`.
    pub text: String,
    /// Press Enter afterwards.
    pub submit: Option<bool>,
}

/// Arguments of `select`.
#[derive(Debug, Clone, PartialEq, Args, Serialize, Deserialize)]
pub struct Select {
    /// The list, from `inspect`: `e12`.
    pub r#ref: String,
    /// The label or value of each option to choose.
    pub options: Vec<String>,
}

/// Arguments of `key`.
#[derive(Debug, Clone, PartialEq, Args, Serialize, Deserialize)]
pub struct Key {
    /// A character or a key's name, after any modifiers: `Enter`, `Escape`, `ArrowDown`, `Shift+Tab`, `Control+a`.
    pub key: String,
    /// An element to focus first.
    pub r#ref: Option<String>,
}

/// Arguments of `scroll`.
#[derive(Debug, Clone, PartialEq, Args, Serialize, Deserialize)]
pub struct Scroll {
    /// Alone, an element to bring into view. With a distance, one in the area to scroll.
    pub r#ref: Option<String>,
    /// Pixels down, or up if negative. With no arguments, one screen.
    pub down: Option<i32>,
    /// Pixels to the right, or to the left if negative.
    pub right: Option<i32>,
}

/// Arguments of `wait`.
#[derive(Debug, Clone, PartialEq, Args, Serialize, Deserialize)]
pub struct Wait {
    /// Text that has to appear.
    pub text: Option<String>,
    /// Text that has to disappear.
    pub gone: Option<String>,
    /// Text that the page's URL has to contain.
    pub url: Option<String>,
    /// How long to wait at most; 30 by default. With nothing to wait for, how long to pause.
    #[schemars(range(min = 0, max = 100))]
    pub seconds: Option<f64>,
}

/// Arguments of `eval`.
#[derive(Debug, Clone, PartialEq, Args, Serialize, Deserialize)]
pub struct Eval {
    /// JavaScript, whose last value is the result. It may use `await`.
    pub script: String,
    /// An element. The script is then a function that gets it, in its frame: `element => element.value`.
    pub r#ref: Option<String>,
    /// How long it may run; 30 by default.
    #[schemars(range(min = 0, max = 100))]
    pub seconds: Option<f64>,
}

/// Arguments of `dialog`.
#[derive(Debug, Clone, PartialEq, Args, Serialize, Deserialize)]
pub struct Dialog {
    /// OK if true, and Cancel if false.
    pub accept: bool,
    /// The answer to a prompt.
    pub text: Option<String>,
}

/// Arguments of `screenshot`.
#[derive(Args, Deserialize)]
pub struct SaveScreenshot {
    /// Where the PNG goes.
    #[noodle(file = "write")]
    pub output: WriteFile,
    /// What it shows.
    #[serde(flatten)]
    pub view: Screenshot,
}

/// What a picture shows.
#[derive(Debug, Clone, Default, PartialEq, Args, Serialize, Deserialize)]
pub struct Screenshot {
    /// Show only this element.
    pub r#ref: Option<String>,
    /// Show the whole page, and not only what is in view.
    pub full_page: Option<bool>,
}

impl Action {
    /// Whether it may do what cannot be undone.
    pub fn has_effects(&self) -> bool {
        !matches!(self, Self::Inspect(_) | Self::Wait(_) | Self::Screenshot(_))
    }

    /// How long it may take before the page counts as stuck.
    pub(crate) fn patience(&self) -> Duration {
        match self {
            Self::Eval(eval) => duration(eval.seconds),
            Self::Wait(wait) => duration(wait.seconds) + Duration::from_secs(10),
            _ => duration(None),
        }
    }
}

pub(crate) fn duration(seconds: Option<f64>) -> Duration {
    Duration::try_from_secs_f64(seconds.unwrap_or(SECONDS).min(MAX_SECONDS)).unwrap_or_default()
}
