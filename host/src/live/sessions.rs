//! What a host that serves many bots does between their calls.

use noodle_broker::{BotId, HostError, offer::Offer};

use super::ConfigHost;

impl ConfigHost {
    /// Ends what runs for a bot that has been idle. Its next call starts it again.
    pub fn rest(&self, bot: &BotId) {
        self.options.providers.iter().for_each(|provider| provider.rest(bot));
    }

    pub(super) fn offers_to(&self, _bot: &BotId) -> Result<Vec<Offer>, HostError> {
        Ok(Vec::new())
    }
}
