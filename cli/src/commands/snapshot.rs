//! `noodle snapshot`.

use std::path::PathBuf;

use noodle::json;
use noodle_broker::Status;
use noodle_host::{Problems, pins};

use crate::{
    app::{App, Purpose},
    failure::{DONE, Outcome, REFUSED},
    output::{self, indented, line},
};

#[derive(clap::Args)]
pub struct Snapshot {
    /// Where the files go [default: snapshots beside the configuration]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write nothing; show what differs
    #[arg(long)]
    check: bool,
}

impl Snapshot {
    pub async fn run(&self, app: &App, as_json: bool) -> Outcome {
        let folder = self.out.clone().unwrap_or_else(|| app.layout.snapshots());
        app.with_broker(Purpose::Pin, async |running| {
            let (mut snapshot, mut is_whole) = (pins::Snapshot::default(), true);
            for own in running.survey().await? {
                snapshot.add(&own.catalog, &own.servers);
                for server in own.servers {
                    if let Status::Down(why) = server.status {
                        output::note(format_args!("{} is down, so its snapshot stays as it is: {why}", server.name));
                        is_whole = false;
                    } else if !server.problems.is_empty() {
                        return Err(Problems(server.problems).into());
                    }
                }
            }
            let differences = snapshot.differences(&folder);
            if !self.check {
                snapshot.write(&folder)?;
            }
            if as_json {
                output::json(&json!({ "changed": differences.iter().map(|own| own.path.to_string_lossy()).collect::<Vec<_>>() }));
            }
            for own in differences.iter().filter(|_| !as_json) {
                let path = own.path.to_string_lossy();
                let diff = || similar::TextDiff::from_lines(&own.stored, &own.current).unified_diff().header(&path, &path).to_string();
                line(if self.check { indented(diff().trim_end(), "") } else { format!("Wrote {path}") });
            }
            Ok(if is_whole && (differences.is_empty() || !self.check) { DONE } else { REFUSED })
        })
        .await
    }
}
