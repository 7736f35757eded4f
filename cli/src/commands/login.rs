//! `noodle login`.

use crate::{app::App, failure::Outcome};

#[derive(clap::Args)]
pub struct Login {}

impl Login {
    pub async fn run(self, _app: &App, _as_json: bool) -> Outcome {
        Err(noodle_host::Problem::new("this command is not built yet").into())
    }
}
