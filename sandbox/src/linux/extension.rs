//! A provider whose calls run in a confined process, one for each bot.

pub(super) mod guest;
mod handles;
mod lockdown;
mod messages;
mod process;
mod system_calls;

use std::{
    collections::HashMap,
    io,
    sync::Arc,
    time::{Duration, Instant},
};

pub use lockdown::can_confine_extensions;
use messages::ToExtension;
pub(super) use messages::{answer, outcome};
use noodle::{
    Arguments, BotId, Companion, Context, Manifest, Need, Provider, Site, Tool, ToolResult, hosting,
};
use parking_lot::Mutex;
use process::Process;

use super::relaunch::{EXTENSION, Relaunch};

/// After this many ends with no answer between them, each start waits twice as long as the last, from a second.
const CRASHES_BEFORE_WAITING: u32 = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(30);

type Report = Arc<dyn Fn(&str) + Send + Sync>;

/// Runs a provider with nothing but its entitlements and the handles of each call.
///
/// The provider given here only describes itself and makes companions. Its calls go to the one with the same id that
/// [`Relaunch::enter`] is given.
pub struct Extension {
    provider: Arc<dyn Provider>,
    relaunch: Relaunch,
    report: Report,
    bots: Mutex<HashMap<BotId, Slot>>,
}

#[derive(Default)]
struct Slot {
    process: Option<Arc<Process>>,
    crashes: u32,
    not_before: Option<Instant>,
}

impl Extension {
    /// An extension that has not started. `report` takes each line that it prints on standard error.
    pub fn new(
        provider: Arc<dyn Provider>,
        relaunch: Relaunch,
        report: impl Fn(&str) + Send + Sync + 'static,
    ) -> Self {
        Self { provider, relaunch, report: Arc::new(report), bots: Mutex::default() }
    }

    fn process(&self, bot: &BotId) -> io::Result<Arc<Process>> {
        let mut bots = self.bots.lock();
        let slot = bots.entry(bot.clone()).or_default();
        if let Some(process) = slot.process.as_ref().filter(|process| process.is_alive()) {
            return Ok(process.clone());
        }
        if let Some(wait) = slot.not_before.and_then(|time| time.checked_duration_since(Instant::now())) {
            let seconds = wait.as_secs() + 1;
            return Err(io::Error::other(format!(
                "it keeps crashing. Try again in {seconds} s, and tell the operator"
            )));
        }
        can_confine_extensions().map_err(io::Error::other)?;
        let manifest = self.provider.manifest();
        let programs = manifest.needs.keys().filter(|need| matches!(need, Need::Program(_)));
        let programs = programs.filter_map(|need| hosting::find_program(&manifest, need).ok());
        let mut arguments = self.relaunch.arguments.clone();
        arguments.extend([EXTENSION, &manifest.id, bot.as_str()].map(Into::into));
        arguments.extend(programs.map(Into::into));
        Ok(slot
            .process
            .insert(Process::start(format!("{} of {bot}", manifest.id), arguments, self.report.clone())?)
            .clone())
    }

    /// Counts a crash once, however many calls it failed.
    fn note(&self, bot: &BotId, process: &Arc<Process>, has_answered: bool) {
        let mut bots = self.bots.lock();
        let Some(slot) = bots.get_mut(bot) else { return };
        if has_answered {
            slot.crashes = 0;
        } else if slot.process.take_if(|own| Arc::ptr_eq(own, process)).is_some() {
            slot.crashes += 1;
            let wait = |extra: u32| LONGEST_WAIT.min(Duration::from_secs(1 << extra.min(8)));
            slot.not_before =
                slot.crashes.checked_sub(CRASHES_BEFORE_WAITING).map(|extra| Instant::now() + wait(extra));
        }
    }
}

#[noodle::async_trait]
impl Provider for Extension {
    fn manifest(&self) -> Manifest {
        self.provider.manifest()
    }

    fn tools(&self) -> Vec<Tool> {
        self.provider.tools()
    }

    async fn call(self: Arc<Self>, tool: &str, arguments: Arguments, context: Context) -> ToolResult {
        let bot = context.bot().clone();
        let outcome = async {
            let process = self.process(&bot)?;
            let result = process.call(tool, &arguments, context).await?;
            self.note(&bot, &process, result.is_some());
            Ok(result.unwrap_or_else(hosting::crashed))
        };
        outcome.await.unwrap_or_else(|error: io::Error| {
            ToolResult::error(format!("The tool was not started: {error}."))
        })
    }

    async fn released(&self, bot: &BotId, kind: &str, id: &str) {
        if let Some(process) = self.bots.lock().get(bot).and_then(|slot| slot.process.as_ref()) {
            process.notify(0, &ToExtension::Released { kind: kind.into(), id: id.into() });
        }
    }

    fn companion(&self, site: Site) -> Option<Arc<dyn Companion>> {
        self.provider.companion(site)
    }

    fn is_confined(&self) -> bool {
        true
    }

    fn rest(&self, bot: &BotId) {
        let idle =
            self.bots.lock().get_mut(bot).and_then(|slot| slot.process.take_if(|process| process.is_idle()));
        idle.iter().for_each(|process| process.end());
    }
}

impl Drop for Extension {
    fn drop(&mut self) {
        self.bots.get_mut().values().flat_map(|slot| &slot.process).for_each(|process| process.end());
    }
}
