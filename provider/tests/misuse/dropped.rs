use noodle::{Args, schemars::Schema};
use serde::Deserialize;

#[derive(Args, Deserialize, Default)]
struct Group {
    #[noodle(resource = "repo")]
    repo: String,
}

#[derive(Args, Deserialize)]
struct Fields {
    #[noodle(resource = "repo")]
    #[serde(alias = "repository")]
    aliased: String,
    #[noodle(check = "self < 4")]
    #[serde(alias = "n")]
    checked: u8,
    #[serde(alias = "g")]
    aliased_group: Group,
    #[noodle(resource = "repo")]
    #[serde(skip)]
    skipped: String,
    #[noodle(resource = "repo")]
    #[serde(deserialize_with = "String::deserialize")]
    converted: String,
    #[schemars(with = "noodle::Value")]
    replaced: std::collections::LinkedList<Group>,
    #[schemars(schema_with = "anything")]
    by_function: Group,
    #[noodle(url = "site")]
    #[schemars(extend("format" = "uri"))]
    extended: String,
    #[schemars(skip)]
    unlisted: String,
    #[schemars(rename = "aliased")]
    over_another: String,
}

#[derive(Args, Deserialize)]
#[schemars(transform = |schema: &mut Schema| *schema = true.into())]
struct Transformed {
    group: Group,
}

#[derive(Args, Deserialize)]
#[serde(from = "String")]
struct Converted {
    #[noodle(resource = "repo")]
    repo: String,
}

impl From<String> for Converted {
    fn from(repo: String) -> Self {
        Self { repo }
    }
}

fn main() {
    let _ = Schema::default();
}
