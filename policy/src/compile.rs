//! Loads tools and rules together: schema, marks, overlays, rules, and the type check of all their CEL.

use std::{collections::BTreeSet, sync::Arc};

use noodle_schemas::Tool;
use serde_json::{Value, json};

use crate::{
    Check, LoadError, Overlay, Settings, ToolPolicy,
    cel::{Checker, Defaults, Doubts, Program, Syntax, Target},
    error::Fault,
    limits::with_stack,
    marks::{self, Draft, Placed, Purpose, Site},
    prepare::{self, Preparation},
    rule_index::RuleIndex,
    rules,
    schema::Schema,
};

/// Enough for walking the longest chain of subschemas.
pub(crate) const STACK_LEVELS: usize = 128;

/// A tool to compile, with what the host knows about it.
#[derive(Clone, Copy, Debug)]
pub struct ToolSource<'a> {
    /// The id of its provider, which rules match.
    pub provider: &'a str,
    /// The tool.
    pub tool: &'a Tool,
    /// Whether a call asks a person unless an `allow` rule waives that.
    pub ask_by_default: bool,
    /// The operator's marks on it.
    pub overlays: &'a [Overlay],
}

impl<'a> ToolSource<'a> {
    /// A tool with its own marks alone, which does not ask by default.
    pub fn new(provider: &'a str, tool: &'a Tool) -> Self {
        Self { provider, tool, ask_by_default: false, overlays: &[] }
    }
}

/// What [`compile()`] gives.
#[derive(Debug)]
pub struct Compiled {
    /// In the order given. A tool whose marks, checks, overlays or rules do not fit it fails alone.
    pub tools: Vec<Result<ToolPolicy, Vec<LoadError>>>,
    /// The faults of no single tool. With any of these, none of the tools may be used.
    pub errors: Vec<LoadError>,
}

impl Compiled {
    /// All of the tools or none.
    ///
    /// # Errors
    /// Every error, once.
    pub fn into_result(self) -> Result<Vec<ToolPolicy>, Vec<LoadError>> {
        let (mut policies, mut errors) = (Vec::new(), self.errors);
        for tool in self.tools {
            match tool {
                Ok(policy) => policies.push(policy),
                Err(own) => errors.extend(own),
            }
        }
        let mut seen = BTreeSet::new();
        errors.retain(|error| seen.insert(error.to_string()));
        if errors.is_empty() { Ok(policies) } else { Err(errors) }
    }
}

/// Compiles each tool's marks and checks, and the rules that match it, to CEL that is ready to run.
pub fn compile(tools: &[ToolSource<'_>], settings: &Settings) -> Compiled {
    with_stack(STACK_LEVELS, || {
        let ignore_case = Arc::new(settings.ignore_case.clone());
        let load = |source: &ToolSource<'_>| {
            let in_tool = |fault: Fault| fault.in_tool(source.provider, &source.tool.name);
            compile_tool(source, settings, &ignore_case)
                .map_err(|faults| faults.into_iter().map(in_tool).collect())
        };
        let mut compiled: Vec<_> = tools.iter().map(load).collect();
        let errors = rules::attach(settings, tools, &mut compiled);
        Compiled { tools: compiled, errors }
    })
}

fn compile_tool(
    source: &ToolSource<'_>,
    settings: &Settings,
    ignore_case: &Arc<BTreeSet<String>>,
) -> Result<ToolPolicy, Vec<Fault>> {
    let one = |fault| vec![fault];
    let document = &source.tool.input_schema;
    source.tool.check_meta().map_err(|error| one(Fault::new(error.to_string())))?;
    let schema = Schema::new(document).map_err(one)?;
    let validator = prepare::validator(&schema, document).map_err(one)?;
    let mut overlays = all(source.overlays.iter().map(|overlay| Placed::new(&schema, overlay)))?;
    // A base is resolved before the paths that start from it.
    overlays.sort_by_key(|overlay| overlay.base.is_some());
    let tool = describe(source);

    let sites = marks::find_sites(&schema).map_err(one)?;
    let mut defaults: BTreeSet<_> = schema.checked_defaults().collect();
    defaults.extend(overlays.iter().flat_map(|overlay| overlay.defaults.iter().cloned()));
    let target = Target { schema: &schema, tool: &tool, overlays: &overlays };
    defaults.extend(all(sites.iter().map(|site| type_check(site, target, settings)))?.into_iter().flatten());

    let drafts = overlays
        .iter()
        .map(|overlay| overlay.draft(&schema))
        .chain(marks::drafts(&schema, &sites).map_err(one)?);
    let mut seen = BTreeSet::new();
    let checks =
        all(drafts.filter(|draft| seen.insert(draft.cel.clone())).map(|draft| check(draft, ignore_case)))?;
    let marks = marks::mark_sites(&schema, &sites)
        .into_iter()
        .chain(overlays.iter().map(|overlay| overlay.site(&schema)))
        .collect();
    Ok(ToolPolicy {
        tool,
        preparation: Preparation { validator, strict: !checks.is_empty(), defaults, overlays },
        schema,
        checks,
        rules: RuleIndex::default(),
        marks,
        ask_by_default: source.ask_by_default,
        ignore_case: Arc::clone(ignore_case),
    })
}

/// Checks an author's CEL as it was written, and gives the defaults that it reads.
fn type_check(site: &Site<'_>, target: Target<'_>, settings: &Settings) -> Result<Defaults, Fault> {
    let Purpose::Author(check, shape, kinds) = &site.purpose else { return Ok(Defaults::new()) };
    let syntax = Syntax::parse(&check.check).map_err(|fault| fault.at(&site.node.pointer))?;
    // Which bots exist is the operator's business, and a tool must load whatever they are called.
    let settings = Settings { ignore_case: settings.ignore_case.clone(), ..Settings::default() };
    let mut doubts = Doubts::default();
    let mut against = |target| Checker::new(&syntax, &settings, target, &mut doubts).on(shape, *kinds).run();
    let checked = against(None).and_then(|_| against(Some(target)));
    let checked = checked.and_then(|defaults| doubts.unsettled().map_or(Ok(defaults), Err));
    checked.map_err(|mistake| mistake.into_fault(&syntax, &doubts).at(&site.node.pointer))
}

/// Every value, or every fault.
fn all<T>(results: impl Iterator<Item = Result<T, Fault>>) -> Result<Vec<T>, Vec<Fault>> {
    let mut faults = Vec::new();
    let values = results.filter_map(|result| result.map_err(|fault| faults.push(fault)).ok()).collect();
    if faults.is_empty() { Ok(values) } else { Err(faults) }
}

/// What checks see as `tool`.
fn describe(ToolSource { provider, tool, .. }: &ToolSource<'_>) -> Value {
    json!({
        "name": tool.name,
        "provider": provider,
        "read_only": tool.annotations.read_only(),
        "destructive": tool.annotations.destructive(),
        "idempotent": tool.annotations.idempotent(),
        "open_world": tool.annotations.open_world(),
    })
}

/// What runs is parsed from the very text that is shown.
fn check(
    Draft { cel, source, message, subject }: Draft,
    ignore_case: &BTreeSet<String>,
) -> Result<Check, Fault> {
    let program = Program::new(&Syntax::parse_generated(&cel)?, ignore_case)?;
    Ok(Check { cel, source, message, bots: None, subject, program })
}
