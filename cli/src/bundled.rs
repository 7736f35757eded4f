//! The bundled providers, and those that are joined to the store.

use std::sync::{Arc, OnceLock};

use noodle::{Attachment, BotId, Bundled, Context, Error, Progress, Provider, Result, Value};
use noodle_broker::{Approved, Broker, Call, Caller};
use noodle_host::store::{ApprovalStatus, Conversations as _, Store};
use noodle_sandbox::{Extension, Relaunch};
use noodle_tool_approvals::{Approvals, Collected, Desk};
use noodle_tool_conversations::{Archive, Conversations, Message, Summary};

/// Takes what the operator should hear of.
pub type Warn = Arc<dyn Fn(&str) + Send + Sync>;

/// What providers need of a broker that is made after them.
#[derive(Default)]
pub struct Links {
    pub broker: OnceLock<Broker>,
    pub warn: OnceLock<Warn>,
}

/// The tools that `build.rs` found in the Cargo manifest.
fn found() -> Vec<Bundled> {
    include!(concat!(env!("OUT_DIR"), "/bundled.rs"))
}

/// The bundled providers that run as extensions.
pub fn extensions() -> Vec<Arc<dyn Provider>> {
    found()
        .into_iter()
        .filter_map(|own| if let Bundled::Extension(provider) = own { Some(provider) } else { None })
        .collect()
}

/// The bundled providers, ready to run, and then `own`, each of which takes the place of any that has its id.
pub fn with(own: Vec<Arc<dyn Provider>>, links: &Arc<Links>) -> Vec<Arc<dyn Provider>> {
    let taken: Vec<_> = own.iter().map(|provider| provider.manifest().id).collect();
    let report =
        |links: Arc<Links>| move |line: &str| links.warn.get().into_iter().for_each(|warn| warn(line));
    let found = found().into_iter().map(|bundled| match bundled {
        Bundled::BuiltIn(provider) => provider,
        Bundled::Extension(provider) => {
            Arc::new(Extension::new(provider, Relaunch::new(), report(links.clone())))
        }
    });
    found.filter(|provider| taken.is_empty() || !taken.contains(&provider.manifest().id)).chain(own).collect()
}

/// [`with`], and those that are made from the store.
pub fn providers(store: &Store, links: &Arc<Links>, own: Vec<Arc<dyn Provider>>) -> Vec<Arc<dyn Provider>> {
    let joint = Arc::new(Joint { store: store.clone(), links: links.clone() });
    let joined: [Arc<dyn Provider>; 2] = [Arc::new(Conversations(joint.clone())), Arc::new(Approvals(joint))];
    with(joined.into_iter().chain(own).collect(), links)
}

struct Joint {
    store: Store,
    links: Arc<Links>,
}

#[noodle::async_trait]
impl Archive for Joint {
    async fn conversations(&self) -> Result<Vec<Summary>> {
        Ok(self
            .store
            .list()
            .await?
            .into_iter()
            .map(|own| Summary { id: own.id, title: own.title, members: own.members })
            .collect())
    }

    async fn messages(&self, conversation: &str, after: Option<i64>, limit: u32) -> Result<Vec<Message>> {
        let messages =
            self.store.messages(conversation, after, limit).await?.into_iter().map(|own| Message {
                id: own.id,
                time: format!("{:.0}", own.time),
                author: own.author,
                is_bot: own.is_bot,
                text: own.text,
                links: own.links,
                attachment: own.attachment.map(|file| file.filename),
            });
        Ok(messages.collect())
    }

    async fn attachment(&self, conversation: &str, message: i64) -> Result<Option<Attachment>> {
        Ok(self.store.attachment(conversation, message).await?)
    }
}

#[noodle::async_trait]
impl Desk for Joint {
    async fn collect(&self, bot: &BotId, id: &str, context: &Context) -> Result<Collected> {
        let approvals = self.store.approvals();
        let Some(held) = approvals.get(id)?.filter(|held| held.bot == bot.as_str()) else {
            return Ok(Collected::Unknown);
        };
        Ok(match held.status {
            ApprovalStatus::Waiting => Collected::Waiting,
            ApprovalStatus::Rejected => Collected::Rejected(held.note),
            ApprovalStatus::Used => Collected::Used,
            ApprovalStatus::Approved => {
                let broker = self.links.broker.get().ok_or_else(|| Error::new("No broker is running."))?;
                // Before the approval is spent, so that a server which is slow to start does not waste it.
                broker.host().prepare(bot, Some(&held.tool)).await;
                if !approvals.claim(id, bot).await? {
                    return Ok(Collected::Waiting);
                }
                let call = Call {
                    approved: Some(Approved { workspace: held.workspace.map(Into::into) }),
                    caller: Some(Arc::new(Relay(context.clone()))),
                    ..Call::new(bot, held.tool, held.arguments)
                };
                Collected::Ran(broker.run(call).await)
            }
        })
    }
}

/// Gives an approved call the caller of the call that waited for it.
struct Relay(Context);

#[noodle::async_trait]
impl Caller for Relay {
    async fn progress(&self, progress: Progress) {
        self.0.progress(progress);
    }

    fn can_elicit(&self) -> bool {
        true
    }

    async fn elicit(&self, request: Value) -> Result<Value> {
        self.0.elicit(request).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_providers_of_the_store_are_pinned() {
        let store = Store::new(&noodle_host::Layout::in_project("unused".as_ref()));
        let joint = Arc::new(Joint { store, links: Arc::default() });
        noodle_broker::assert_pinned!(Conversations(joint.clone()));
        noodle_broker::assert_pinned!(Approvals(joint));
    }
}
