//! What a host that serves many bots does between their calls.

use noodle_broker::{BotId, HostError, offer::Offer};

use super::ConfigHost;

impl ConfigHost {
    /// Ends what runs for a bot that has been idle. Its next call starts it again.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn rest(&self, bot: &BotId) {
        self.options.providers.iter().for_each(|provider| provider.rest(bot));
        for server in self.state.lock().bots.get(bot).into_iter().flat_map(|live| live.upstreams()) {
            tokio::spawn(async move { server.suspend().await });
        }
    }

    pub(super) fn offers_to(&self, bot: &BotId) -> Result<Vec<Offer>, HostError> {
        let config = self.config()?;
        let servers = self
            .with_bot(bot, |live| live.upstreams().collect::<Vec<_>>())
            .map_err(|(problems, _)| problems)?;
        let mut offers = Vec::new();
        for upstream in servers.into_iter().flatten() {
            let manifest = upstream.manifest();
            // A server may also run for a check, without being granted.
            let is_granted =
                config.permissions(bot).is_some_and(|own| own.activates(&manifest.id, &manifest.activation));
            if let Some(terms) = config.terms.get(&manifest.id).filter(|_| is_granted) {
                offers.push(Offer { terms: config.passing(terms)?, name: manifest.id, upstream });
            }
        }
        Ok(offers)
    }
}
