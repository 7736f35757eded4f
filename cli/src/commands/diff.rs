//! `noodle diff`.

use crate::{app::App, failure::Outcome};

#[derive(clap::Args)]
pub struct Diff {}

impl Diff {
    pub async fn run(
        self,
        _app: impl FnOnce() -> Result<App, crate::failure::Failure>,
        _as_json: bool,
    ) -> Outcome {
        Err(noodle_host::Problem::new("this command is not built yet").into())
    }
}
