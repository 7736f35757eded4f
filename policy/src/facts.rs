//! What the host knows about a bot at the moment of a decision.

use std::{
    collections::{BTreeMap, HashMap},
    hash::BuildHasher,
    sync::Arc,
};

use crate::IdSet;

/// The answers that checks ask for. `None` from the last three means "not gathered", which refuses the call.
///
/// They are asked only about values that [`Prepared::named`](crate::Prepared::named) lists.
pub trait Facts: Sync {
    /// The bot's resources of one kind.
    fn assignments(&self, kind: &str) -> Option<&IdSet>;

    /// Whether a resolved path is inside the bot's workspace.
    fn in_workspace(&self, _path: &str) -> Option<bool> {
        None
    }

    /// Whether the bot belongs to a conversation.
    fn member(&self, _conversation: &str) -> Option<bool> {
        None
    }

    /// Whether someone sent a link in a conversation.
    fn posted(&self, _conversation: &str, _link: &str) -> Option<bool> {
        None
    }
}

/// Assignments by kind, and no other facts.
impl Facts for BTreeMap<String, IdSet> {
    fn assignments(&self, kind: &str) -> Option<&IdSet> {
        self.get(kind)
    }
}

/// Assignments by kind, and no other facts.
impl<S: BuildHasher + Sync> Facts for HashMap<String, Arc<IdSet>, S> {
    fn assignments(&self, kind: &str) -> Option<&IdSet> {
        self.get(kind).map(Arc::as_ref)
    }
}
