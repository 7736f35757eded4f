#![allow(unreachable_patterns)]

use noodle::Args;
use serde::Deserialize;

#[derive(Args, Deserialize)]
struct Group {
    #[noodle(resource = "repo")]
    repo: String,
}

#[derive(Args, Deserialize)]
#[serde(untagged)]
enum Untagged {
    Marked(Group),
    Plain { repo: String },
}

#[derive(Args, Deserialize)]
#[serde(tag = "kind")]
enum Tagged {
    #[serde(alias = "old")]
    Marked(Group),
    #[serde(other)]
    Unknown,
}

#[derive(Args, Deserialize)]
enum Twice {
    A(Group),
    #[serde(rename = "A")]
    B(String),
}

fn main() {}
