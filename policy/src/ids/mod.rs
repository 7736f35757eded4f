//! The ids that a bot was assigned, in a form whose look-up time does not depend on how many there are.

mod table;
mod wildcard;

use std::{borrow::Cow, fmt, sync::OnceLock};

use table::Table;

use crate::address;

/// A set of resource ids.
///
/// In an entry, `*` stands for one or more letters, digits, `.`, `_` or `-`, and never for `.` or `..` alone.
#[derive(Clone, Default)]
pub struct IdSet {
    written: Table,
    // Made when first needed, and `None` where it would equal `written`.
    lower_case: OnceLock<Option<Table>>,
    hosts: OnceLock<Option<Table>>,
}

/// How an id is compared with the entries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spelling {
    Exact,
    AnyCase,
    /// The id is the host of a parsed URL.
    Host,
}

impl IdSet {
    /// Whether an entry covers this id, in exactly this case.
    pub fn contains(&self, id: &str) -> bool {
        self.written.contains(id)
    }

    /// Whether an entry covers this id, whatever the ASCII case of either.
    pub fn contains_in_any_case(&self, id: &str) -> bool {
        self.respelled(&self.lower_case, lower_case).contains(&lower_case(id))
    }

    /// The entry that covers this id: a wildcard if there is one, else the id itself.
    pub fn covering(&self, id: &str) -> Option<&str> {
        self.written.wildcard_for(id).or_else(|| self.written.exact(id))
    }

    /// The entries, sorted.
    pub fn entries(&self) -> Vec<&str> {
        let mut entries: Vec<_> = self.written.entries().collect();
        entries.sort_unstable();
        entries
    }

    /// How many entries there are.
    pub fn len(&self) -> usize {
        self.written.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn contains_as(&self, id: &str, spelling: Spelling) -> bool {
        match spelling {
            Spelling::Exact => self.contains(id),
            Spelling::AnyCase => self.contains_in_any_case(id),
            Spelling::Host => self.respelled(&self.hosts, address::host_pattern).contains(id),
        }
    }

    fn respelled<'s>(
        &'s self,
        cache: &'s OnceLock<Option<Table>>,
        respell: fn(&str) -> Cow<'_, str>,
    ) -> &'s Table {
        let build = || {
            let differs = self.written.entries().any(|entry| respell(entry) != entry);
            differs.then(|| self.written.entries().map(respell).collect())
        };
        cache.get_or_init(build).as_ref().unwrap_or(&self.written)
    }
}

pub(crate) fn lower_case(id: &str) -> Cow<'_, str> {
    if id.bytes().any(|byte| byte.is_ascii_uppercase()) { id.to_ascii_lowercase().into() } else { id.into() }
}

impl<S: AsRef<str>> FromIterator<S> for IdSet {
    fn from_iter<I: IntoIterator<Item = S>>(entries: I) -> Self {
        Self { written: entries.into_iter().collect(), ..Self::default() }
    }
}

impl PartialEq for IdSet {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.entries() == other.entries()
    }
}

impl fmt::Debug for IdSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.entries()).finish()
    }
}
