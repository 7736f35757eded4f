//! Checks the operator's rules, and gives each to the tools that it matches.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    Check, LoadError, Rule, RulePart, Settings, Source, ToolPattern, ToolPolicy, ToolSource,
    cel::{Checker, Doubts, Mistake, Program, Syntax, Target},
    check::Subject,
    error::Fault,
    rule_index::Key,
    wording::{nearest, quoted, suggest},
};

type Loaded = Result<ToolPolicy, Vec<LoadError>>;

/// Gives back the errors that belong to no single tool.
pub(crate) fn attach(
    settings: &Settings,
    sources: &[ToolSource<'_>],
    tools: &mut [Loaded],
) -> Vec<LoadError> {
    let mut errors = Vec::new();
    let mut names = foldhash::HashSet::default();
    let mut misfits = Vec::new();
    for (index, rule) in settings.rules.iter().enumerate() {
        let in_rule = |part, fault: Fault| fault.in_rule(index, &rule.name, part);
        let patterns: Vec<_> = rule.tools.iter().map(|pattern| ToolPattern::new(pattern)).collect();
        errors.extend(name_fault(rule, names.insert(&rule.name)).map(|fault| in_rule(RulePart::Name, fault)));
        errors.extend(
            tool_faults(rule, &patterns, sources, settings)
                .into_iter()
                .map(|fault| in_rule(RulePart::Tools, fault)),
        );
        errors.extend(bot_faults(rule, settings).into_iter().map(|fault| in_rule(RulePart::Bots, fault)));
        match attach_one(rule, &patterns, settings, sources, tools) {
            Ok(faults) => misfits
                .extend(faults.into_iter().map(|(tool, fault)| (tool, in_rule(RulePart::Condition, fault)))),
            Err(fault) => errors.push(in_rule(RulePart::Condition, fault)),
        }
    }
    for (tool, error) in misfits {
        match tools.get_mut(tool) {
            Some(Err(own)) => own.push(error),
            Some(loaded) => *loaded = Err(vec![error]),
            None => errors.push(error),
        }
    }
    errors
}

fn name_fault(rule: &Rule, is_new: bool) -> Option<Fault> {
    match rule.name.as_str() {
        "" => Some(Fault::new("a rule needs a name")),
        "default" => {
            Some(Fault::new("this name stands for a tool's asking by default").help("choose another"))
        }
        _ => (!is_new)
            .then(|| Fault::new("another rule has this name").help("give each rule a name of its own")),
    }
}

fn could_match_absent(pattern: &ToolPattern, settings: &Settings) -> bool {
    settings.absent_providers.iter().any(|provider| pattern.matches_provider(provider))
}

fn tool_faults(
    rule: &Rule,
    patterns: &[ToolPattern],
    sources: &[ToolSource<'_>],
    settings: &Settings,
) -> Vec<Fault> {
    const FORM: &str = "write `PROVIDER/TOOL`, with `*` for any text";
    if patterns.is_empty() {
        return vec![Fault::new("it names no tools").help(FORM)];
    }
    let is_idle = |pattern: &ToolPattern| {
        !could_match_absent(pattern, settings)
            && !sources.iter().any(|source| pattern.matches(source.provider, &source.tool.name))
    };
    let fault = |text: &String| {
        let names: Vec<_> = sources
            .iter()
            .flat_map(|source| {
                [whole_name(source), format!("{}/*", source.provider), source.provider.to_owned()]
            })
            .collect();
        let bare = sources.iter().find(|source| source.tool.name == *text).map(whole_name);
        let meant = bare.as_deref().or_else(|| nearest(text, names.iter().map(String::as_str)));
        Fault::new(format!("{} matches no tool", quoted(text)))
            .help(meant.map_or(FORM.to_owned(), |name| format!("did you mean `{name}`?")))
    };
    rule.tools
        .iter()
        .zip(patterns)
        .filter(|(_, pattern)| is_idle(pattern))
        .map(|(text, _)| fault(text))
        .collect()
}

fn bot_faults(rule: &Rule, settings: &Settings) -> Vec<Fault> {
    match (&rule.bots, &settings.bots) {
        (Some(bots), _) if bots.is_empty() => {
            vec![Fault::new("it is for no bot").help("leave `bots` out to mean all of them")]
        }
        (Some(bots), Some(known)) => {
            let names: Vec<_> = known.iter().map(String::as_str).collect();
            let unknown = bots.iter().filter(|bot| !known.contains(*bot));
            unknown
                .map(|bot| Fault::new(format!("there is no bot {}", quoted(bot))).help(suggest(bot, &names)))
                .collect()
        }
        _ => Vec::new(),
    }
}

/// Gives back the faults that the rule has on some tool, each with that tool's place.
fn attach_one(
    rule: &Rule,
    patterns: &[ToolPattern],
    settings: &Settings,
    sources: &[ToolSource<'_>],
    tools: &mut [Loaded],
) -> Result<Vec<(usize, Fault)>, Fault> {
    let syntax = Syntax::parse(&rule.condition)?;
    let mut doubts = Doubts::default();
    let alone = Checker::new(&syntax, settings, None, &mut doubts).run();
    if let Some(mistake) = alone.err().or_else(|| doubts.unsettled()) {
        return Err(mistake.into_fault(&syntax, &doubts));
    }
    let key = Key::of(&syntax.tree);
    let check = Arc::new(Check {
        cel: rule.condition.clone(),
        source: Source::Rule { name: rule.name.clone(), effect: rule.effect },
        message: rule.message.clone(),
        bots: rule.bots.clone(),
        subject: Subject::Rule,
        program: Program::new(&syntax, &settings.ignore_case)?,
    });

    // A tool that is not loaded might have what the others lack.
    let mut all_are_loaded = !patterns.iter().any(|pattern| could_match_absent(pattern, settings));
    let mut mistakes = BTreeMap::<_, (Mistake<'_>, Vec<usize>)>::new();
    let mut fitting = Vec::new();
    for (place, (source, loaded)) in sources.iter().zip(tools).enumerate() {
        if !patterns.iter().any(|pattern| pattern.matches(source.provider, &source.tool.name)) {
            continue;
        }
        let Ok(policy) = loaded else {
            all_are_loaded = false;
            continue;
        };
        let target =
            Target { schema: &policy.schema, tool: &policy.tool, overlays: &policy.preparation.overlays };
        match Checker::new(&syntax, settings, Some(target), &mut doubts).run() {
            Ok(defaults) => {
                policy.preparation.strict = true;
                policy.preparation.defaults.extend(defaults);
                policy.rules.add(Arc::clone(&check), rule.effect, key.as_ref());
                fitting.push(place);
            }
            Err(mistake) => mistakes.entry(mistake.identity()).or_insert((mistake, Vec::new())).1.push(place),
        }
    }
    // A tool that had a mistake was not checked to the end, so it too might have.
    let doubt = doubts.unsettled().filter(|_| all_are_loaded && mistakes.is_empty());
    let faults =
        mistakes.into_values().chain(doubt.map(|doubt| (doubt, fitting))).flat_map(|(mistake, places)| {
            let mut fault = mistake.into_fault(&syntax, &doubts);
            fault.message += &in_tools(&places, sources);
            places.into_iter().map(move |place| (place, fault.clone()))
        });
    Ok(faults.collect())
}

fn whole_name(source: &ToolSource<'_>) -> String {
    format!("{}/{}", source.provider, source.tool.name)
}

/// Names the tools in a message that all of them share.
fn in_tools(places: &[usize], sources: &[ToolSource<'_>]) -> String {
    const SHOWN: usize = 3;
    let names: Vec<_> =
        places.iter().take(SHOWN).filter_map(|place| sources.get(*place)).map(whole_name).collect();
    let more =
        if places.len() > SHOWN { format!(" and {} more", places.len() - SHOWN) } else { String::new() };
    format!(" (in {}{more})", names.join(", "))
}
