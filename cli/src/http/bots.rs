//! What each bot has open, and how much of its limits it uses.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use noodle_broker::BotId;
use noodle_host::store::Token;
use noodle_mcp::HttpServer;
use parking_lot::Mutex;

#[derive(Default)]
pub struct Bots(Mutex<HashMap<BotId, Bot>>);

#[derive(Default)]
struct Bot {
    /// By the id of the token. No two tokens share a session.
    servers: HashMap<String, (Token, Arc<HttpServer>)>,
    usage: Arc<Usage>,
    /// When it last did something, if its servers may be running.
    awake: Option<Instant>,
}

/// Shared by all of a bot's tokens.
#[derive(Default)]
pub struct Usage {
    requests: AtomicUsize,
    bytes: AtomicUsize,
    /// The requests that the rate has not yet paid off, and when they were counted.
    debt: Mutex<Option<(f64, Instant)>>,
}

/// One request's part of its bot's limits, until it is dropped.
pub struct Share {
    usage: Arc<Usage>,
    bytes: usize,
}

#[derive(Default, Clone, Copy)]
pub struct Load {
    pub running: usize,
    pub sessions: usize,
    pub is_awake: bool,
}

impl Bots {
    /// The token's server, made if need be.
    pub fn server(
        &self,
        bot: &BotId,
        token: &Token,
        make: impl FnOnce() -> HttpServer,
    ) -> (Arc<HttpServer>, Arc<Usage>) {
        let mut bots = self.0.lock();
        let bot = bots.entry(bot.clone()).or_default();
        bot.awake.get_or_insert_with(Instant::now);
        let (_, server) =
            bot.servers.entry(token.id.clone()).or_insert_with(|| (token.clone(), Arc::new(make())));
        (server.clone(), bot.usage.clone())
    }

    /// Notes that something other than the bot may have started its servers.
    pub fn wake(&self, bot: &BotId) {
        self.0.lock().entry(bot.clone()).or_default().awake = Some(Instant::now());
    }

    pub fn loads(&self) -> HashMap<BotId, Load> {
        let load = |bot: &Bot| Load {
            running: bot.usage.requests.load(Relaxed),
            sessions: bot.servers.values().map(|(_, server)| server.sessions()).sum(),
            is_awake: !bot.servers.is_empty(),
        };
        self.0.lock().iter().map(|(id, bot)| (id.clone(), load(bot))).collect()
    }

    pub fn running(&self) -> usize {
        self.loads().values().map(|load| load.running).sum()
    }

    /// Ends all that these tokens have open, and gives those that had anything.
    pub fn end_tokens(&self, is_void: impl Fn(&Token) -> bool) -> Vec<Token> {
        let mut bots = self.0.lock();
        let void = bots.values_mut().flat_map(|bot| bot.servers.extract_if(|_, (token, _)| is_void(token)));
        void.map(|(_, (token, server))| (server.close(), token).1).collect()
    }

    /// Ends idle sessions, and gives the bots that have now had no request for this long.
    pub fn end_idle(&self, patience: Duration) -> Vec<BotId> {
        let fell_idle = |(id, bot): (&BotId, &mut Bot)| {
            // A request whose body is still arriving holds the server too.
            bot.servers.retain(|_, (_, server)| !server.end_idle(patience) || Arc::strong_count(server) > 1);
            bot.awake
                .take_if(|since| bot.servers.is_empty() && since.elapsed() >= patience)
                .map(|_| id.clone())
        };
        self.0.lock().iter_mut().filter_map(fell_idle).collect()
    }

    pub fn end_subscriptions(&self) {
        self.0
            .lock()
            .values()
            .flat_map(|bot| bot.servers.values())
            .for_each(|(_, server)| server.end_subscriptions());
    }

    pub fn close(&self) {
        self.end_tokens(|_| true);
    }
}

impl Usage {
    /// Counts a request, unless that would be over so many a second, or over that many in one burst.
    pub fn keeps_rate(&self, rate: u32) -> bool {
        let (mut debt, now, rate) = (self.debt.lock(), Instant::now(), f64::from(rate));
        let left =
            debt.map_or(0.0, |(debt, since)| (debt.min(rate) - rate * (now - since).as_secs_f64()).max(0.0));
        let is_within = left + 1.0 <= rate;
        *debt = Some((left + f64::from(is_within), now));
        is_within
    }

    /// A place among the requests that run at once.
    pub fn enter(self: &Arc<Self>, most: usize) -> Option<Share> {
        take(&self.requests, 1, most).then(|| Share { usage: self.clone(), bytes: 0 })
    }
}

impl Share {
    /// Counts more of its body among those that the bot has in memory.
    pub fn hold(&mut self, bytes: usize, most: usize) -> bool {
        let has_room = take(&self.usage.bytes, bytes, most);
        self.bytes += if has_room { bytes } else { 0 };
        has_room
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.usage.requests.fetch_sub(1, Relaxed);
        self.usage.bytes.fetch_sub(self.bytes, Relaxed);
    }
}

fn take(used: &AtomicUsize, more: usize, most: usize) -> bool {
    used.try_update(Relaxed, Relaxed, |used| used.checked_add(more).filter(|sum| *sum <= most)).is_ok()
}
