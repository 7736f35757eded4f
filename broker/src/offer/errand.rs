//! What a server can do with a request for a resource or a prompt while it has it.

use std::sync::Arc;

use noodle::{
    Progress,
    hosting::{Lend, Supervisor},
};
use noodle_schemas::{BotId, Refusal, RefusalCode};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{Offer, OfferError, Wanted};
use crate::{Broker, Caller, call};

/// A request while its server has it. The server may put questions to the caller.
pub(super) struct Errand {
    broker: Broker,
    bot: BotId,
    server: String,
    wanted: Option<Wanted>,
    caller: Option<Arc<dyn Caller>>,
    ended: CancellationToken,
}

impl Errand {
    pub fn new(
        broker: &Broker,
        bot: &BotId,
        offer: &Offer,
        wanted: Option<Wanted>,
        caller: Option<Arc<dyn Caller>>,
    ) -> Arc<Self> {
        let (broker, bot, server) = (broker.clone(), bot.clone(), offer.name.clone());
        Arc::new(Self { broker, bot, server, wanted, caller, ended: CancellationToken::new() })
    }

    pub async fn send(
        self: &Arc<Self>,
        offer: &Offer,
        method: &str,
        params: Value,
    ) -> Result<Value, OfferError> {
        let (_over, context) =
            (self.ended.drop_guard_ref(), noodle::hosting::context(self.clone(), "/".into()));
        offer.in_time(offer.upstream.request(method, params, context)).await
    }
}

impl Lend for Errand {}

#[async_trait::async_trait]
impl Supervisor for Errand {
    fn bot(&self) -> &BotId {
        &self.bot
    }

    async fn authorize(&self) -> Result<(), Refusal> {
        let Some(wanted) = &self.wanted else { return Ok(()) };
        let allowed = self.broker.allowed(&self.bot, wanted).await.unwrap_or_default();
        let is_allowed = allowed.iter().any(|allowed| allowed.offer.name == self.server);
        is_allowed
            .then_some(())
            .ok_or_else(|| Refusal::new(RefusalCode::Withheld, "You lost permission for this."))
    }

    fn progress(&self, _: Progress) {}

    async fn elicit(&self, request: Value) -> noodle::Result<Value> {
        call::elicit(self, self.caller.as_deref(), request).await
    }

    fn cancellation(&self) -> &CancellationToken {
        &self.ended
    }
}
