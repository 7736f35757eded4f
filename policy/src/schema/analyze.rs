//! What follows from the graph as a whole: its cycles, its limits, and what each node inherits.

use foldhash::HashMap;
use serde_json::Value;

use super::{Node, NodeId, Schema, Tag};
use crate::{
    error::Fault,
    kinds::Kinds,
    limits::{MAX_EXPANSION, MAX_EXPANSION_DEPTH, MAX_SCHEMA_CHAIN},
};

pub(super) fn analyze(schema: &mut Schema) -> Result<(), Fault> {
    let mut cycles = Cycles::default();
    schema.chain = cycles.visit(schema, NodeId::ROOT)?.chain;

    let mut expansions = HashMap::default();
    for id in schema.ids() {
        schema.nesting = schema.nesting.max(inherit(schema, id, 0, &mut expansions)?.depth);
    }
    let root = schema.node(NodeId::ROOT).kinds;
    if !root.meets(Kinds::MAP) {
        return Err(Fault::new(format!("the input schema must describe an object, and describes {root}"))
            .help("give it `\"type\": \"object\"`, spelled exactly so"));
    }
    for id in schema.ids() {
        for branch in schema.node(id).unions.concat() {
            schema.node_mut(branch).tags = tags(schema, branch);
        }
    }
    for node in &schema.nodes {
        if let Some((keyword, id)) = node.unplaced.iter().find(|(_, id)| schema.node(*id).checked) {
            return Err(Fault::new(format!("a mark or check under `{keyword}` cannot be enforced"))
                .help("move it to the schema of a property, an item or a map's value")
                .at(&schema.node(*id).pointer));
        }
    }
    Ok(())
}

/// Tarjan's search for strongly connected components. It sets `recursive`, `marked` and `checked`.
#[derive(Default)]
struct Cycles {
    visits: HashMap<NodeId, Visit>,
    /// The nodes whose component is not complete yet.
    open: Vec<NodeId>,
    path: Vec<NodeId>,
}

#[derive(Clone, Copy)]
struct Visit {
    /// The earliest place in `open` that the node leads back to. `usize::MAX` once its component is complete.
    back: usize,
    /// The longest chain below it, counting every node of a complete component.
    chain: usize,
}

impl Cycles {
    fn visit(&mut self, schema: &mut Schema, id: NodeId) -> Result<Visit, Fault> {
        if let Some(visit) = self.visits.get(&id) {
            schema.node_mut(id).recursive |= visit.back != usize::MAX && self.path.contains(&id);
            return Ok(*visit);
        }
        let too_long =
            || Fault::new(format!("more than {MAX_SCHEMA_CHAIN} subschemas lead to one another in a chain"));
        if self.path.len() == MAX_SCHEMA_CHAIN {
            return Err(too_long());
        }
        let place = self.open.len();
        let mut visit = Visit { back: place, chain: 0 };
        self.visits.insert(id, visit);
        self.open.push(id);
        self.path.push(id);
        let node = schema.node(id);
        let mut marked = node.mark.is_some();
        let mut checked = marked || !node.checks.is_empty();
        for next in node.successors().collect::<Vec<_>>() {
            let below = self.visit(schema, next)?;
            visit = Visit { back: visit.back.min(below.back), chain: visit.chain.max(below.chain) };
            marked |= schema.node(next).marked;
            checked |= schema.node(next).checked;
        }
        self.path.pop();
        let mut set = |id| (schema.node_mut(id).marked, schema.node_mut(id).checked) = (marked, checked);
        set(id);
        self.visits.insert(id, visit);
        if visit.back == place {
            visit = Visit { back: usize::MAX, chain: visit.chain + self.open.len() - place };
            for member in self.open.drain(place..) {
                set(member);
                self.visits.insert(member, visit);
            }
        }
        if visit.chain > MAX_SCHEMA_CHAIN { Err(too_long()) } else { Ok(visit) }
    }
}

/// How many subschemas a node puts on one value, and in how many levels.
#[derive(Clone, Copy)]
struct Expansion {
    size: usize,
    depth: usize,
}

/// Narrows a node by the subschemas for the same value. Every later walk of those relies on its limits.
fn inherit(
    schema: &mut Schema,
    id: NodeId,
    level: usize,
    done: &mut HashMap<NodeId, Expansion>,
) -> Result<Expansion, Fault> {
    if let Some(expansion) = done.get(&id) {
        return Ok(*expansion);
    }
    let too_deep = |node: &Node| {
        let message = format!(
            "`$ref`, `allOf`, `anyOf` and `oneOf` go round in a circle here, \
             or more than {MAX_EXPANSION_DEPTH} levels deep"
        );
        Err(Fault::new(message).at(&node.pointer))
    };
    if level > MAX_EXPANSION_DEPTH {
        return too_deep(schema.node(id));
    }
    let mut expansion = Expansion { size: 1, depth: 1 };
    for part in schema.node(id).in_place().collect::<Vec<_>>() {
        let below = inherit(schema, part, level + 1, done)?;
        expansion =
            Expansion { size: expansion.size + below.size, depth: expansion.depth.max(below.depth + 1) };
    }
    let node = schema.node(id);
    if expansion.depth > MAX_EXPANSION_DEPTH {
        return too_deep(node);
    }
    if expansion.size > MAX_EXPANSION {
        return Err(Fault::new(format!(
            "this expands to more than {MAX_EXPANSION} subschemas for one value"
        ))
        .at(&node.pointer));
    }
    let kinds_of = |id: &NodeId| schema.node(*id).kinds;
    let listed = node.values.iter().map(|values| values.iter().map(Kinds::of).collect());
    let unions = node.unions.iter().map(|branches| branches.iter().map(kinds_of).collect());
    let kinds =
        node.all.iter().map(kinds_of).chain(listed).chain(unions).fold(node.kinds, |all, one| all & one);
    if node.mark.is_some() && kinds != Kinds::STRING {
        return Err(Fault::new("a mark goes on a string, and this cannot be one").at(&node.pointer));
    }
    let lists_properties =
        node.lists_properties || node.in_place().any(|part| schema.node(part).lists_properties);
    let node = schema.node_mut(id);
    (node.kinds, node.lists_properties) = (kinds, lists_properties);
    done.insert(id, expansion);
    Ok(expansion)
}

/// A branch's constant properties or, if it has none, those with an `enum`.
fn tags(schema: &Schema, branch: NodeId) -> Vec<Tag> {
    let mut tags = Vec::new();
    schema.find(branch, &mut |node| {
        for (key, property) in &node.properties {
            let values = schema.find(*property, &mut |node| node.values.as_ref());
            let is_plain = |value: &Value| value.is_string() || value.is_boolean();
            if let Some(values) =
                values.filter(|values| (1..=64).contains(&values.len()) && values.iter().all(is_plain))
            {
                let required = schema.find(branch, &mut |node| node.requires(key).then_some(())).is_some();
                tags.push(Tag { key: key.clone(), values: values.clone(), required });
            }
        }
        (tags.len() >= 16).then_some(())
    });
    if tags.iter().any(|tag| tag.values.len() == 1) {
        tags.retain(|tag| tag.values.len() == 1);
    }
    tags.truncate(4);
    tags
}
