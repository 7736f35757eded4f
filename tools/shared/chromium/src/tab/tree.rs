//! Chromium's accessibility tree of a page and its frames, cut down to what a reader needs.

use std::{collections::HashMap, sync::Arc, time::Duration};

use chromiumoxide_cdp::cdp::browser_protocol::{
    accessibility::GetFullAxTreeParams,
    dom::{BackendNodeId, DescribeNodeParams},
};
use futures_util::future::{BoxFuture, join_all};
use noodle::{Result, Value};
use serde::Deserialize;
use tokio::time::timeout;

use super::{
    Tab,
    element::{Element, Frame},
};
use crate::{quoted, shortened};

const MAX_FRAME_DEPTH: usize = 8;
const MAX_DEPTH: usize = 200;
/// One frame that hangs does not hide the page.
const FRAME_PATIENCE: Duration = Duration::from_secs(5);

/// Roles that say nothing of their own, unless they have a name or take the focus.
const WRAPPERS: [&str; 15] = [
    "code",
    "generic",
    "none",
    "RootWebArea",
    "LabelText",
    "MenuListPopup",
    "LayoutTable",
    "LayoutTableRow",
    "LayoutTableCell",
    "rowgroup",
    "strong",
    "emphasis",
    "sectionheader",
    "sectionfooter",
    "Legend",
];
/// Roles that are only typography.
const ORNAMENTS: [&str; 3] = ["InlineTextBox", "LineBreak", "ListMarker"];
/// Roles whose parts are Chromium's own.
const WHOLES: [&str; 4] = ["Date", "DateTime", "InputTime", "ColorWell"];
/// Roles that are left out when they hold nothing.
const CONTAINERS: [&str; 6] = ["paragraph", "list", "listitem", "group", "separator", "form"];
const STATES: [&str; 7] = ["checked", "pressed", "selected", "expanded", "disabled", "readonly", "required"];

/// One line of an outline, and those below it. Text has no role.
pub(super) struct Item {
    pub element: Option<Element>,
    pub role: String,
    pub name: String,
    pub details: Vec<String>,
    pub children: Vec<Item>,
}

#[derive(Deserialize)]
struct Nodes {
    nodes: Vec<Node>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Node {
    node_id: String,
    ignored: bool,
    role: Field,
    name: Field,
    value: Field,
    properties: Vec<Property>,
    child_ids: Vec<String>,
    #[serde(rename = "backendDOMNodeId")]
    node: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Field {
    value: Value,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: Field,
}

/// One frame's nodes, each of which is taken once.
struct Builder {
    frame: Arc<Frame>,
    nodes: HashMap<String, Node>,
    /// What is in each of its `iframe`s.
    inner: HashMap<i64, Vec<Item>>,
    /// Links to it are given as paths.
    origin: Option<String>,
}

impl Tab {
    pub(super) async fn items(&self) -> Result<Vec<Item>> {
        self.items_of(self.frame(None), 0).await
    }

    fn items_of(&self, frame: Arc<Frame>, depth: usize) -> BoxFuture<'_, Result<Vec<Item>>> {
        Box::pin(async move {
            let tree = GetFullAxTreeParams { frame_id: Some(frame.id.clone().into()), depth: None };
            let Nodes { nodes } = frame.session.call_as(tree).await?;
            let holders = nodes.iter().filter(|node| !node.ignored && node.role().starts_with("Iframe"));
            let inner = holders.filter_map(|holder| holder.node).map(async |node| {
                let items =
                    timeout(FRAME_PATIENCE, self.items_in(Element { frame: frame.clone(), node }, depth + 1));
                (node, items.await.ok().flatten().unwrap_or_else(|| vec![Item::note("not readable")]))
            });
            let inner = join_all(inner.collect::<Vec<_>>()).await.into_iter().collect();
            let Some(root) = nodes.first() else { return Ok(Vec::new()) };
            let url = root
                .property("url")
                .as_str()
                .filter(|_| depth == 0)
                .and_then(|url| url::Url::parse(url).ok());
            let (root, origin) = (root.node_id.clone(), url.map(|url| url.origin().ascii_serialization()));
            let nodes = nodes.into_iter().map(|node| (node.node_id.clone(), node)).collect();
            let mut items = Vec::new();
            Builder { frame, nodes, inner, origin }.build(&root, 0, &mut items);
            Ok(items)
        })
    }

    async fn items_in(&self, holder: Element, depth: usize) -> Option<Vec<Item>> {
        let question = DescribeNodeParams {
            backend_node_id: Some(BackendNodeId::new(holder.node)),
            ..Default::default()
        };
        let described: Value = holder.frame.session.call_as(question).await.ok()?;
        let id = described.pointer("/node/frameId")?.as_str().filter(|_| depth <= MAX_FRAME_DEPTH)?;
        self.items_of(self.frame(Some((id.to_owned(), holder))), depth).await.ok()
    }
}

impl Builder {
    fn build(&mut self, id: &str, depth: usize, into: &mut Vec<Item>) {
        let Some(node) = self.nodes.remove(id).filter(|node| !ORNAMENTS.contains(&node.role())) else {
            return;
        };
        if depth > MAX_DEPTH {
            return into.push(Item::note("nested too deeply"));
        }
        // Highlighted code would take a line for each word.
        if node.role() == "code"
            && let Some(name) = self.plain_text(&node, depth).filter(|text| !text.trim().is_empty())
        {
            let element = node.node.map(|node| Element { frame: self.frame.clone(), node });
            return into.push(Item { element, name, role: String::new(), ..Item::note("") });
        }
        let mut children = node.node.and_then(|holder| self.inner.remove(&holder)).unwrap_or_default();
        let is_whole = WHOLES.contains(&node.role()) || node.property("editable") == "plaintext";
        for child in node.child_ids.iter().filter(|_| node.ignored || !is_whole) {
            self.build(child, depth + 1, &mut children);
        }
        let mut name = node.name.text().split_whitespace().collect::<Vec<_>>().join(" ");
        let is_control = node.property("focusable") == true;
        let is_wrapper = WRAPPERS.contains(&node.role())
            && (depth == 0 || node.role().starts_with("Layout") || (name.is_empty() && !is_control));
        let is_plain_item =
            node.role() == "listitem" && children.len() == 1 && name.is_empty() && !is_control;
        if node.ignored || is_wrapper || is_plain_item {
            return into.append(&mut children);
        }
        // Say the text once: as the name if text is all that there is, and otherwise where it stands.
        let is_text = children.iter().all(|child| child.role.is_empty());
        let repeats = !name.is_empty() && !children.is_empty() && squeezed(&name) == Item::text(&children);
        match children.as_slice() {
            _ if repeats && is_text => children.clear(),
            _ if repeats && !is_control => name.clear(),
            [only] if is_text && name.is_empty() => name = only.name.clone(),
            _ => {}
        }
        children.retain(|child| !child.role.is_empty() || child.name != name);
        let role = match node.role() {
            "StaticText" => String::new(),
            role => role.to_ascii_lowercase(),
        };
        if name.is_empty() && children.is_empty() && (role.is_empty() || CONTAINERS.contains(&node.role())) {
            return;
        }
        // A label that stands just before its field is the field's name.
        if is_control && into.last().is_some_and(|last| last.role.is_empty() && last.name == name) {
            into.pop();
        }
        let element = node.node.map(|node| Element { frame: self.frame.clone(), node });
        into.push(Item { element, role, name, details: self.details(&node), children });
    }

    /// What is below a node, if that is only text.
    fn plain_text(&self, node: &Node, depth: usize) -> Option<String> {
        let text = |child: &Node| match child.role() {
            "StaticText" | "LineBreak" => Some(child.name.text()),
            role if WRAPPERS.contains(&role) && child.property("focusable") != true && depth < MAX_DEPTH => {
                self.plain_text(child, depth + 1)
            }
            _ => None,
        };
        node.child_ids.iter().filter_map(|id| self.nodes.get(id)).map(text).collect()
    }

    fn details(&self, node: &Node) -> Vec<String> {
        let state = |name: &str| match (node.property(name), name) {
            (Value::Bool(true), _) => Some(name.to_owned()),
            (Value::Bool(false), "expanded") => Some("collapsed".into()),
            (Value::String(state), _) if state != "false" => {
                Some(if state == "true" { name } else { "mixed" }.into())
            }
            _ => None,
        };
        let mut details: Vec<_> = STATES.into_iter().filter_map(state).collect();
        if node.role() == "heading" {
            details.push(format!("level={}", node.property("level")));
        }
        if node.property("invalid").as_str().is_some_and(|state| state != "false") {
            details.push("invalid".into());
        }
        // Rich text is shown as the lines below.
        if node.property("editable") == "richtext" {
            details.extend((node.property("focusable") == true).then(|| "editable".into()));
        } else if !node.value.text().is_empty() {
            details.push(format!("value={}", quoted(&node.value.text(), 2000)));
        }
        if let Some(url) = node.property("url").as_str().filter(|_| node.role() == "link") {
            let path = self.origin.as_ref().and_then(|origin| url.strip_prefix(origin));
            details.push(shortened(path.filter(|path| path.starts_with('/')).unwrap_or(url), 300));
        }
        details
    }
}

impl Item {
    fn note(what: &str) -> Self {
        Self {
            element: None,
            role: format!("[{what}]"),
            name: String::new(),
            details: Vec::new(),
            children: Vec::new(),
        }
    }

    /// All that items say, without white space, since that depends on how the text is marked up.
    pub fn text(items: &[Self]) -> String {
        items.iter().map(|item| squeezed(&item.name) + &Self::text(&item.children)).collect()
    }
}

impl Node {
    fn role(&self) -> &str {
        self.role.value.as_str().unwrap_or_default()
    }

    fn property(&self, name: &str) -> &Value {
        self.properties.iter().find(|own| own.name == name).map_or(&Value::Null, |own| &own.value.value)
    }
}

impl Field {
    fn text(&self) -> String {
        match &self.value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }
}

pub(super) fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}
