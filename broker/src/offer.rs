//! What a server offers besides tools: resources and prompts.
//!
//! None passes unless the host's [`Terms`] name it. Like a call, a read is decided before it and again at its result,
//! and is recorded.

mod errand;
mod listings;
mod terms;

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use errand::Errand;
use futures_util::{
    StreamExt,
    stream::{BoxStream, unfold},
};
use noodle::hosting::Supervisor;
use noodle_schemas::{BotId, Object, Refusal};
use serde_json::{Value, json};
pub use terms::{Kind, PromptTerms, Terms, UriPattern};

use crate::{
    Broker, Caller, Profile, Upstream,
    record::{Entry, Outcome, Verdict},
};

/// One of a bot's servers, with what may pass of its resources and prompts.
pub struct Offer {
    /// The connection.
    pub name: String,
    /// The bot's own process or session of it.
    pub upstream: Arc<dyn Upstream>,
    /// What passes.
    pub terms: Terms,
}

/// One of a server's lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    /// `resources/list`.
    Resources,
    /// `resources/templates/list`.
    Templates,
    /// `prompts/list`.
    Prompts,
}

/// Why a bot gets no resource or prompt. The bot reads this.
#[derive(Debug, Clone, thiserror::Error)]
pub enum OfferError {
    /// There is no such thing for this bot, or its request is wrong.
    #[error("{0}")]
    Refused(String),
    /// The server or the host failed.
    #[error("{0}")]
    Failed(String),
}

/// What a bot asks for.
#[derive(Clone)]
enum Wanted {
    Resource(String),
    /// By its name in MCP.
    Prompt(String, Object),
}

/// A server that may be asked, and what is to be sent and recorded.
struct Allowed {
    offer: Offer,
    params: Value,
    named: Vec<String>,
}

impl OfferError {
    /// The answer for what does not exist, and for what is not the bot's.
    pub fn unknown() -> Self {
        Self::Refused("There is no such resource or prompt. List them to see which there are.".into())
    }
}

impl From<Refusal> for OfferError {
    fn from(refusal: Refusal) -> Self {
        Self::Failed(refusal.message)
    }
}

impl Broker {
    /// The result of `resources/read`. Of several servers that may have the URI, the first that knows it answers.
    ///
    /// # Errors
    /// When the bot may not read it, or no server gives it.
    pub async fn read_resource(
        &self,
        bot: &BotId,
        uri: &str,
        caller: Option<Arc<dyn Caller>>,
    ) -> Result<Value, OfferError> {
        let (name, mut result) = self.fetch(bot, Wanted::Resource(uri.to_owned()), caller).await?;
        let (profile, offers) = self.offers(bot).await?;
        let offer = offers.iter().find(|offer| offer.name == name).ok_or_else(OfferError::unknown)?;
        let Some(Value::Array(contents)) = result.get_mut("contents") else {
            return Err(OfferError::Failed(format!("The {name} server gave no list of contents.")));
        };
        // A folder's contents have URIs of their own.
        contents.retain(|content| offer.terms.resource(&profile, text(content, "uri")).is_some());
        if contents.is_empty() {
            return Err(OfferError::unknown());
        }
        Ok(json!({ "contents": contents }))
    }

    /// The result of `prompts/get`.
    ///
    /// # Errors
    /// When the bot may not have it with these arguments, or its server fails.
    pub async fn get_prompt(
        &self,
        bot: &BotId,
        name: &str,
        arguments: Object,
        caller: Option<Arc<dyn Caller>>,
    ) -> Result<Value, OfferError> {
        let (_, result) = self.fetch(bot, Wanted::Prompt(name.to_owned(), arguments), caller).await?;
        Ok(json!({"description": result.get("description"), "messages": result.get("messages")}))
    }

    /// Yields each time that a resource changes while the bot may read it, across restarts of its server.
    ///
    /// # Errors
    /// When the bot may not read it now, or its server takes no subscription.
    pub async fn follow_resource(
        &self,
        bot: &BotId,
        uri: &str,
    ) -> Result<BoxStream<'static, ()>, OfferError> {
        let changes = self.subscribe(bot, uri).await?;
        let follow =
            async |(mut changes, broker, bot, uri): (BoxStream<'static, ()>, Self, BotId, String)| {
                while changes.next().await.is_none()
                    || broker.allowed(&bot, &Wanted::Resource(uri.clone())).await.is_err()
                {
                    tokio::time::sleep(Duration::from_secs(5)).await;
                    changes =
                        broker.subscribe(&bot, &uri).await.unwrap_or(futures_util::stream::empty().boxed());
                }
                Some(((), (changes, broker, bot, uri)))
            };
        Ok(unfold((changes, self.clone(), bot.clone(), uri.to_owned()), follow).boxed())
    }

    async fn subscribe(&self, bot: &BotId, uri: &str) -> Result<BoxStream<'static, ()>, OfferError> {
        let mut last = Err(OfferError::unknown());
        for Allowed { offer, .. } in self.allowed(bot, &Wanted::Resource(uri.to_owned())).await? {
            last = offer.in_time(offer.upstream.follow(uri)).await;
            if last.is_ok() {
                break;
            }
        }
        last
    }

    /// The bot's permissions, and its servers less what it is `without`.
    async fn offers(&self, bot: &BotId) -> Result<(Arc<Profile>, Vec<Offer>), Refusal> {
        let (profile, mut offers) = (self.profile(bot).await?, self.host().offers(bot).await?);
        for Offer { name, terms, .. } in &mut offers {
            let is_without = |what| profile.without.iter().any(|pattern| pattern.matches(name, what));
            terms.resources.retain(|_| !is_without("resources/read"));
            terms.prompts.retain(|_| !is_without("prompts/get"));
        }
        Ok((profile, offers))
    }

    /// At least one server. Those that are turned on for named things come before those that are for anything.
    async fn allowed(&self, bot: &BotId, wanted: &Wanted) -> Result<Vec<Allowed>, OfferError> {
        let (profile, mut offers) = self.offers(bot).await?;
        offers.sort_by_key(|offer| match wanted {
            Wanted::Resource(_) => offer.terms.passes_any_uri(),
            Wanted::Prompt(..) => !offer.terms.prefix,
        });
        let mut allowed = Vec::new();
        for offer in offers {
            let found = match wanted {
                Wanted::Resource(uri) => {
                    offer.terms.resource(&profile, uri).map(|named| (json!({ "uri": uri }), named))
                }
                Wanted::Prompt(name, arguments) => match offer.prompt(name) {
                    Some((name, terms)) => Some((
                        json!({"name": name, "arguments": arguments}),
                        terms.check(&profile, name, arguments)?,
                    )),
                    None => None,
                },
            };
            allowed.extend(found.map(|(params, named)| Allowed { offer, params, named }));
        }
        if allowed.is_empty() { Err(OfferError::unknown()) } else { Ok(allowed) }
    }

    fn record(&self, bot: &BotId, since: Instant, tool: String, resources: Vec<String>, outcome: Outcome) {
        let Some(recorder) = self.host().recorder() else { return };
        let (bot, duration, (check, code, arguments)) = (bot.clone(), since.elapsed(), Default::default());
        let time = SystemTime::now() - duration;
        let decision = if outcome == Outcome::Refused { Verdict::Deny } else { Verdict::Allow };
        recorder.end(
            None,
            Entry { time, bot, tool, resources, decision, check, outcome, code, duration, arguments },
        );
    }

    /// The server that answered, and its result.
    async fn fetch(
        &self,
        bot: &BotId,
        wanted: Wanted,
        caller: Option<Arc<dyn Caller>>,
    ) -> Result<(String, Value), OfferError> {
        let method = if matches!(wanted, Wanted::Resource(_)) { "resources/read" } else { "prompts/get" };
        let since = Instant::now();
        let record = |tool, named, outcome| self.record(bot, since, tool, named, outcome);
        let allowed = self.allowed(bot, &wanted).await;
        let allowed = allowed.inspect_err(|_| record(method.into(), Vec::new(), Outcome::Refused))?;
        let mut last = OfferError::unknown();
        for Allowed { offer, params, named } in allowed {
            let errand = Errand::new(self, bot, &offer, Some(wanted.clone()), caller.clone());
            let result = errand.send(&offer, method, params).await;
            let (result, outcome) = match (errand.authorize().await, result) {
                (Err(_), _) => (Err(OfferError::unknown()), Outcome::Withheld),
                (_, Ok(result)) => (Ok(result), Outcome::Ok),
                (_, failed) => (failed, Outcome::Failed),
            };
            record(format!("{}/{method}", offer.name), named, outcome);
            match result {
                Ok(result) => return Ok((offer.name, result)),
                Err(error) => last = error,
            }
        }
        Err(last)
    }
}

impl Offer {
    /// A prompt's name at the server, and its terms, from its name in MCP.
    fn prompt<'a>(&self, name: &'a str) -> Option<(&'a str, &PromptTerms)> {
        let name = if self.terms.prefix { name.strip_prefix(&self.name)?.strip_prefix("__")? } else { name };
        Some((name, self.terms.prompt(name)?))
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T, OfferError>>) -> Result<T, OfferError> {
        let late = |_| OfferError::Failed(format!("The {} server did not answer in time.", self.name));
        tokio::time::timeout(self.terms.timeout, work).await.map_err(late)?
    }
}

fn text<'a>(entry: &'a Value, key: &str) -> &'a str {
    entry.get(key).and_then(Value::as_str).unwrap_or_default()
}
