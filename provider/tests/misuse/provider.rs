#[derive(noodle::Args, serde::Deserialize)]
struct Call {}

struct Tools;

#[noodle::provider(id = "My Tools", activation = "assigned", titel = "Tools")]
impl Tools {
    #[tool(readonly, timeout = 0, idempotent = "yes")]
    fn options(&self) {}

    #[tool(read_only, destructive, read_only)]
    fn contradiction(&self) {}

    #[tool(resource_list = "repo", name = "a.b")]
    fn half_a_list(&self) {}

    #[tool(name = "options")]
    fn same_name(&self) {}

    #[tool]
    fn exclusive(&mut self) {}

    #[tool]
    fn no_receiver() {}

    #[tool]
    fn loose(&self, _: &Call, _: u8) {}

    #[tool]
    fn generic<T>(&self) {}
}

struct Empty;

#[noodle::provider]
impl Empty {}

fn main() {}
