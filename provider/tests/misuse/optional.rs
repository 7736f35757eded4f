type Maybe = Option<String>;

#[derive(noodle::Args, serde::Deserialize, Default)]
struct Repo(#[noodle(resource = "repo")] String);

#[derive(noodle::Args, serde::Deserialize, Default)]
struct Group {
    repo: Repo,
}

#[derive(noodle::Args, serde::Deserialize)]
struct Call {
    #[noodle(resource = "repo")]
    optional: Option<String>,
    #[noodle(resource = "repo")]
    behind_an_alias: Maybe,
    newtype: Option<Repo>,
    #[noodle(resource = "repo")]
    #[serde(default)]
    defaulted: String,
    #[serde(default)]
    defaulted_group: Group,
    #[serde(default = "some_groups")]
    filled_list: Vec<Group>,
}

fn some_groups() -> Vec<Group> {
    vec![Group::default()]
}

#[derive(noodle::Args, serde::Deserialize, Default)]
#[serde(default)]
struct AllDefault {
    #[noodle(url = "site")]
    url: String,
}

fn main() {}
