//! Reads a schema document into nodes. Nothing is fetched.

use foldhash::HashMap;
use jsonschema::Draft;
use noodle_schemas::{AuthorCheck, Mark, Object};
use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::Value;

use super::{
    Node, NodeId, Schema,
    survey::{self, Survey, mark_fault},
};
use crate::{
    error::Fault,
    kinds::Kinds,
    limits::{Excess, MAX_SCHEMA_BYTES, MAX_SCHEMA_DEPTH, Measure},
    pointer::child_pointer,
    wording::quoted,
};

/// Keywords with a subschema that does not say what an argument is.
const UNPLACED: [&str; 6] =
    ["contains", "if", "not", "propertyNames", "unevaluatedItems", "unevaluatedProperties"];

pub(super) fn read(document: &Value) -> Result<Schema, Fault> {
    Measure::of(document, MAX_SCHEMA_BYTES, MAX_SCHEMA_DEPTH).map_err(|excess| match excess {
        Excess::Bytes => Fault::new(format!("the schema is larger than {} MiB", MAX_SCHEMA_BYTES >> 20)),
        Excess::Depth => Fault::new(format!("the schema is nested more than {MAX_SCHEMA_DEPTH} levels deep")),
    })?;
    let root = document.as_object().ok_or_else(|| Fault::new("the input schema is not a JSON object"))?;
    let survey = Survey::of(document)?;
    let draft = draft(root, survey.has_tuple_items);
    let nodes = vec![Node { kinds: Kinds::JSON, ..Node::default() }, Node::default()];
    let mut reader = Reader {
        document,
        schema: Schema { nodes, draft, chain: 0, nesting: 0 },
        ids: HashMap::default(),
        pending: Vec::new(),
        survey: &survey,
    };
    reader.id(document, String::new());
    while let Some((id, object)) = reader.pending.pop() {
        let pointer = std::mem::take(&mut reader.schema.node_mut(id).pointer);
        let node = reader.node(object, &pointer).map_err(|fault| fault.at(&pointer))?;
        *reader.schema.node_mut(id) = Node { pointer, ..node };
    }

    survey.require_read(|value| reader.ids.contains_key(&value))?;
    Ok(reader.schema)
}

/// Without a known `$schema`, a list under `items` can only be meant as draft 7.
fn draft(root: &Object, has_tuple_items: bool) -> Draft {
    let uri = root.get("$schema").and_then(Value::as_str).unwrap_or_default();
    let known = [
        ("draft-04", Draft::Draft4),
        ("draft-06", Draft::Draft6),
        ("draft-07", Draft::Draft7),
        ("2019-09", Draft::Draft201909),
        ("2020-12", Draft::Draft202012),
    ];
    let guess = if has_tuple_items { Draft::Draft7 } else { Draft::Draft202012 };
    known.into_iter().find(|(name, _)| uri.contains(name)).map_or(guess, |(_, draft)| draft)
}

struct Reader<'d> {
    document: &'d Value,
    schema: Schema,
    ids: HashMap<*const Value, NodeId>,
    pending: Vec<(NodeId, &'d Object)>,
    survey: &'d Survey<'d>,
}

impl<'d> Reader<'d> {
    /// The node for a subschema, which is read later if it is new.
    fn id(&mut self, value: &'d Value, pointer: String) -> NodeId {
        let object = match value {
            Value::Object(object) => object,
            Value::Bool(false) => return NodeId::NEVER,
            // What is no schema at all is refused when the validator is built.
            _ => return NodeId::ANY,
        };
        if let Some(id) = self.ids.get(&std::ptr::from_ref(value)) {
            return *id;
        }
        let id = self.add(Node { pointer, ..Node::default() });
        self.ids.insert(value, id);
        self.pending.push((id, object));
        id
    }

    fn add(&mut self, node: Node) -> NodeId {
        self.schema.nodes.push(node);
        NodeId(self.schema.nodes.len() - 1)
    }

    fn list(&mut self, value: &'d Value, pointer: &str) -> Vec<NodeId> {
        let items = value.as_array().into_iter().flatten().enumerate();
        items.map(|(index, item)| self.id(item, format!("{pointer}/{index}"))).collect()
    }

    fn named(&mut self, value: &'d Value, pointer: &str) -> Vec<(&'d String, NodeId)> {
        let entry = |(name, subschema): (&'d String, &'d Value)| {
            (name, self.id(subschema, child_pointer(pointer, name)))
        };
        value.as_object().into_iter().flatten().map(entry).collect()
    }

    fn node(&mut self, object: &'d Object, pointer: &str) -> Result<Node, Fault> {
        let mut node = Node { kinds: Kinds::JSON, ..Node::default() };
        for (keyword, value) in object {
            self.keyword(&mut node, object, keyword, value, pointer)?;
        }
        let mark = Mark::of(object).map_err(mark_fault)?;
        if mark.is_some() && object.contains_key("type") && node.kinds != Kinds::STRING {
            return Err(Fault::new(format!("a mark goes on a string, and this is {}", node.kinds))
                .help("give it `\"type\": \"string\"`; for a list, mark its `items`"));
        }
        if let Some(reference) = object.get("$ref").and_then(Value::as_str) {
            if self.schema.draft < Draft::Draft201909 {
                node = self.unenforced(node, pointer);
            }
            node.all.push(self.resolve(reference)?);
        }
        if mark.is_some() {
            node.kinds = node.kinds & Kinds::STRING;
        }
        Ok(Node { mark, checks: AuthorCheck::of(object).map_err(mark_fault)?, ..node })
    }

    /// Old drafts ignore what stands beside a `$ref`. It then promises nothing, but its marks still count.
    fn unenforced(&mut self, mut node: Node, pointer: &str) -> Node {
        let mut outer = Node { kinds: Kinds::JSON, default: node.default.take(), ..Node::default() };
        if node.successors().next().is_some() {
            outer.unions.push(vec![self.add(Node { pointer: pointer.to_owned(), ..node }), NodeId::ANY]);
        }
        outer
    }

    fn keyword(
        &mut self,
        node: &mut Node,
        object: &'d Object,
        keyword: &str,
        value: &'d Value,
        pointer: &str,
    ) -> Result<(), Fault> {
        let below = || format!("{pointer}/{keyword}");
        let draft = self.schema.draft;
        let stands_alone = |keywords: &[&str]| {
            let in_place = ["$ref", "allOf", "anyOf", "oneOf", "if", "dependentSchemas", "dependencies"];
            draft >= Draft::Draft201909
                && !in_place.iter().chain(keywords).any(|other| object.contains_key(*other))
        };
        match (keyword, value) {
            ("type", Value::String(_) | Value::Array(_)) => node.kinds = Kinds::from_schema_type(value),
            ("enum", Value::Array(values)) if node.values.is_none() => node.values = Some(values.clone()),
            ("const", _) if draft > Draft::Draft4 => node.values = Some(vec![value.clone()]),
            ("default", _) => node.default = Some(value.clone()),
            ("required", Value::Array(keys)) => {
                node.required = keys.iter().filter_map(Value::as_str).map(str::to_owned).collect();
            }
            ("properties", _) => {
                node.lists_properties = true;
                node.properties =
                    self.named(value, &below()).into_iter().map(|(key, id)| (key.clone(), id)).collect();
            }
            ("patternProperties", _) => {
                node.lists_properties = true;
                for (pattern, id) in self.named(value, &below()) {
                    node.patterns.push((key_pattern(pattern)?, id));
                }
            }
            ("additionalProperties", _) => node.other_keys = Some(self.id(value, below())),
            ("unevaluatedProperties", _) if stands_alone(&["additionalProperties"]) => {
                node.other_keys = Some(self.id(value, below()));
            }
            ("items", Value::Array(_)) => node.first_items = self.list(value, &below()),
            ("prefixItems", _) if draft >= Draft::Draft202012 => {
                node.first_items = self.list(value, &below())
            }
            ("items", _) => node.other_items = Some(self.id(value, below())),
            ("additionalItems", _) if object.get("items").is_some_and(Value::is_array) => {
                node.other_items = Some(self.id(value, below()));
            }
            ("unevaluatedItems", _) if stands_alone(&["items", "contains"]) => {
                node.other_items = Some(self.id(value, below()));
            }
            ("minItems", _) => node.min_items = value.as_u64().unwrap_or(0),
            ("allOf", _) => node.all = self.list(value, &below()),
            ("anyOf" | "oneOf", _) => node.unions.push(self.list(value, &below())),
            ("dependentSchemas" | "dependencies", _) => {
                let optional = self.named(value, &below()).into_iter().filter(|(_, id)| *id != NodeId::ANY);
                node.unions.extend(optional.map(|(_, id)| vec![id, NodeId::ANY]));
            }
            ("$dynamicRef" | "$recursiveRef", _) => {
                return Err(Fault::new(format!("`{keyword}` is not supported")).help("use `$ref`"));
            }
            _ => {
                let Some(keyword) = UNPLACED.into_iter().find(|unplaced| *unplaced == keyword) else {
                    return Ok(());
                };
                let id = self.id(value, below());
                node.unplaced.push((keyword, id));
                match keyword {
                    "if" if draft >= Draft::Draft7 => node.unions.push(self.conditional(id, object, pointer)),
                    "unevaluatedProperties" if id != NodeId::NEVER => {
                        node.other_keys.get_or_insert(NodeId::ANY);
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// `if`, `then` and `else` as a union: the first two hold together, or the third does.
    fn conditional(&mut self, condition: NodeId, object: &'d Object, pointer: &str) -> Vec<NodeId> {
        let [then, otherwise] = ["then", "else"].map(|arm| {
            object.get(arm).map_or(NodeId::ANY, |value| self.id(value, format!("{pointer}/{arm}")))
        });
        let both = Node {
            pointer: format!("{pointer}/then"),
            kinds: Kinds::JSON,
            all: vec![condition, then],
            ..Node::default()
        };
        vec![self.add(both), otherwise]
    }

    fn resolve(&mut self, reference: &str) -> Result<NodeId, Fault> {
        let (base, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let own = self.document.get("$id").and_then(Value::as_str).map(|id| id.trim_end_matches('#'));
        if !base.is_empty() && Some(base) != own {
            return Err(Fault::new(format!(
                "the `$ref` {} is outside this schema, and none is fetched",
                quoted(reference)
            ))
            .help("put the subschema under `$defs` and refer to it as `#/$defs/NAME`"));
        }
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let target = if fragment.is_empty() || fragment.starts_with('/') {
            self.document
                .pointer(&fragment)
                .filter(|_| !survey::is_in_data(&fragment))
                .map(|value| (fragment.to_string(), value))
        } else {
            self.survey.anchors.get(&*fragment).cloned()
        };
        match target {
            Some((pointer, value)) if value.is_object() || value.is_boolean() => Ok(self.id(value, pointer)),
            _ => Err(Fault::new(format!("the `$ref` {} leads to no subschema", quoted(reference)))),
        }
    }
}

/// A pattern for keys, meaning what it means to the validator.
fn key_pattern(pattern: &str) -> Result<Regex, Fault> {
    jsonschema_regex::to_rust_regex(pattern).ok().and_then(|rust| Regex::new(&rust).ok()).ok_or_else(|| {
        Fault::new(format!(
            "the key pattern {} is not a regular expression that is supported",
            quoted(pattern)
        ))
        .help("write it without look-around or back-references")
    })
}
