//! What a client is told unasked: that a list or a resource has changed.

use futures_util::{
    StreamExt,
    future::{OptionFuture, join_all},
    stream::BoxStream,
};
use rmcp::model::{
    PromptListChangedNotification, ResourceListChangedNotification, ResourceUpdatedNotification,
    ResourceUpdatedNotificationParam, SubscriptionFilter, ToolListChangedNotification,
};

use super::{list_changes::Shown, way::Way};

/// The most resources that one session or one subscription follows.
pub(super) const MAX_FOLLOWED: usize = 256;

pub(super) fn accepted(wanted: &SubscriptionFilter) -> SubscriptionFilter {
    let mut accepted = wanted.clone();
    accepted.resource_subscriptions.iter_mut().for_each(|uris| uris.truncate(MAX_FOLLOWED));
    accepted
}

/// It never returns. A resource that the bot cannot read is one that never changes.
pub(super) async fn announce(shown: &Shown, wanted: &SubscriptionFilter, way: &dyn Way) {
    let Shown { broker, bot, .. } = shown;
    let [tools, prompts, resources] =
        [wanted.tools_list_changed, wanted.prompts_list_changed, wanted.resources_list_changed]
            .map(|is_wanted| is_wanted == Some(true));
    let tell_of_tools = || way.notify(ToolListChangedNotification::default().into());
    let tell_of_offers = || async {
        (!prompts || way.notify(PromptListChangedNotification::default().into()).await)
            && (!resources || way.notify(ResourceListChangedNotification::default().into()).await)
    };
    let mut updates = Vec::new();
    for uri in wanted.resource_subscriptions.iter().flatten() {
        updates.push(async move {
            OptionFuture::from(
                broker.follow_resource(bot, uri).await.ok().map(|changes| relay(changes, uri, way)),
            )
            .await
        });
    }
    tokio::join!(
        OptionFuture::from(tools.then(|| shown.announce_changes(tell_of_tools))),
        OptionFuture::from((prompts || resources).then(|| broker.announce_offers(bot, tell_of_offers))),
        join_all(updates),
    );
    std::future::pending().await
}

pub(super) async fn relay(mut changes: BoxStream<'static, ()>, uri: &str, way: &dyn Way) {
    let update = || ResourceUpdatedNotification::new(ResourceUpdatedNotificationParam::new(uri)).into();
    while changes.next().await.is_some() && way.notify(update()).await {}
}
