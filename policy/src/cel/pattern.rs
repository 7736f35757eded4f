//! The patterns of `matches` and `glob`, and what a search with one costs.

use std::borrow::Cow;

use cel_interpreter::ExecutionError;
use globset::GlobBuilder;
use regex::bytes::{Regex, RegexBuilder};
use regex_automata::{Input, hybrid::dfa::DFA, util::syntax};
use regex_syntax::hir::{Hir, HirKind};

use super::budget::{self, BYTES_PER_STEP};

const MAX_BYTES: usize = 4 << 10;
const MAX_COMPILED_BYTES: usize = 1 << 20;
/// Up to this many counted repeats, a search costs about what reading the text does.
const FREE_REPEATS: usize = 32;
/// A search that takes at most this many steps at worst is not worth watching.
const FEW_STEPS: usize = 4096;

#[derive(Debug)]
pub(super) struct Pattern {
    regex: Regex,
    repeating: Option<Box<Repeating>>,
}

/// A pattern such as `a.{0,200}b`, where a search may have to follow every repeat at each byte.
#[derive(Debug)]
struct Repeating {
    repeats: usize,
    /// The fast way to search. It gives up where `Regex` would turn to the slow one.
    automaton: Option<DFA>,
}

impl Pattern {
    /// Compiles the argument of this function, or says what is wrong with it.
    pub fn new(function: &str, pattern: &str) -> Result<Self, String> {
        if pattern.len() > MAX_BYTES {
            return Err(format!("it is longer than {} KiB", MAX_BYTES >> 10));
        }
        let source = if function == "glob" {
            if pattern.matches('{').count() > 64 {
                return Err("it has more than 64 groups".to_owned());
            }
            let glob = GlobBuilder::new(pattern).literal_separator(true).backslash_escape(true).build();
            Cow::Owned(format!("(?s){}", glob.map_err(|error| error.kind().to_string())?.regex()))
        } else {
            Cow::Borrowed(pattern)
        };
        // The last line is the reason; those before it repeat the pattern.
        let reason = |error: regex::Error| {
            error.to_string().lines().last().unwrap_or_default().replacen("error: ", "", 1)
        };
        let regex = RegexBuilder::new(&source).size_limit(MAX_COMPILED_BYTES).build().map_err(reason)?;
        Ok(Self { regex, repeating: Repeating::of(&source).map(Box::new) })
    }

    /// Whether it is found in a text, the reading of which has been paid for.
    pub fn is_in(&self, text: &str) -> Result<bool, ExecutionError> {
        if let Some(repeating) = &self.repeating {
            let at_worst = text.len().saturating_mul(repeating.repeats) / BYTES_PER_STEP;
            if at_worst > FEW_STEPS
                && let Some(found) = repeating.search_fast(text)?
            {
                return Ok(found);
            }
            budget::spend(at_worst)?;
        }
        Ok(self.regex.is_match(text.as_bytes()))
    }
}

impl Repeating {
    fn of(source: &str) -> Option<Self> {
        let syntax = syntax::Config::new().utf8(false);
        let tree = source.contains('{').then(|| syntax::parse_with(source, &syntax).ok())??;
        let repeats = Some(repeats(&tree)).filter(|repeats| *repeats > FREE_REPEATS)?;
        let settings = DFA::config()
            .unicode_word_boundary(true)
            .minimum_cache_clear_count(Some(3))
            .minimum_bytes_per_state(Some(10));
        Some(Self {
            repeats,
            automaton: DFA::builder().configure(settings).syntax(syntax).build(source).ok(),
        })
    }

    fn search_fast(&self, text: &str) -> Result<Option<bool>, ExecutionError> {
        let Some(automaton) = &self.automaton else { return Ok(None) };
        // A new cache, so that the cost does not depend on earlier calls.
        let mut cache = automaton.create_cache();
        let found = automaton.try_search_fwd(&mut cache, &Input::new(text).earliest(true));
        let built = cache.clear_count() * automaton.get_config().get_cache_capacity() + cache.memory_usage();
        budget::spend(built / BYTES_PER_STEP)?;
        Ok(found.ok().map(|found| found.is_some()))
    }
}

/// How many copies of its parts the counts in a pattern make.
fn repeats(tree: &Hir) -> usize {
    let within = tree.kind().subs().iter().map(repeats).fold(0, usize::saturating_add);
    match tree.kind() {
        HirKind::Repetition(repetition) => match repetition.max.unwrap_or(repetition.min) {
            0 | 1 => within,
            count => within.max(1).saturating_mul(count as usize),
        },
        _ => within,
    }
}
