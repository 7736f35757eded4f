//! Each bot's assignments and grants. A change is made in `noodle.toml`, as the commands make it.

use axum::{Form, extract::Path, response::Redirect};
use maud::{Markup, html};
use noodle_broker::{BotId, Profile, Status};
use noodle_host::{config::Config, store::Holder};

use super::{
    Named, Visit,
    page::{Fault, Section},
    text::{avatar, exact, pill, time},
};
use crate::{
    commands::permissions::{self, Changed},
    output::count,
};

pub async fn list(visit: Visit) -> Result<Markup, Fault> {
    let (config, loads) = (visit.gateway().running.host.config()?, visit.gateway().bots.loads());
    let content = html! {
        header .top { h1 { "Bots" } p .muted { "Who may do what. A change holds from the very next call." } }
        ul .grid {
            @for (bot, profile) in config.bots().filter_map(|bot| Some((bot, config.permissions(bot)?))) {
                li {
                    a .card.tile href=(visit.to(format_args!("bots/{bot}"))) {
                        header { (avatar(bot.as_str())) h2 { (bot) } @if loads.get(bot).is_some_and(|load| load.is_awake) { (pill("good", "Active")) } }
                        p .chips { @for grant in &profile.grants { span .chip { (grant) } } @if profile.grants.is_empty() { span .muted { "No grants" } } }
                        p .meta {
                            span { (count(profile.assignments.values().map(|ids| ids.len()).sum(), "assignment")) }
                            span { @if profile.workspace.is_some() { "Has a workspace" } @else { "No workspace" } }
                        }
                    }
                }
            }
        }
    };
    Ok(visit.page(Section::Bots, "Bots", content))
}

pub(super) async fn show(visit: Visit, Path(Named { id }): Path<Named>) -> Result<Markup, Fault> {
    let (gateway, config) = (visit.gateway(), visit.gateway().running.host.config()?);
    let found = id.parse().ok().and_then(|bot| Some((config.permissions(&bot)?, bot)));
    let (profile, bot) = found.ok_or(Fault::not_found("There is no such bot."))?;
    let providers = gateway.running.broker.list_ready(&bot).await.unwrap_or_default();
    let tokens: Vec<_> =
        gateway.tokens.list()?.into_iter().filter(|token| token.holder == Holder::Bot(bot.clone())).collect();
    let content = html! {
        a .back href=(visit.to("bots")) { "Bots" }
        header .top {
            (avatar(bot.as_str())) h1 { (bot) }
            p .muted { @match &profile.workspace { Some(workspace) => { "Works in " code { (workspace.path().display()) } }, None => "Has no workspace, so it sees no tool that needs files." } }
        }
        (assignments(&config, profile))
        (grants(&visit, &config, &bot, profile))
        section {
            h2 { "Tools" }
            div .card.rows {
                @for provider in &providers {
                    details {
                        summary { b { (exact(&provider.manifest.id)) } span .muted { (count(provider.tools.len(), "tool")) } }
                        p .chips { @for tool in &provider.tools { code .chip { (exact(&tool.declared().name)) } } }
                    }
                }
                @if providers.is_empty() { p .row.muted { "None now. A server's tools are known once it has started." } }
            }
        }
        section {
            h2 { "Tokens" }
            div .card.rows {
                @for token in &tokens {
                    form .row method="post" {
                        span .grow { code { (token.id) } " " (exact(&token.label)) " " span .muted { "made " (time(token.created)) @if let Some(end) = token.expires { ", until " (time(end)) } } }
                        input type="hidden" name="id" value=(token.id);
                        button .danger name="do" value="revoke-token" aria-label={ "Revoke the token " (token.id) } { "Revoke" }
                    }
                }
                @if tokens.is_empty() { p .row.muted { span { "None. To let it in over HTTP, run " code { "noodle token " (bot) } } } }
            }
        }
    };
    Ok(visit.page(Section::Bots, bot.as_str(), content))
}

fn assignments(config: &Config, profile: &Profile) -> Markup {
    let kinds: std::collections::BTreeSet<_> = config.kinds().collect();
    html! {
        section {
            h2 { "Assignments" }
            div .card.rows {
                @for (kind, ids) in profile.assignments.iter().filter(|(_, ids)| !ids.is_empty()) {
                    div .row {
                        b .kind { (kind) }
                        div .chips {
                            @for id in ids.entries() {
                                form .chip method="post" {
                                    code { (exact(id)) }
                                    input type="hidden" name="kind" value=(kind);
                                    input type="hidden" name="id" value=(id);
                                    button .remove name="do" value="unassign" aria-label={ "Unassign the " (kind) " " (id) } { "×" }
                                }
                            }
                        }
                    }
                }
                form .row.add method="post" {
                    input name="kind" list="kinds" required aria-label="Kind" placeholder="Kind, such as repo" autocomplete="off" autocapitalize="off";
                    datalist #kinds { @for kind in kinds { option value=(kind) {} } }
                    input .grow name="id" required aria-label="Id" placeholder="Id, such as acme/docs-*" autocomplete="off" autocapitalize="off";
                    button name="do" value="assign" { "Assign" }
                }
            }
        }
    }
}

fn grants(visit: &Visit, config: &Config, bot: &BotId, profile: &Profile) -> Markup {
    let (mut grantable, servers) =
        (permissions::grantable(visit.app(), config), visit.gateway().running.host.servers(bot));
    // The host gives that one by itself.
    grantable.retain(|[_, spelling]| spelling != noodle_host::APPROVALS_GRANT);
    html! {
        section {
            h2 { "Grants" }
            div .card.rows {
                @for spellings @ [name, _] in &grantable {
                    @let is_granted = spellings.iter().any(|own| profile.grants.contains(own));
                    form .row method="post" {
                        div .grow {
                            b { (name) } " "
                            @match servers.iter().find(|server| server.name == *name).map(|server| &server.status) {
                                Some(Status::Listed) => (pill("good", "Reached")),
                                Some(Status::Down(why)) => { (pill("bad", "Down")) pre .muted { (exact(why)) } },
                                Some(Status::New) => span .muted { "starts when it is needed" },
                                None => {}
                            }
                        }
                        input type="hidden" name="provider" value=(name);
                        button .switch role="switch" aria-checked=(is_granted) aria-label=(name) name="do" value=(if is_granted { "revoke" } else { "grant" }) {}
                    }
                }
                @if grantable.is_empty() { p .row.muted { span { "There is nothing to grant yet. " code { "noodle add" } " puts a server behind Noodle." } } }
            }
        }
    }
}

#[derive(serde::Deserialize)]
#[serde(tag = "do", rename_all = "kebab-case")]
pub enum Change {
    Assign { kind: String, id: String },
    Unassign { kind: String, id: String },
    Grant { provider: String },
    Revoke { provider: String },
    RevokeToken { id: String },
}

pub(super) async fn change(
    visit: Visit,
    Path(Named { id: bot }): Path<Named>,
    Form(change): Form<Change>,
) -> Result<Redirect, Fault> {
    let bot: BotId = bot.parse().map_err(|_| Fault::not_found("There is no such bot."))?;
    let (page, app, tokens) = (format!("bots/{bot}"), visit.app().clone(), visit.gateway().tokens.clone());
    // An edit waits for the calls that are committing.
    let edit = move || match change {
        Change::Assign { kind, id } => permissions::assign(&app, bot.as_str(), kind.trim(), id.trim()),
        Change::Unassign { kind, id } => permissions::unassign(&app, bot.as_str(), &kind, &id),
        Change::Grant { provider } => permissions::grant(&app, bot.as_str(), &provider),
        Change::Revoke { provider } => permissions::revoke(&app, bot.as_str(), &provider),
        Change::RevokeToken { id } => {
            Ok(match tokio::runtime::Handle::current().block_on(tokens.revoke(&id)) {
                Ok(_) => Changed::Done(format!("The token {id} no longer works.")),
                Err(error) => Changed::StillHas(error.to_string()),
            })
        }
    };
    let outcome = match tokio::task::spawn_blocking(edit).await? {
        Ok(Changed::Done(text)) => Ok(text),
        Ok(Changed::StillHas(text)) => Err(text),
        Ok(Changed::Nothing(problem)) => Err(problem.to_string()),
        Err(problems) => Err(problems.to_string()),
    };
    Ok(visit.conclude(page, outcome))
}
