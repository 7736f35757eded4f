//! One of a bot's servers, held against its pin.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::{Arc, atomic::Ordering},
    time::Instant,
};

use noodle_broker::{Status, ToolList, Upstream, review::ProviderRecord};

use super::catalog::View;
use crate::{
    ConfigHost, ServerReport, ServerSpec,
    live::stamp::Stamp,
    overlay::{Applied, Fits, Terms},
    pins::{self, Absent, HOW_TO_REVIEW, Pin, Pins},
};

pub(super) struct Server {
    pub spec: ServerSpec,
    pub upstream: Arc<dyn Upstream>,
    pub has_bare_names: bool,
    pub last_start: Option<Instant>,
    pub pin_file: (PathBuf, Stamp),
    pub secret_files: Vec<(PathBuf, Stamp)>,
    /// Each tool as it is pinned or, without a pin, as it first was under this configuration.
    pub reviewed: ToolList,
    /// The last pin that it had. It holds if the file cannot be written, or is taken away.
    last_pin: Option<Arc<ProviderRecord>>,
}

fn wants_pin(terms: &Terms) -> bool {
    terms.table().pin != Some(false)
}

impl Server {
    pub fn open(host: &ConfigHost, spec: ServerSpec, terms: &Terms) -> Self {
        let is_needless = host.only_decides.load(Ordering::Relaxed) && wants_pin(terms);
        let upstream = match is_needless.then(|| host.pins.read(&spec.layout, &spec.name)) {
            Some(Pin::Found(pin)) => Arc::new(Absent(pin)),
            // The pin's own problem is what is reported.
            Some(Pin::Lost(_) | Pin::Damaged(_)) => {
                Arc::new(Absent(Arc::new(ProviderRecord::of_server(&spec.name, "", Vec::new()))))
            }
            Some(Pin::None) | None => host.options.connector.open(spec.clone(), host.on_change(&spec.bot)),
        };
        let path = Pin::path(&spec.layout, &spec.name);
        let (has_bare_names, last_start, secret_files, reviewed, last_pin) = Default::default();
        let pin_file = (path.clone(), Stamp::of(&path));
        Self { spec, upstream, has_bare_names, last_start, pin_file, secret_files, reviewed, last_pin }
    }

    /// Its pin, which is made from `first_use` if it has none. With it, why it is not on disk.
    fn pin(
        &mut self,
        pins: &Pins,
        first_use: impl FnOnce() -> Option<ProviderRecord>,
    ) -> (Pin, Option<String>) {
        let (layout, name) = (&self.spec.layout, &self.spec.name);
        let (mut pin, mut why) = (pins.read(layout, name), String::new());
        if let (Pin::None, None) = (&pin, &self.last_pin) {
            self.last_pin = first_use().map(Arc::new);
            let failure = self.last_pin.as_ref().and_then(|first| Pin::create(layout, first).err());
            why.extend(failure.map(|error| format!(" ({}: {error})", self.pin_file.0.display())));
            pin = pins.read(layout, name);
        }
        match pin {
            Pin::Found(ref found) => self.last_pin = Some(found.clone()),
            Pin::None => {
                let lack = format!(
                    "{name} has no snapshot{why}, so its tools can change unreviewed: run `noodle snapshot`"
                );
                return (self.last_pin.clone().map_or(Pin::None, Pin::Found), Some(lack));
            }
            Pin::Lost(_) | Pin::Damaged(_) => {}
        }
        (pin, None)
    }

    /// The server as it is now, under the terms and the pin. One that runs only to be checked is not `in_use`.
    pub fn view<'a>(&mut self, host: &ConfigHost, terms: &'a Terms, in_use: bool) -> View<'a> {
        let (status, listed, mut manifest) =
            (self.upstream.status(), self.upstream.listed(), self.upstream.manifest());
        let (is_up, instructions) = (status == Status::Listed, manifest.instructions.clone());
        self.pin_file.1 = Stamp::of(&self.pin_file.0);
        let first_use = || {
            (is_up && in_use).then(|| ProviderRecord::of_server(&manifest.id, &instructions, listed.to_vec()))
        };
        let (read, lacks_pin) = if wants_pin(terms) && !host.options.ignore_pins {
            self.pin(&host.pins, first_use)
        } else {
            (Pin::None, None)
        };
        let pin = if let Pin::Found(pin) = &read { Some(pin) } else { None };
        if let Some(pin) = pin {
            self.reviewed = ToolList::new(&pin.tools);
            manifest.instructions.clone_from(&pin.manifest.instructions);
        } else if read.problem().is_some() {
            manifest.instructions.clear();
        }
        let known: BTreeSet<_> = self.reviewed.iter().map(|tool| &tool.name).collect();
        let new: Vec<_> = listed.iter().filter(|tool| !known.contains(&tool.name)).collect();
        if !new.is_empty() {
            self.reviewed = ToolList::new(Vec::from_iter(self.reviewed.iter().chain(new).cloned()));
        }

        let [before, now] = [&self.reviewed, &listed]
            .map(|tools| BTreeMap::from_iter(tools.iter().map(|own| (&own.name, own))));
        let (has_changed, has_dropped_tools) =
            (is_up && before != now, is_up && pin.is_some() && before.len() > now.len());
        let mut fits = Fits::default();
        let before = has_changed.then(|| terms.apply(self.reviewed.to_vec(), &mut fits));
        let mut now = if is_up { terms.apply(listed.to_vec(), &mut fits) } else { Applied::default() };
        let mut unreviewed = Vec::new();
        for tool in listed.iter() {
            if read.problem().is_some() {
                now.withhold(&tool.name, "its snapshot cannot be read".into());
            } else if let Some(how) = pin.and_then(|pin| pins::departure(pin, tool)) {
                now.withhold(&tool.name, format!("it {how} since the snapshot: {HOW_TO_REVIEW}"));
                unreviewed.push(tool.name.clone());
            }
        }
        // Against an empty list, every mark and name would seem to be a typo.
        if let Some(problem) = read.problem() {
            now.problems = vec![problem.clone()];
        }
        let report = ServerReport {
            name: self.spec.name.clone(),
            status,
            listed,
            has_new_instructions: is_up && pin.is_some() && instructions != manifest.instructions,
            instructions,
            withheld: BTreeMap::new(),
            problems: Vec::new(),
            lacks_pin: lacks_pin.filter(|_| is_up),
            unreviewed,
            has_dropped_tools,
        };
        View { terms, upstream: self.upstream.clone(), manifest, now, before, report }
    }
}
