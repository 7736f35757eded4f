#[derive(noodle::Args, serde::Deserialize)]
#[noodle(resource = "repo")]
struct Call {
    #[noodle(resorce = "repo")]
    typo: noodle::Resource,
    #[noodle(secret)]
    unknown: String,
    #[noodle]
    empty: String,
    #[noodle(resource)]
    no_kind: String,
    #[noodle(url = "a b")]
    bad_kind: String,
    #[noodle(file = "append")]
    bad_access: noodle::WriteFile,
    #[noodle(conversation = "main")]
    needless_value: String,
    #[noodle(resource = "repo", url = "site")]
    two_marks: String,
}

#[derive(noodle::Output, serde::Serialize)]
struct Listed {
    #[noodle(resource = "repo")]
    id: String,
}

fn main() {}
