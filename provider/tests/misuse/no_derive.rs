#[derive(schemars::JsonSchema, serde::Deserialize)]
struct Inner {
    repo: String,
}

#[derive(noodle::Args, serde::Deserialize)]
struct Call {
    inner: Inner,
}

fn main() {}
