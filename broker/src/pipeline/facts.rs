//! The facts that a call's marks name, gathered so that the decision can be a plain function.

use std::collections::HashMap;

use noodle_policy::{Facts, IdSet};
use noodle_schemas::{Mark, Refusal, RefusalCode};

use super::Checked;
use crate::{Host, Profile};

/// Each is a question to the host, which may be a database.
const MAX_LOOK_UPS: usize = 1024;

pub(crate) struct Gathered<'a> {
    profile: &'a Profile,
    paths: Option<&'a HashMap<String, bool>>,
    members: Vec<(&'a str, bool)>,
    links: Vec<((&'a str, &'a str), bool)>,
}

impl<'a> Gathered<'a> {
    /// The assignments, and nothing else.
    pub fn only(profile: &'a Profile) -> Self {
        Self { profile, paths: None, members: Vec::new(), links: Vec::new() }
    }

    pub(super) async fn for_call(
        host: &dyn Host,
        profile: &'a Profile,
        call: &'a Checked,
    ) -> Result<Self, Refusal> {
        let mut facts = Self { paths: Some(&call.paths), ..Self::only(profile) };
        let (conversations, links) =
            (call.values_of(&Mark::Conversation), call.values_of(&Mark::ConversationLink));
        if conversations.len().saturating_mul(links.len() + 1) > MAX_LOOK_UPS {
            return Err(Refusal::new(
                RefusalCode::TooLarge,
                "The call names too many conversations and links. Split it.",
            ));
        }
        for conversation in conversations {
            let is_member = host.is_member(&call.bot, conversation).await?;
            facts.members.push((conversation, is_member));
            for link in &links {
                facts
                    .links
                    .push(((conversation, link), is_member && host.was_sent(conversation, link).await?));
            }
        }
        Ok(facts)
    }
}

impl Facts for Gathered<'_> {
    fn assignments(&self, kind: &str) -> Option<&IdSet> {
        self.profile.assignments.get(kind).map(|ids| &**ids)
    }

    fn in_workspace(&self, path: &str) -> Option<bool> {
        self.paths?.get(path).copied()
    }

    fn member(&self, conversation: &str) -> Option<bool> {
        look_up(&self.members, &conversation)
    }

    fn posted(&self, conversation: &str, link: &str) -> Option<bool> {
        look_up(&self.links, &(conversation, link))
    }
}

/// The answers were gathered in the order of their keys.
fn look_up<K: Ord>(answers: &[(K, bool)], key: &K) -> Option<bool> {
    answers.get(answers.binary_search_by(|(own, _)| own.cmp(key)).ok()?).map(|(_, answer)| *answer)
}
