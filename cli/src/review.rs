//! What waits for review, for the commands and the console.

pub mod sources;

use std::io::IsTerminal;

use noodle_broker::{
    Status,
    review::{Report, Snapshot, Style},
};
use noodle_host::{
    Problem, Problems,
    review::{
        self, Servers, Taken, Unreviewed,
        stored::{self, Update},
    },
};

use crate::{
    app::{App, Purpose, Running},
    failure::{DONE, Failure},
    output,
};

/// A connection whose server differs from its pin.
#[derive(serde::Serialize)]
pub struct Waiting {
    pub connection: String,
    /// What [`accept`] takes, so that only what was shown is accepted.
    pub digest: String,
    pub report: Report,
}

/// What waits for review, among the servers that this host has reached.
pub fn waiting(app: &App, running: &Running) -> Result<Vec<Waiting>, Failure> {
    let all = unreviewed(app, running)?.into_iter();
    Ok(all
        .map(|(connection, Unreviewed { digest, report, .. })| Waiting { connection, digest, report })
        .collect())
}

/// Pins a connection anew. False if nothing waits under that digest any more.
pub fn accept(app: &App, running: &Running, connection: &str, digest: &str) -> Result<bool, Failure> {
    let mut all = unreviewed(app, running)?.into_iter();
    let Some((_, Unreviewed { taken, .. })) =
        all.find(|(name, own)| name == connection && own.digest == digest)
    else {
        return Ok(false);
    };
    if !taken.problems.is_empty() {
        return Err(Problems(taken.problems).into());
    }
    Update::new(&app.layout.snapshots(), &taken.snapshot, Some(connection))?.apply()?;
    Ok(true)
}

fn unreviewed(app: &App, running: &Running) -> Result<Vec<(String, Unreviewed)>, Failure> {
    let config = running.host.config()?;
    let mut reports: Vec<_> = config.bots().flat_map(|bot| running.host.servers(bot)).collect();
    // A bot whose server started before an update still has the tools that were pinned.
    reports.retain(|report| report.has_unreviewed());
    let mut all = Vec::new();
    for (name, server) in review::reached(&reports) {
        all.extend(config.unreviewed(&app.providers, &server)?.map(|own| (name, own)));
    }
    Ok(all)
}

/// Things as they are now, and whether every connection's tools are known.
///
/// Connections are taken from their pins if `offline`, and otherwise only if they are down. `Err` in the result is the
/// exit status after a signal.
pub async fn now(app: &App, offline: bool) -> Result<Result<(Taken, bool), u8>, Failure> {
    let (mut reports, mut is_whole) = (Vec::new(), true);
    if !offline {
        let reach = async |running: &Running| {
            reports.extend(running.survey().await?.into_iter().flat_map(|own| own.servers));
            Ok(DONE)
        };
        match app.with_broker(Purpose::Pin, reach).await? {
            DONE => {}
            status => return Ok(Err(status)),
        }
    }
    let (config, reached): (_, Servers) = (app.config()?, review::reached(&reports));
    let down = reports.iter().filter_map(|report| match &report.status {
        Status::Down(why) if !reached.contains_key(&report.name) => Some((&report.name, why)),
        _ => None,
    });
    for (name, why) in std::collections::BTreeMap::from_iter(down) {
        output::note(format_args!("{name} is down, so its pin stays as it is: {why}"));
        is_whole = false;
    }
    let servers = config.with_pins(reached)?;
    for (name, _) in config.connections().filter(|(name, _)| offline && !servers.contains_key(*name)) {
        output::note(format_args!(
            "{name} has no pin, so its tools are not known: run `noodle snapshot` where it can be reached"
        ));
        is_whole = false;
    }
    Ok(Ok((config.snapshot(&app.providers, servers)?, is_whole)))
}

/// A snapshot as it would be read back from its files.
pub fn as_stored(snapshot: &Snapshot) -> Result<Snapshot, Problem> {
    Snapshot::read(&snapshot.files()).map_err(stored::problem)
}

/// What things as they are now are held against: the stored snapshot or, if that is only pins, those under the
/// configuration of now.
pub fn baseline(app: &App, stored: Snapshot) -> Result<Snapshot, Failure> {
    if stored.setup.is_some() {
        return Ok(stored);
    }
    let config = app.config()?;
    Ok(as_stored(&config.snapshot(&app.providers, config.with_pins(Servers::new())?)?.snapshot)?)
}

/// Colours, if standard output is a terminal that wants them.
pub fn terminal_style() -> Style {
    let is_wanted = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    if is_wanted && std::io::stdout().is_terminal() { Style::Coloured } else { Style::Plain }
}
