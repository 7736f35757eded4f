//! A host that keeps its facts in memory.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use arc_swap::ArcSwap;
use noodle_policy::IdSet;
use noodle_schemas::{BotId, Post};
use parking_lot::{Mutex, RwLock};
use tokio::sync::watch;

use crate::{Hold, Host, HostError, Lender, Profile, lending::MemoryLender};

/// A [`Host`] for tests, and for programs that have their facts at hand. It can change while calls run: once a
/// method here has returned, no call starts, commits or delivers on what it took away.
#[derive(Default)]
pub struct MemoryHost {
    bots: ArcSwap<HashMap<BotId, Arc<Profile>>>,
    conversations: Mutex<BTreeMap<String, Conversation>>,
    lender: MemoryLender,
    commits: RwLock<()>,
    changes: watch::Sender<()>,
}

#[derive(Default)]
struct Conversation {
    members: BTreeSet<BotId>,
    links: BTreeSet<String>,
    posts: Vec<(BotId, Post)>,
}

impl MemoryHost {
    /// A host with no bots.
    pub fn new() -> Arc<Self> {
        Arc::default()
    }

    /// Adds a bot, or replaces its profile.
    pub fn set(&self, bot: &BotId, profile: Profile) {
        self.update(bot, |own| *own = profile);
    }

    /// Changes a bot's profile, adding the bot if it is new.
    pub fn update(&self, bot: &BotId, change: impl FnOnce(&mut Profile)) {
        self.change_bots(|bots| change(Arc::make_mut(bots.entry(bot.clone()).or_default())));
    }

    /// A bot's profile as it is now.
    pub fn current(&self, bot: &BotId) -> Option<Arc<Profile>> {
        self.bots.load().get(bot).cloned()
    }

    /// The settings, resources and computers that it lends.
    pub fn lending(&self) -> &MemoryLender {
        &self.lender
    }

    /// Removes a bot.
    pub fn remove(&self, bot: &BotId) {
        self.change_bots(|bots| drop(bots.remove(bot)));
    }

    /// Publishes every assignment of one kind, in one step. A bot that is not listed has none of that kind
    /// afterwards, and one that is new is added.
    pub fn replace<Ids>(&self, kind: &str, assignments: impl IntoIterator<Item = (BotId, Ids)>)
    where
        Ids: IntoIterator<Item: AsRef<str>>,
    {
        let mut ids_by_bot = HashMap::<_, Vec<_>>::new();
        for (bot, ids) in assignments {
            ids_by_bot.entry(bot).or_default().extend(ids);
        }
        let sets: Vec<(_, IdSet)> =
            ids_by_bot.into_iter().map(|(bot, ids)| (bot, ids.into_iter().collect())).collect();
        self.change_bots(|bots| {
            for profile in bots.values_mut().filter(|profile| profile.assignments.contains_key(kind)) {
                Arc::make_mut(profile).assignments.remove(kind);
            }
            for (bot, ids) in sets {
                Arc::make_mut(bots.entry(bot).or_default())
                    .assignments
                    .insert(kind.to_owned(), Arc::new(ids));
            }
        });
    }

    /// Adds a bot to a conversation, which is made if it is new.
    pub fn join(&self, conversation: &str, bot: &BotId) {
        self.change_members(conversation, bot, |members| members.insert(bot.clone()));
    }

    /// Takes a bot out of a conversation.
    pub fn leave(&self, conversation: &str, bot: &BotId) {
        self.change_members(conversation, bot, |members| members.remove(bot));
    }

    /// Notes that someone sent a link in a conversation.
    pub fn send_link(&self, conversation: &str, link: &str) {
        self.conversations.lock().entry(conversation.to_owned()).or_default().links.insert(link.to_owned());
    }

    /// What bots have posted in a conversation, oldest first.
    pub fn posts(&self, conversation: &str) -> Vec<(BotId, Post)> {
        self.conversations.lock().get(conversation).map(|found| found.posts.clone()).unwrap_or_default()
    }

    fn change_bots(&self, change: impl FnOnce(&mut HashMap<BotId, Arc<Profile>>)) {
        let _no_commits = self.commits.write();
        let mut bots = HashMap::clone(&self.bots.load());
        change(&mut bots);
        self.bots.store(Arc::new(bots));
        self.changes.send_replace(());
    }

    fn change_members(
        &self,
        conversation: &str,
        bot: &BotId,
        change: impl FnOnce(&mut BTreeSet<BotId>) -> bool,
    ) {
        self.update(bot, |profile| {
            change(&mut self.conversations.lock().entry(conversation.to_owned()).or_default().members);
            *profile = std::mem::take(profile).assign(Profile::CONVERSATION, self.conversations_of(bot));
        });
    }

    fn conversations_of(&self, bot: &BotId) -> Vec<String> {
        let all = self.conversations.lock();
        all.iter().filter(|(_, found)| found.members.contains(bot)).map(|(id, _)| id.clone()).collect()
    }
}

#[async_trait::async_trait]
impl Host for MemoryHost {
    async fn profile(&self, bot: &BotId) -> Result<Option<Arc<Profile>>, HostError> {
        Ok(self.current(bot))
    }

    async fn conversations(&self, bot: &BotId) -> Result<Vec<String>, HostError> {
        Ok(self.conversations_of(bot))
    }

    async fn is_member(&self, bot: &BotId, conversation: &str) -> Result<bool, HostError> {
        Ok(self.conversations.lock().get(conversation).is_some_and(|found| found.members.contains(bot)))
    }

    async fn was_sent(&self, conversation: &str, link: &str) -> Result<bool, HostError> {
        Ok(self.conversations.lock().get(conversation).is_some_and(|found| found.links.contains(link)))
    }

    async fn post(&self, bot: &BotId, conversation: &str, post: Post) -> Result<(), HostError> {
        post.links.iter().for_each(|link| self.send_link(conversation, link));
        self.conversations.lock().entry(conversation.to_owned()).or_default().posts.push((bot.clone(), post));
        Ok(())
    }

    fn hold(&self) -> Result<Hold<'_>, HostError> {
        Ok(Box::new(self.commits.read()))
    }

    fn lender(&self) -> &dyn Lender {
        &self.lender
    }

    fn changes(&self) -> Option<watch::Receiver<()>> {
        Some(self.changes.subscribe())
    }
}
