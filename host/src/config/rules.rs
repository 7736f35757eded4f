//! The file's rules as the engine takes them, and the engine's errors as places in the file.

use noodle_broker::{CatalogError, Effect, Rule, Settings};
use noodle_policy::{LoadError, Origin, RulePart};
use toml::Spanned;

use super::{Config, RuleEntry};
use crate::{Problem, Problems, problem::Source};

/// Rules in the order that they are compiled in, each with where it was written.
pub(crate) struct RuleSet<'a> {
    pub settings: Settings,
    written: Vec<(&'a Source, &'a RuleEntry)>,
}

impl<'a> RuleSet<'a> {
    /// The top-level rules, with every connection counted as absent.
    pub fn new(config: &'a Config) -> Result<Self, Problem> {
        let own_kinds =
            config.file.kinds.iter().filter(|(_, kind)| kind.ignore_case).map(|(name, _)| name.get_ref());
        let settings = Settings {
            rules: Vec::new(),
            ignore_case: own_kinds
                .chain(config.terms.values().flat_map(|terms| terms.ignore_case()))
                .cloned()
                .collect(),
            bots: Some(config.bots().map(ToString::to_string).collect()),
            absent_providers: config.terms.keys().cloned().collect(),
        };
        let mut set = Self { settings, written: Vec::new() };
        for entry in &config.file.rules {
            set.add(&config.source, entry, entry.name.get_ref().clone(), entry.tools.get_ref().clone())?;
        }
        Ok(set)
    }

    pub fn add(
        &mut self,
        source: &'a Source,
        entry: &'a RuleEntry,
        name: String,
        tools: Vec<String>,
    ) -> Result<(), Problem> {
        let (effect, condition) = entry.condition(source)?;
        let bots = entry.bots.as_ref().map(|bots| bots.get_ref().clone());
        self.settings.rules.push(Rule {
            name,
            tools,
            bots,
            effect,
            condition: condition.get_ref().clone(),
            message: entry.message.clone(),
        });
        self.written.push((source, entry));
        Ok(())
    }

    pub fn locate_all(&self, errors: &CatalogError) -> Problems {
        Problems(errors.0.iter().map(|error| self.locate(error)).collect())
    }

    pub fn locate(&self, error: &LoadError) -> Problem {
        let Origin::Rule { index, part } = error.origin else { return Problem::new(error.to_string()) };
        let Some((source, entry)) = self.written.get(index) else { return Problem::new(error.to_string()) };
        let span = match (part, entry.condition(source)) {
            (RulePart::Tools, _) => entry.tools.span(),
            (RulePart::Bots, _) => entry.bots.as_ref().map_or(entry.name.span(), Spanned::span),
            (RulePart::Condition, Ok((_, condition))) => {
                let start = source
                    .text
                    .get(condition.span())
                    .and_then(|written| written.find(condition.get_ref().as_str()));
                match start.zip(error.span.as_ref()) {
                    Some((start, spot)) => {
                        condition.span().start + start + spot.start..condition.span().start + start + spot.end
                    }
                    // With escapes the file has other bytes than the CEL, so the engine's own underline is shown.
                    None => return source.problem(condition.span(), error.to_string()).unquoted(),
                }
            }
            _ => entry.name.span(),
        };
        let problem = source.problem(span, &error.message);
        error.help.iter().fold(problem, Problem::help)
    }
}

impl RuleEntry {
    pub(crate) fn condition(&self, source: &Source) -> Result<(Effect, &Spanned<String>), Problem> {
        match (&self.deny, &self.ask, &self.allow) {
            (Some(condition), None, None) => Ok((Effect::Deny, condition)),
            (None, Some(condition), None) => Ok((Effect::Ask, condition)),
            (None, None, Some(condition)) => Ok((Effect::Allow, condition)),
            _ => Err(source
                .problem(self.name.span(), "a rule has exactly one of `deny`, `ask` and `allow`")
                .help("write a rule for each")),
        }
    }
}
