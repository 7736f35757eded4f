//! `noodle log`.

use std::time::Duration;

use jiff::{Span, Timestamp, Zoned, civil::DateTime, tz::TimeZone};
use noodle_broker::record::{Outcome as Ending, Verdict};
use noodle_host::store::{self, Filter, LogEntry};
use noodle_schemas::visible;

use crate::{
    app::App,
    failure::{DONE, Outcome},
    output::{self, local},
};

#[derive(clap::Args)]
pub struct Log {
    /// Only this bot's calls
    #[arg(long, value_name = "NAME")]
    bot: Option<String>,
    /// Only calls of PROVIDER, or of PROVIDER/TOOL; `*` stands for anything
    #[arg(long, value_name = "PATTERN")]
    tool: Option<String>,
    /// Only calls that named this ID, or KIND:ID
    #[arg(long, value_name = "ID")]
    resource: Option<String>,
    /// allow, ask or deny
    #[arg(long, value_parser = word::<Verdict>)]
    decision: Option<Verdict>,
    /// started, ok, failed, refused, waiting, withheld or cancelled
    #[arg(long, value_parser = word::<Ending>)]
    outcome: Option<Ending>,
    /// From this long ago (2h, 3d) or this time (2030-01-31, 2030-01-31T09:00)
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Timestamp>,
    /// Up to this long ago, or this time
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    until: Option<Timestamp>,
    /// Show the newest N that match; 0 shows all
    #[arg(short = 'n', long, value_name = "N", default_value = "100")]
    limit: u32,
    /// Go on showing calls as they come
    #[arg(short, long)]
    follow: bool,
}

/// Entries are read a range of numbers at a time, so that memory does not grow with the record.
const PAGE: u32 = 10_000;

impl Log {
    pub fn run(self, app: &App, as_json: bool) -> Outcome {
        let Self { bot, tool, resource, decision, outcome, since, until, limit, follow } = self;
        let filter =
            Filter { bot, tool: tool.map(Filter::tool_pattern), resource, decision, outcome, since, until };
        let log = store::Log::new(&app.layout);
        let print = |entries: &[LogEntry]| {
            entries
                .iter()
                .all(|entry| if as_json { output::json(entry) } else { output::line(describe(entry)) })
        };
        let (mut shown, mut last) = (0, log.last()?);
        if limit > 0 {
            let entries = log.read(&filter, 0..=last, limit)?;
            if entries.is_empty() && !follow && !as_json {
                output::note("No call on record matches.");
            } else if entries.len() == limit as usize && !as_json {
                output::note(format_args!("The newest {limit}; `-n 0` shows all."));
            }
            if !print(&entries) {
                return Ok(DONE);
            }
            shown = last;
        }
        loop {
            while shown < last {
                let end = last.min(shown + i64::from(PAGE));
                if !print(&log.read(&filter, shown + 1..=end, PAGE)?) {
                    return Ok(DONE);
                }
                shown = end;
            }
            if !follow {
                return Ok(DONE);
            }
            std::thread::sleep(Duration::from_millis(100));
            last = log.last()?;
        }
    }
}

fn describe(entry: &LogEntry) -> String {
    let LogEntry {
        time, bot, tool, resources, decision, check, outcome, code, duration_us, arguments, ..
    } = entry;
    let took = format!("{:.1}ms", *duration_us as f64 / 1000.0);
    let why = [
        code.clone(),
        check.as_ref().map(|check| format!("by {check}")),
        arguments.as_ref().map(ToString::to_string),
    ];
    let fields = [
        local(*time),
        bot.clone(),
        tool.clone(),
        decision.clone(),
        outcome.clone(),
        took,
        resources.join(" "),
    ];
    let fields: Vec<_> =
        fields.into_iter().chain(why.into_iter().flatten()).filter(|field| !field.is_empty()).collect();
    visible(&fields.join("  ")).into_owned()
}

fn word<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(text.into())
}

fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let on_this_clock = || text.parse::<DateTime>().and_then(|time| TimeZone::system().to_timestamp(time));
    let ago = || {
        text.parse::<Span>()
            .and_then(|span| Zoned::now().checked_sub(span.abs()))
            .map(|then| then.timestamp())
    };
    text.parse()
        .or_else(|_| on_this_clock())
        .or_else(|_| ago())
        .map_err(|_| "write how long ago (2h, 3d) or a time (2030-01-31, 2030-01-31T09:00)")
}
