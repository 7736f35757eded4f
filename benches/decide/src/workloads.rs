//! The calls and assignments that every engine is given. Each engine's module has its own policy for them.

use serde_json::{Value, json};

use crate::Request;

pub const BOT: &str = "coder";
pub const CONVERSATIONS: [&str; 3] = ["team", "ops", "random"];
pub const URL_PREFIX: &str = "https://docs.example.com/";
pub const SECRET_PATTERN: &str = "^secrets/.*[.]pem$";
/// The same, where `*` is any text.
pub const SECRET_LIKE: &str = "secrets/*.pem";
pub const REQUESTS: usize = 64;

/// What has to hold for a call.
#[derive(Clone, Copy, PartialEq)]
pub enum Policy {
    /// `resource` is assigned, the bot is in `conversation`, and `url` has the prefix.
    Basic,
    /// The `resource` of each of `items` is assigned.
    Nested,
    /// `resource` is assigned, exactly or by a wildcard `OWNER/*`.
    Wildcard,
    /// `resource` is assigned, and `path` does not match the pattern.
    Pattern,
    /// `resource` is assigned, and none of the tool's rules is true. `sliced`: a peer is handed that tool's
    /// rules alone, and does not have to find them.
    Rules { sliced: bool },
}

/// Refuses one tool's calls on a branch above an amount.
pub struct Limit {
    pub tool: usize,
    pub branch: String,
    pub amount: usize,
}

pub struct Workload {
    pub name: String,
    pub policy: Policy,
    pub assigned: Vec<String>,
    pub tools: usize,
    pub limits: Vec<Limit>,
    pub requests: Vec<Request>,
}

impl Workload {
    /// The rules in each set that a peer prepares.
    pub fn slices(&self) -> Vec<Vec<&Limit>> {
        let of_tool = |tool| self.limits.iter().filter(|limit| limit.tool == tool).collect();
        if self.is_sliced() {
            (0..self.tools).map(of_tool).collect()
        } else {
            vec![self.limits.iter().collect()]
        }
    }

    pub fn slice_for(&self, request: &Request) -> usize {
        if self.is_sliced() { request.tool } else { 0 }
    }

    pub fn is_sliced(&self) -> bool {
        self.policy == Policy::Rules { sliced: true }
    }

    /// The exact ids, and the owners that have a wildcard.
    pub fn exact_and_owners(&self) -> (Vec<&str>, Vec<&str>) {
        let exact = self.assigned.iter().map(String::as_str).filter(|id| !id.ends_with("/*"));
        (exact.collect(), self.assigned.iter().filter_map(|id| id.strip_suffix("/*")).collect())
    }
}

pub fn tool_name(tool: usize) -> String {
    format!("tool_{tool}")
}

fn id(index: usize) -> String {
    format!("team-{index}/service")
}

/// Spreads turns over a range, so that no engine gains from where an entry happens to be.
fn spread(turn: usize, count: usize) -> usize {
    turn * 7919 % count
}

fn workload(
    name: String,
    policy: Policy,
    count: usize,
    requests: usize,
    request: impl Fn(usize) -> (Value, bool),
) -> Workload {
    let requests = (0..requests)
        .map(request)
        .map(|(arguments, allowed)| Request { tool: 0, arguments, allowed })
        .collect();
    Workload { name, policy, assigned: (0..count).map(id).collect(), tools: 1, limits: Vec::new(), requests }
}

fn basic_call(turn: usize, count: usize) -> Value {
    json!({"resource": id(spread(turn, count)), "conversation": CONVERSATIONS[turn % 3], "url": format!("{URL_PREFIX}guide/{turn}")})
}

fn thousands(count: usize) -> String {
    if count < 1000 { count.to_string() } else { format!("{},000", count / 1000) }
}

pub fn basic(count: usize, requests: usize) -> Workload {
    workload(format!("basic, {} assignments", thousands(count)), Policy::Basic, count, requests, |turn| {
        (basic_call(turn, count), true)
    })
}

fn unread(count: usize, requests: usize) -> Workload {
    workload(
        format!("unread 64 KiB, {} assignments", thousands(count)),
        Policy::Basic,
        count,
        requests,
        |turn| {
            let mut arguments = basic_call(turn, count);
            arguments["body"] = "x".repeat(64 << 10).into();
            (arguments, true)
        },
    )
}

fn refusals() -> Workload {
    workload("refusals".to_owned(), Policy::Basic, 1000, REQUESTS, |turn| {
        let mut arguments = basic_call(turn, 1000);
        let (key, value) =
            [("resource", "other/service"), ("conversation", "board"), ("url", "https://evil.example/")]
                [turn % 3];
        arguments[key] = value.into();
        (arguments, false)
    })
}

fn nested() -> Workload {
    workload("100 nested resources".to_owned(), Policy::Nested, 1000, REQUESTS, |turn| {
        let mut items: Vec<_> =
            (0..100).map(|item| json!({"resource": id(spread(turn * 100 + item, 1000))})).collect();
        if turn == 0 {
            items[99] = json!({"resource": "other/service"});
        }
        (json!({"items": items}), turn != 0)
    })
}

/// A tenth of the assignments are wildcards. Half of the calls need one, and one in 16 is refused.
pub fn wildcards(count: usize, requests: usize) -> Workload {
    let mut workload = workload(
        format!("wildcards, {} assignments", thousands(count)),
        Policy::Wildcard,
        count,
        requests,
        |turn| {
            let owner = spread(turn, count) / 10 * 10;
            let resource = match turn % 16 {
                15 => format!("team-{}/other", owner + 1),
                even if even % 2 == 0 => format!("team-{owner}/project-{turn}"),
                _ => id(owner + 1 + turn % 9),
            };
            (json!({"resource": resource}), turn % 16 != 15)
        },
    );
    for (index, entry) in workload.assigned.iter_mut().enumerate().step_by(10) {
        *entry = format!("team-{index}/*");
    }
    workload
}

fn pattern() -> Workload {
    workload("a pattern rule".to_owned(), Policy::Pattern, 1000, REQUESTS, |turn| {
        let path =
            ["src/server/main.rs", "secrets/README.md", "docs/keys/example.pem", "secrets/prod/tls.pem"]
                [turn % 4];
        (json!({"resource": id(spread(turn, 1000)), "path": path}), turn % 4 != 3)
    })
}

/// Half of the calls name a branch that one of their tool's rules is about, and a quarter are refused by it.
fn rules(sliced: bool) -> Workload {
    let name = format!("1,000 rules, 200 tools{}", if sliced { ", sliced for the peers" } else { "" });
    let mut workload = workload(name, Policy::Rules { sliced }, 1000, REQUESTS, |turn| {
        let rule = spread(turn, 200) + 200 * (turn % 5);
        let branch = if turn % 2 == 0 { format!("feature-{turn}") } else { format!("release-{rule}") };
        (
            json!({"resource": id(spread(turn, 1000)), "branch": branch, "amount": if turn % 4 == 3 { 5000 } else { 1 }}),
            turn % 4 != 3,
        )
    });
    workload.tools = 200;
    workload.limits = (0..1000)
        .map(|rule| Limit { tool: rule % 200, branch: format!("release-{rule}"), amount: 100 + rule })
        .collect();
    workload.requests.iter_mut().enumerate().for_each(|(turn, request)| request.tool = spread(turn, 200));
    workload
}

pub fn all() -> Vec<Workload> {
    const COUNTS: [usize; 3] = [10, 1000, 100_000];
    let sized = [basic, unread, wildcards]
        .into_iter()
        .flat_map(|workload| COUNTS.map(|count| workload(count, REQUESTS)));
    sized.chain([nested(), pattern(), rules(false), rules(true), refusals()]).collect()
}
