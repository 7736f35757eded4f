#[derive(noodle::Args, serde::Deserialize)]
struct Call {
    #[noodle(file = "read")]
    path: std::path::PathBuf,
    #[noodle(file = "read")]
    text: String,
    #[noodle(file = "write")]
    wrong_handle: noodle::ReadFile,
    #[noodle(resource = "repo")]
    number: u32,
    #[noodle(url = "site")]
    resource: noodle::Resource,
    unmarked: Vec<noodle::Folder>,
    unmarked_id: Option<noodle::Resource>,
}

fn main() {}
