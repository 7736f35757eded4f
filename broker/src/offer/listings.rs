//! Lists of resources and prompts, and completions, cut down to what the bot could then ask for.

use std::time::{Duration, Instant};

use futures_util::{
    StreamExt,
    future::{OptionFuture, join_all},
    stream::FuturesUnordered,
};
use noodle_schemas::BotId;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{Errand, Listing, Offer, OfferError, text};
use crate::{Broker, Profile, record::Outcome};

/// Clients give up on a list after ten seconds or more.
const PATIENCE: Duration = Duration::from_secs(8);

impl Broker {
    /// Whether any server's list of this kind is turned on for the bot.
    pub async fn has_offers(&self, bot: &BotId, listing: Listing) -> bool {
        self.offers(bot).await.is_ok_and(|(_, offers)| offers.iter().any(|offer| offer.has(listing)))
    }

    /// The entries that the bot may see, from all of its servers. One that is down or slow is left out, and recorded.
    ///
    /// # Errors
    /// When the host cannot say what the bot may do.
    pub async fn list_offered(&self, bot: &BotId, listing: Listing) -> Result<Vec<Value>, OfferError> {
        let (_, offers) = self.offers(bot).await?;
        let ask = |Offer { name, upstream, .. }| {
            // In a task, so that a server which is slow to start has started by the next list.
            let list =
                tokio::spawn(
                    async move { tokio::time::timeout(15 * PATIENCE, upstream.offered(listing)).await },
                );
            async move {
                let since = Instant::now();
                let Ok(Ok(Ok(Ok(entries)))) = tokio::time::timeout(PATIENCE, list).await else {
                    self.record(bot, since, format!("{name}/list"), Vec::new(), Outcome::Failed);
                    return None;
                };
                Some((name, entries))
            }
        };
        let lists =
            join_all(offers.into_iter().filter(|offer| offer.has(listing)).map(ask).collect::<Vec<_>>())
                .await;
        let ((profile, offers), mut shown) = (self.offers(bot).await?, Vec::new());
        for (name, entries) in lists.into_iter().flatten() {
            let Some(offer) = offers.iter().find(|offer| offer.name == name) else { continue };
            shown.extend(entries.into_iter().filter_map(|entry| offer.show(&profile, listing, entry)));
        }
        Ok(shown)
    }

    /// Calls `tell` each time that the bot's resources or prompts may have changed, until it gives false.
    pub async fn announce_offers<F: Future<Output = bool>>(&self, bot: &BotId, tell: impl Fn() -> F) {
        let (mut facts, mut shown, mut servers) =
            (self.host().changes(), None, Vec::<watch::Receiver<()>>::new());
        let mut server_has_changed = false;
        loop {
            if let Ok((profile, mut offers)) = self.offers(bot).await {
                offers.retain(|offer| offer.has(Listing::Resources) || offer.has(Listing::Prompts));
                server_has_changed |= servers.iter().any(|server| server.has_changed().unwrap_or(false));
                servers = offers.iter().filter_map(|offer| offer.upstream.offered_changes()).collect();
                let now: Vec<_> = offers
                    .into_iter()
                    .map(|offer| (offer.assigned(&profile), offer.name, offer.terms))
                    .collect();
                let differs = shown.replace(now).is_some_and(|before| Some(before) != shown);
                if (std::mem::take(&mut server_has_changed) || differs) && !tell().await {
                    return;
                }
            }
            let mut from_servers: FuturesUnordered<_> =
                servers.iter_mut().map(watch::Receiver::changed).collect();
            tokio::select! {
                Some(Ok(())) = from_servers.next() => server_has_changed = true,
                Some(Ok(())) = OptionFuture::from(facts.as_mut().map(watch::Receiver::changed)) => {}
                else => return std::future::pending().await,
            }
            // A server that announces without end costs a few messages a second.
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    /// The result of `completion/complete`. Where anything is bounded there are no values, since they would name
    /// what is not the bot's.
    ///
    /// # Errors
    /// When the host cannot say what the bot may do.
    pub async fn complete(&self, bot: &BotId, params: Value) -> Result<Value, OfferError> {
        let reference = params.get("ref").unwrap_or(&Value::Null);
        for offer in self.offers(bot).await?.1.iter().filter(|offer| !offer.terms.is_marked) {
            let own = match (text(reference, "type"), offer.prompt(text(reference, "name"))) {
                ("ref/prompt", Some((name, terms))) if terms.mark.is_none() => {
                    json!({"type": "ref/prompt", "name": name})
                }
                ("ref/resource", _) if offer.terms.passes_any_uri() => reference.clone(),
                _ => continue,
            };
            let params =
                json!({"ref": own, "argument": params.get("argument"), "context": params.get("context")});
            if let Ok(result) =
                Errand::new(self, bot, offer, None, None).send(offer, "completion/complete", params).await
            {
                return Ok(json!({"completion": result.get("completion")}));
            }
        }
        Ok(json!({"completion": {"values": []}}))
    }
}

impl Offer {
    fn has(&self, listing: Listing) -> bool {
        match listing {
            Listing::Resources | Listing::Templates => !self.terms.resources.is_empty(),
            Listing::Prompts => !self.terms.prompts.is_empty(),
        }
    }

    /// The assignments that its list of resources depends on.
    fn assigned(&self, profile: &Profile) -> Vec<String> {
        let sets = self.terms.resources.iter().filter_map(|pattern| profile.assignments.get(pattern.kind()?));
        sets.flat_map(|ids| ids.entries()).map(str::to_owned).collect()
    }

    fn show(&self, profile: &Profile, listing: Listing, mut entry: Value) -> Option<Value> {
        match listing {
            Listing::Resources => self.terms.resource(profile, text(&entry, "uri")).map(|_| entry),
            Listing::Templates => {
                self.terms.shows_template(profile, text(&entry, "uriTemplate")).then_some(entry)
            }
            Listing::Prompts => {
                let name = text(&entry, "name").to_owned();
                self.terms.prompt(&name)?;
                if self.terms.prefix {
                    *entry.get_mut("name")? = format!("{}__{name}", self.name).into();
                }
                Some(entry)
            }
        }
    }
}
