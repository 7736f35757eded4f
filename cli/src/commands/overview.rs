//! `noodle overview`.

use crate::{app::App, failure::Outcome};

#[derive(clap::Args)]
pub struct Overview {}

impl Overview {
    pub async fn run(self, _app: &App, _as_json: bool) -> Outcome {
        Err(noodle_host::Problem::new("this command is not built yet").into())
    }
}
