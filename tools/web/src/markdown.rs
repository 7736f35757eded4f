//! HTML to Markdown, within bounds on nesting, size and time.

mod table;

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use encoding_rs::Encoding;
use htmd::{
    Element, HtmlToMarkdown,
    element_handler::Handlers,
    options::{BulletListMarker, NestingDepthLimit, Options},
};
use html5ever::{
    ParseOpts, Parser, TokenizerResult, tendril::TendrilSink, tree_builder::Tracer,
    tree_builder::TreeBuilderOpts,
};
use markup5ever_rcdom::{Handle, NodeData, RcDom};
use noodle::{Error, Result};
use reqwest::Url;

const MAX_DEPTH: usize = 256;
const MAX_NODES: usize = 2_000_000;
const MAX_TIME: Duration = Duration::from_secs(20);
/// The parser's work for each tag grows with the nesting, so the bounds are checked this often.
const STEP_BYTES: usize = 4096;

/// What a reader of the page would not see.
const UNSEEN: [&str; 8] = ["script", "style", "template", "svg", "iframe", "noembed", "noframes", "datalist"];

/// What the page's `<meta>` says, near its start.
pub fn stated_encoding(page: &[u8]) -> Option<&'static Encoding> {
    let parser = parser();
    parser.input_buffer.push_back((*String::from_utf8_lossy(page.get(..STEP_BYTES).unwrap_or(page))).into());
    loop {
        match parser.tokenizer.feed(&parser.input_buffer) {
            // A tag that reads as ASCII is not in UTF-16, whatever it says.
            TokenizerResult::EncodingIndicator(name) => {
                return Encoding::for_label(name.as_bytes()).map(Encoding::output_encoding);
            }
            TokenizerResult::Script(_) => {}
            TokenizerResult::Done => return None,
        }
    }
}

pub fn convert(html: &str, url: Url) -> Result<String> {
    let start = Instant::now();
    let document = parse(html, start)?;
    tidy(&document, url);
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        bare_pre_as_code_block: true,
        nesting_depth_limit: NestingDepthLimit::Error(MAX_DEPTH),
        ..Options::default()
    };
    // Each of these copies all that is inside it.
    let in_time = move |handlers: &dyn Handlers, element: &Element| {
        let text = if element.tag == "table" {
            Some(table::convert(handlers, element).into())
        } else {
            handlers.fallback(element)
        };
        text.filter(|_| start.elapsed() < MAX_TIME)
    };
    let converter =
        HtmlToMarkdown::builder().options(options).add_handler(vec!["blockquote", "li", "table"], in_time);
    let markdown = converter.build().convert(&document).map_err(|_| too("deeply nested"))?;
    if start.elapsed() < MAX_TIME { Ok(markdown) } else { Err(too("slow")) }
}

fn parser() -> Parser<RcDom> {
    let tree_builder = TreeBuilderOpts { scripting_enabled: false, ..TreeBuilderOpts::default() };
    html5ever::parse_document(RcDom::default(), ParseOpts { tree_builder, ..ParseOpts::default() })
}

fn parse(mut html: &str, start: Instant) -> Result<Handle> {
    let (mut parser, mut counted) = (parser(), start);
    while !html.is_empty() {
        let step;
        (step, html) = html.split_at(html.floor_char_boundary(STEP_BYTES));
        parser.process(step.into());
        let (builder, open) = (&parser.tokenizer.sink, OpenElements::default());
        builder.sink.errors.borrow_mut().clear();
        builder.trace_handles(&open);
        // A formatting element is listed twice.
        if open.0.get() > 2 * MAX_DEPTH {
            return Err(too("deeply nested"));
        }
        if start.elapsed() > MAX_TIME {
            return Err(too("slow"));
        }
        // Unclosed formatting is copied into each later paragraph, so a small page can make a huge tree.
        if counted.elapsed() > Duration::from_millis(250) {
            if nodes(&builder.sink.document).count() > MAX_NODES {
                return Err(too("large"));
            }
            counted = Instant::now();
        }
    }
    Ok(parser.finish().document)
}

/// Drops what is not shown, and makes addresses whole, so that the bot can ask for them as they are.
fn tidy(document: &Handle, url: Url) {
    let stated =
        nodes(document).filter(|node| name(node) == "base").find_map(|node| attribute(&node, "href"));
    let base = stated.and_then(|stated| url.join(&stated).ok()).unwrap_or(url);
    // It is copied into every link.
    let base = Some(&base).filter(|base| base.as_str().len() <= 2048);
    for node in nodes(document) {
        node.children.borrow_mut().retain(|child| {
            !UNSEEN.contains(&name(child))
                && attribute(child, "hidden").is_none_or(|how| how == "until-found")
        });
        let NodeData::Element { attrs, .. } = &node.data else { continue };
        for attribute in
            attrs.borrow_mut().iter_mut().filter(|own| matches!(&*own.name.local, "href" | "src"))
        {
            match Url::options().base_url(base).parse(&attribute.value) {
                Ok(url) if matches!(url.scheme(), "data" | "javascript") => attribute.value.clear(),
                Ok(url) => attribute.value = url.as_str().into(),
                Err(_) => {}
            }
        }
    }
}

/// Each node, before those in it.
fn nodes(root: &Handle) -> impl Iterator<Item = Handle> {
    let mut rest = vec![root.clone()];
    std::iter::from_fn(move || {
        let node = rest.pop()?;
        rest.extend(node.children.borrow().iter().rev().cloned());
        Some(node)
    })
}

fn name(node: &Handle) -> &str {
    if let NodeData::Element { name, .. } = &node.data { &name.local } else { "" }
}

fn attribute(node: &Handle, name: &str) -> Option<String> {
    let NodeData::Element { attrs, .. } = &node.data else { return None };
    attrs.borrow().iter().find(|own| &*own.name.local == name).map(|own| own.value.to_string())
}

fn too(what: &str) -> Error {
    Error::new(format!("This page is too {what} to turn into Markdown. Use `download`."))
}

#[derive(Default)]
struct OpenElements(Cell<usize>);

impl Tracer for OpenElements {
    type Handle = Handle;

    fn trace_handle(&self, _: &Handle) {
        self.0.update(|count| count + 1);
    }
}
