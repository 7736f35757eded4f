#[derive(noodle::Args, serde::Deserialize)]
struct Link {
    #[noodle(conversation_link)]
    link: String,
}

#[derive(noodle::Args, serde::Deserialize)]
struct Nested {
    links: Vec<Link>,
}

#[derive(noodle::Output, serde::Serialize)]
struct Names(Vec<String>);

struct Tools;

#[noodle::provider]
impl Tools {
    #[tool]
    fn no_conversation(&self, _: Nested) {}

    #[tool]
    fn bare_argument(&self, _: String) {}

    #[tool]
    fn bare_list(&self) -> noodle::Result<Names> {
        Ok(Names(Vec::new()))
    }

    #[tool(resource_list = "repo", path = "/repos")]
    fn text_list(&self) -> String {
        String::new()
    }
}

fn main() {}
