//! The least that stands where a broker would.

use std::{collections::HashMap, sync::Arc};

use noodle::{
    Arguments, BotId, Context, Error, Progress, Refusal, RefusalCode, Result, Value,
    hosting::{self, Lend, Supervisor},
};
use tokio_util::sync::CancellationToken;

/// A call whose bot has lost its permission.
struct Revoked(BotId, CancellationToken);

impl Lend for Revoked {}

#[noodle::async_trait]
impl Supervisor for Revoked {
    fn bot(&self) -> &BotId {
        &self.0
    }

    async fn authorize(&self) -> Result<(), Refusal> {
        Err(Refusal::new(RefusalCode::NotAssigned, "Not any more."))
    }

    fn progress(&self, _: Progress) {}

    async fn elicit(&self, _: Value) -> Result<Value> {
        Err(Error::new("Nobody is there."))
    }

    fn cancellation(&self) -> &CancellationToken {
        &self.1
    }
}

pub fn context() -> Context {
    hosting::context(Arc::new(Revoked("ada".parse().unwrap(), CancellationToken::new())), Default::default())
}

pub fn arguments(value: Value) -> Arguments {
    hosting::arguments(Arc::new(value), HashMap::new())
}
