//! Entries in hash tables: exact ones by their text, wildcards by the text before and after their stars.

use std::{collections::BTreeMap, hash::BuildHasher};

use compact_str::CompactString;
use foldhash::{HashSet, fast::RandomState};
use hashbrown::HashTable;

use super::wildcard;

#[derive(Clone, Default)]
pub(super) struct Table {
    /// Short ids are inside the table, which saves a large set one cache miss in two.
    exact: HashSet<CompactString>,
    wildcards: HashTable<CompactString>,
    frames: Vec<Frame>,
    hasher: RandomState,
}

/// The wildcards whose fixed start and fixed end have these lengths.
#[derive(Clone)]
struct Frame {
    start: usize,
    end: usize,
    /// One bit for each pair of bytes seen beside the stars. Most frames are ruled out by it, unhashed.
    edges: u64,
}

/// The bit for the bytes that touch the stars.
fn edge(start: &[u8], end: &[u8]) -> u64 {
    let byte = |byte: Option<&u8>| u32::from(byte.copied().unwrap_or(0));
    1 << ((byte(start.last()) + 7 * byte(end.first())) % 64)
}

impl Table {
    pub fn contains(&self, id: &str) -> bool {
        self.exact.contains(id) || self.wildcard_for(id).is_some()
    }

    pub fn exact(&self, id: &str) -> Option<&str> {
        self.exact.get(id).map(CompactString::as_str)
    }

    pub fn wildcard_for(&self, id: &str) -> Option<&str> {
        self.frames.iter().find_map(|frame| {
            let (start, rest) = id.as_bytes().split_at_checked(frame.start)?;
            let end = rest.get(rest.len().checked_sub(frame.end)?..)?;
            if frame.edges & edge(start, end) == 0 {
                return None;
            }
            let hash = self.hasher.hash_one((start, end));
            self.wildcards.find(hash, |pattern| wildcard::matches(pattern, id)).map(CompactString::as_str)
        })
    }

    pub fn entries(&self) -> impl Iterator<Item = &str> {
        self.exact.iter().chain(&self.wildcards).map(CompactString::as_str)
    }

    pub fn len(&self) -> usize {
        self.exact.len() + self.wildcards.len()
    }
}

impl<S: AsRef<str>> FromIterator<S> for Table {
    fn from_iter<I: IntoIterator<Item = S>>(entries: I) -> Self {
        let entries = entries.into_iter().map(|entry| CompactString::from(entry.as_ref()));
        let (mut patterns, exact): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.contains('*'));
        patterns.sort_unstable();
        patterns.dedup();

        let hasher = RandomState::default();
        let mut wildcards = HashTable::<CompactString>::with_capacity(patterns.len());
        let mut frames = BTreeMap::<_, u64>::new();
        for pattern in patterns {
            let (start, end) = wildcard::fixed_ends(&pattern);
            *frames.entry((start.len(), end.len())).or_default() |= edge(start, end);
            let hash = hasher.hash_one((start, end));
            wildcards.insert_unique(hash, pattern, |other| hasher.hash_one(wildcard::fixed_ends(other)));
        }
        let frames = frames.into_iter().map(|((start, end), edges)| Frame { start, end, edges }).collect();
        Self { exact: exact.into_iter().collect(), wildcards, frames, hasher }
    }
}
