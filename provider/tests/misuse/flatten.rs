use std::collections::BTreeMap;

use noodle::Args;
use serde::Deserialize;

#[derive(Args, Deserialize)]
struct Group {
    #[noodle(resource = "repo")]
    repo: String,
}

#[derive(Args, Deserialize)]
#[serde(tag = "kind")]
enum Plain {
    Named { repo: String },
}

#[derive(Args, Deserialize)]
enum External {
    Marked(Group),
}

#[derive(Args, Deserialize)]
struct SameName {
    #[serde(flatten)]
    marked: Group,
    #[serde(flatten)]
    plain: Plain,
}

#[derive(Args, Deserialize)]
#[serde(tag = "repo")]
enum SameAsTag {
    Marked(Group),
}

#[derive(Args, Deserialize)]
struct Loose {
    #[serde(flatten)]
    optional: Option<Group>,
    #[serde(flatten)]
    map: BTreeMap<String, Group>,
    #[serde(flatten)]
    external: External,
    #[noodle(resource = "repo")]
    #[serde(flatten)]
    marked: BTreeMap<String, String>,
}

fn main() {}
