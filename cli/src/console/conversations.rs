//! Conversations, with their pictures.

use axum::{
    Form,
    extract::{Multipart, Path, Query, multipart::MultipartError},
    http::header,
    response::{IntoResponse, Redirect},
};
use maud::{Markup, html};
use noodle::{Attachment, Post};
use noodle_host::store::{Conversation, Conversations, Message};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::{
    Named, Visit,
    page::{Fault, Section},
    text::{avatar, exact, time},
};
use crate::commands::conversation::links_in;

const PAGE: u32 = 100;
/// What a browser shows and cannot run. SVG can hold scripts, so it is a download like any other file.
const PICTURES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

pub async fn list(visit: Visit) -> Result<Markup, Fault> {
    let (store, mut all) = (&visit.app().store, Vec::new());
    for conversation in store.list().await? {
        all.push((store.messages(&conversation.id, None, 1).await?.pop(), conversation));
    }
    all.sort_by_key(|(last, _)| std::cmp::Reverse(last.as_ref().map(|message| message.id)));
    let content = html! {
        header .top { h1 { "Conversations" } p .muted { "Where you and your bots talk. A bot may open the links that you send it here." } }
        div #all data-live="replace" data-follows="store" {
            @if all.is_empty() {
                (Section::Conversations.empty("No conversations yet", html! { "Start one below, and add the bots that belong in it." }))
            } @else {
                ul .card.rows {
                    @for (last, conversation) in &all {
                        li {
                            a .row id={ "about-" (conversation.id) } href=(visit.to(format_args!("conversations/{}", conversation.id))) {
                                (avatar(title(conversation)))
                                span .grow.preview {
                                    b { (title(conversation)) }
                                    span .muted { @match last { Some(last) => { (last.author) ": " bdi { (preview(last)) } }, None => "No messages yet" } }
                                }
                                @if let Some(last) = last { small .muted { (time(last.time)) } }
                            }
                        }
                    }
                }
            }
        }
        section {
            h2 { "Start a conversation" }
            form .card.row.add method="post" {
                input name="id" required pattern="[A-Za-z0-9][A-Za-z0-9._\\-]{0,63}" title="Letters, digits, dots, dashes and underscores" aria-label="Id" placeholder="Id, such as release" autocomplete="off" autocapitalize="off";
                input .grow name="title" aria-label="Title" placeholder="What it is about" autocomplete="off";
                button { "Start" }
            }
        }
    };
    Ok(visit.page(Section::Conversations, "Conversations", content))
}

fn title(conversation: &Conversation) -> &str {
    if conversation.title.is_empty() { &conversation.id } else { &conversation.title }
}

fn preview(message: &Message) -> String {
    let file = message.attachment.as_ref().filter(|_| message.text.is_empty());
    file.map_or(&message.text, |file| &file.filename).chars().take(200).collect()
}

#[derive(Deserialize)]
pub struct Place {
    after: Option<i64>,
}

pub(super) async fn show(
    visit: Visit,
    Path(Named { id }): Path<Named>,
    Query(Place { after }): Query<Place>,
) -> Result<Markup, Fault> {
    let (store, conversation) = (&visit.app().store, find(&visit, &id).await?);
    let (messages, config) =
        (store.messages(&id, after, PAGE).await?, visit.gateway().running.host.config().ok());
    let others: Vec<_> = config
        .iter()
        .flat_map(|config| config.bots())
        .filter(|bot| !conversation.members.iter().any(|own| own == bot.as_str()))
        .collect();
    let (here, is_full) = (visit.to(format_args!("conversations/{id}")), messages.len() == PAGE as usize);
    let content = html! {
        a .back href=(visit.to("conversations")) { "Conversations" }
        header .top {
            h1 { (title(&conversation)) } code .muted { (id) }
            div .chips.members {
                @for bot in &conversation.members {
                    form .chip method="post" action={ (here) "/members" } {
                        (bot) input type="hidden" name="bot" value=(bot);
                        button .remove name="member" value="false" aria-label={ "Remove " (bot) } { "×" }
                    }
                }
                @if !others.is_empty() {
                    form .inline method="post" action={ (here) "/members" } {
                        select name="bot" aria-label="A bot to add" { @for bot in others { option { (bot) } } }
                        button name="member" value="true" { "Add" }
                    }
                }
            }
        }
        @if after.is_none() && is_full { p .pager { a .button href="?after=0" { "Read from the start" } } }
        div #messages .messages role="log" data-live=[after.is_none().then_some("grow")] data-follows="store" {
            @for message in &messages { (bubble(&here, message)) }
            @if messages.is_empty() { (Section::Conversations.empty("No messages yet", html! { "What you write here, every bot in the conversation can read." })) }
        }
        @if after.is_some() {
            p .pager {
                @if let Some(last) = messages.last().filter(|_| is_full) { a .button href={ "?after=" (last.id) } { "Later" } }
                a .button href=(here) { "Newest" }
            }
        }
        form #write .card.composer method="post" action=(here) enctype="multipart/form-data" {
            textarea name="message" rows="2" aria-label="Message" placeholder="Write a message" autofocus[after.is_none()] {}
            div { input type="file" name="file" aria-label="A file to attach"; button .primary { "Send" } }
        }
    };
    Ok(visit.page(Section::Conversations, title(&conversation), content))
}

fn bubble(here: &str, message: &Message) -> Markup {
    let Message { id, author, is_bot, text, attachment, links, .. } = message;
    html! {
        article id={ "message" (id) } .message.own[!is_bot] {
            (avatar(author))
            div {
                p .meta { b { (author) } @if *is_bot { span .pill.plain { "bot" } } (time(message.time)) }
                div .bubble {
                    @if !text.is_empty() { p .words dir="auto" { (text) } }
                    @for link in links.iter().filter(|link| !text.contains(*link)) { p .words { code { (exact(link)) } } }
                    @if let Some(file) = attachment {
                        @let address = format!("{here}/files/{id}");
                        @if PICTURES.contains(&file.media_type.as_str()) { a href=(address) { img src=(address) alt=(file.filename) loading="lazy"; } }
                        p .file { a href=(address) download { (exact(&file.filename)) } " " span .muted { (file.size.div_ceil(1024)) " KiB" } }
                    }
                }
            }
        }
    }
}

async fn find(visit: &Visit, id: &str) -> Result<Conversation, Fault> {
    visit
        .app()
        .store
        .list()
        .await?
        .into_iter()
        .find(|own| own.id == id)
        .ok_or(Fault::not_found("There is no such conversation."))
}

#[derive(Deserialize)]
pub struct New {
    id: String,
    title: String,
}

pub async fn create(visit: Visit, Form(New { id, title }): Form<New>) -> Redirect {
    match visit.app().store.create(&id, title.trim()).await {
        Ok(()) => visit.conclude(
            format_args!("conversations/{id}"),
            Ok(format!("Started {id}. Add the bots that belong in it.")),
        ),
        Err(error) => visit.conclude("conversations", Err(error.to_string())),
    }
}

#[derive(Deserialize)]
pub struct Membership {
    bot: noodle_broker::BotId,
    member: bool,
}

pub(super) async fn set_member(
    visit: Visit,
    Path(Named { id }): Path<Named>,
    Form(Membership { bot, member }): Form<Membership>,
) -> Result<Redirect, Fault> {
    find(&visit, &id).await?;
    visit.app().store.set_member(&id, &bot, member).await?;
    Ok(visit.conclude(
        format_args!("conversations/{id}"),
        Ok(format!("{bot} is {} in {id}.", if member { "now" } else { "no longer" })),
    ))
}

pub(super) async fn send(
    visit: Visit,
    Path(Named { id }): Path<Named>,
    form: Multipart,
) -> Result<Redirect, Fault> {
    find(&visit, &id).await?;
    let unsent = |status, why: String| {
        Fault::new(
            status,
            format!("The message was not sent: {why}. Go back in your browser to get your text again."),
        )
    };
    let post = read_post(form).await.map_err(|error| {
        unsent(error.status(), "it did not arrive whole, and a file may have at most 32 MiB".into())
    })?;
    if !post.message.trim().is_empty() || post.attachment.is_some() {
        let links = links_in(&post.message);
        let sent = visit.app().store.send(&id, visit.operator(), post, links).await;
        sent.map_err(|error| unsent(axum::http::StatusCode::UNPROCESSABLE_ENTITY, error.to_string()))?;
    }
    Ok(Redirect::to(&visit.to(format_args!("conversations/{id}"))))
}

async fn read_post(mut form: Multipart) -> Result<Post, MultipartError> {
    let mut post = Post::default();
    while let Some(field) = form.next_field().await? {
        match (field.name(), field.file_name().unwrap_or_default().to_owned()) {
            // A form sends each line's end as CR LF.
            (Some("message"), _) => post.message = field.text().await?.replace("\r\n", "\n"),
            (Some("file"), filename) if !filename.is_empty() => {
                let media_type = mime_guess::from_path(&filename).first_or_octet_stream().to_string();
                post.attachment =
                    Some(Attachment { filename, media_type, data: field.bytes().await?.into() });
            }
            _ => {}
        }
    }
    Ok(post)
}

#[derive(Deserialize)]
pub struct File {
    id: String,
    message: i64,
}

pub async fn file(visit: Visit, Path(File { id, message }): Path<File>) -> Result<impl IntoResponse, Fault> {
    let file = visit
        .app()
        .store
        .attachment(&id, message)
        .await?
        .ok_or(Fault::not_found("There is no such file."))?;
    let (media_type, disposition) = match PICTURES.contains(&file.media_type.as_str()) {
        true => (file.media_type, "inline"),
        false => ("application/octet-stream".into(), "attachment"),
    };
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (
            header::CONTENT_DISPOSITION,
            format!(
                "{disposition}; filename*=UTF-8''{}",
                utf8_percent_encode(&file.filename, NON_ALPHANUMERIC)
            ),
        ),
        // Whatever a browser makes of it, it has no origin and runs nothing.
        (
            header::CONTENT_SECURITY_POLICY,
            "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'".into(),
        ),
    ];
    Ok((headers, file.data))
}
