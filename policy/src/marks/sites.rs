//! Finds every way from the arguments' root to a mark or an author's check.
//!
//! The guards on a way rule out exactly what [`Schema::expand`] does, so that the values that are normalized
//! and named are the ones that are checked.

use std::collections::BTreeMap;

use noodle_schemas::{AuthorCheck, Mark};

use crate::{
    error::Fault,
    kinds::Kinds,
    limits::{MAX_ARGUMENT_DEPTH, MAX_SCHEMA_CHECKS},
    pointer::Step,
    schema::{Node, NodeId, Schema, Shape, Tag},
    wording::quoted,
};

const MAX_VISITS: usize = 64 * MAX_SCHEMA_CHECKS;

/// One place that needs a check.
#[derive(Debug)]
pub(crate) struct Site<'s> {
    pub legs: Vec<Leg<'s>>,
    pub node: &'s Node,
    pub purpose: Purpose<'s>,
}

#[derive(Debug)]
pub(crate) enum Purpose<'s> {
    Mark(&'s Mark),
    /// With what is known of `self`.
    Author(&'s AuthorCheck, Shape, Kinds),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Leg<'s> {
    Go(Step),
    /// There is nothing to check if this is so.
    Unless(Guard<'s>),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Guard<'s> {
    Missing(&'s str),
    NoItem(usize),
    Null,
    NotOf(Kinds),
    /// It is an object with another tag. With `present`, every object here has the key.
    /// With `mixed`, the value may be something else than an object.
    OtherTag {
        tag: &'s Tag,
        present: bool,
        mixed: bool,
    },
    /// The key of the entry is one of these, or matches one of these.
    KeyAmong(Vec<&'s str>, Vec<&'s str>),
    KeyUnlike(&'s str),
}

impl Site<'_> {
    pub fn steps(&self) -> Vec<Step> {
        self.legs
            .iter()
            .filter_map(|leg| if let Leg::Go(step) = leg { Some(step.clone()) } else { None })
            .collect()
    }
}

/// What is known about the value that the search has reached.
#[derive(Clone)]
struct Here {
    kinds: Kinds,
    /// The subschemas that led here without leaving the value.
    context: Vec<NodeId>,
    /// What the value is, if it belongs to another branch of a union that no guard rules out.
    rivals: Shape,
}

pub(crate) fn find_sites(schema: &Schema) -> Result<Vec<Site<'_>>, Fault> {
    let mut search =
        Search { schema, legs: Vec::new(), sites: Vec::new(), recursive: BTreeMap::new(), visits: 0 };
    search.visit(NodeId::ROOT, &Here { kinds: Kinds::MAP, context: Vec::new(), rivals: Shape::default() })?;
    let mut sites = std::mem::take(&mut search.sites);

    // CEL cannot recurse, so a recursive subschema is checked once, on the list of all its values.
    let mut done = BTreeMap::new();
    while let Some((id, loose)) = search
        .recursive
        .iter()
        .map(|(id, loose)| (*id, *loose))
        .find(|(id, loose)| done.get(id).map(|(was, _)| was) != Some(loose))
    {
        search.legs = vec![Leg::Go(Step::Instances(id))];
        let rivals = if loose { Shape::of(NodeId::ANY) } else { Shape::default() };
        search.enter(id, &Here { kinds: schema.node(id).kinds, context: Vec::new(), rivals })?;
        done.insert(id, (loose, std::mem::take(&mut search.sites)));
    }
    sites.extend(done.into_values().flat_map(|(_, sites)| sites));
    if sites.len() > MAX_SCHEMA_CHECKS { Err(too_many()) } else { Ok(sites) }
}

fn too_many() -> Fault {
    Fault::new(format!("the marks and checks expand to more than {MAX_SCHEMA_CHECKS} places"))
}

struct Search<'s> {
    schema: &'s Schema,
    legs: Vec<Leg<'s>>,
    sites: Vec<Site<'s>>,
    /// The recursive subschemas met, each with whether a value of another branch may be taken for it.
    recursive: BTreeMap<NodeId, bool>,
    visits: usize,
}

impl<'s> Search<'s> {
    fn visit(&mut self, id: NodeId, here: &Here) -> Result<(), Fault> {
        let node = self.schema.node(id);
        if node.checked && node.recursive {
            *self.recursive.entry(id).or_default() |= here.rivals.kinds(self.schema).meets(node.kinds);
        }
        if node.checked && !node.recursive { self.enter(id, here) } else { Ok(()) }
    }

    fn enter(&mut self, id: NodeId, here: &Here) -> Result<(), Fault> {
        let (schema, node) = (self.schema, self.schema.node(id));
        self.visits += 1;
        if self.visits > MAX_VISITS || self.sites.len() > MAX_SCHEMA_CHECKS {
            return Err(too_many());
        }
        if self.legs.iter().filter(|leg| matches!(leg, Leg::Go(_))).count() > MAX_ARGUMENT_DEPTH {
            return Err(Fault::new(format!(
                "this is deeper than the {MAX_ARGUMENT_DEPTH} levels that arguments may have"
            ))
            .at(&node.pointer));
        }
        let here = Here { context: here.context.iter().copied().chain([id]).collect(), ..here.clone() };
        let shape = Shape::all(here.context.iter().copied());
        let own = shape.kinds(schema) & here.kinds;

        if let Some(mark) = &node.mark {
            self.within(&here, own & Kinds::STRING, |search| search.found(node, Purpose::Mark(mark)))?;
        }
        for check in &node.checks {
            let kinds = own - Kinds::NULL;
            self.within(&here, kinds, |search| {
                search.require_keys(&here, &shape, kinds);
                search.found(node, Purpose::Author(check, shape.clone(), kinds))
            })?;
        }
        self.within(&here, own & Kinds::MAP, |search| search.members(node, &here, &shape))?;
        self.within(&here, own & Kinds::LIST, |search| search.items(node, &here, &shape))?;
        node.all.iter().try_for_each(|part| self.visit(*part, &here))?;
        node.unions.iter().try_for_each(|branches| self.branches(branches, &here, own))
    }

    fn found(&mut self, node: &'s Node, purpose: Purpose<'s>) -> Result<(), Fault> {
        self.sites.push(Site { legs: self.legs.clone(), node, purpose });
        Ok(())
    }

    fn unless(&mut self, guard: Guard<'s>) {
        self.legs.push(Leg::Unless(guard));
    }

    /// Searches on, and then takes back the legs that were added.
    fn branch(&mut self, search: impl FnOnce(&mut Self) -> Result<(), Fault>) -> Result<(), Fault> {
        let length = self.legs.len();
        let result = search(self);
        self.legs.truncate(length);
        result
    }

    /// Searches on for a value of these kinds, behind a guard if it can be of another.
    fn within(
        &mut self,
        here: &Here,
        kinds: Kinds,
        search: impl FnOnce(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.branch(|this| {
            match here.kinds - kinds {
                _ if kinds == Kinds::NONE => return Ok(()),
                Kinds::NONE => {}
                Kinds::NULL => this.unless(Guard::Null),
                _ => this.unless(Guard::NotOf(kinds)),
            }
            search(this)
        })
    }

    /// An author's check on one branch reads that branch's keys, which a rival's object need not have.
    fn require_keys(&mut self, here: &Here, shape: &Shape, kinds: Kinds) {
        let schema = self.schema;
        if kinds != Kinds::MAP || !here.rivals.kinds(schema).meets(Kinds::MAP) {
            return;
        }
        for key in shape.names(schema) {
            let is_sure =
                shape.requires(schema, key) && !shape.member(schema, key).kinds(schema).meets(Kinds::NULL);
            if is_sure && !here.rivals.requires(schema, key) {
                self.unless(Guard::Missing(key));
            }
        }
    }

    fn descend(&mut self, id: NodeId, rivals: Shape, without: Kinds) -> Result<(), Fault> {
        let kinds = (self.schema.node(id).kinds | rivals.kinds(self.schema)) - without;
        self.visit(id, &Here { kinds, context: Vec::new(), rivals })
    }

    fn members(&mut self, node: &'s Node, here: &Here, shape: &Shape) -> Result<(), Fault> {
        let schema = self.schema;
        for (key, id) in node.properties.iter().filter(|(_, id)| schema.node(**id).checked) {
            let required = shape.requires(schema, key);
            if !required && schema.find(*id, &mut |node| node.mark.as_ref()).is_some() {
                return Err(Fault::new(format!("the marked parameter {} is not required", quoted(key)))
                    .help("add it to `required`; what may be left out is a whole object around it")
                    .at(&schema.node(*id).pointer));
            }
            let rivals = here.rivals.member(schema, key);
            let may_be_null = (schema.node(*id).kinds | rivals.kinds(schema)).meets(Kinds::NULL);
            self.branch(|search| {
                if !required || may_be_null || !here.rivals.requires(schema, key) {
                    search.unless(Guard::Missing(key));
                }
                search.legs.push(Leg::Go(Step::Key(key.clone())));
                search.descend(*id, rivals, Kinds::NULL)
            })?;
        }
        let by_pattern = node.patterns.iter().map(|(pattern, id)| (Guard::KeyUnlike(pattern.as_str()), *id));
        let others = node.other_keys.map(|id| {
            let patterns = node.patterns.iter().map(|(pattern, _)| pattern.as_str()).collect();
            (Guard::KeyAmong(node.properties.keys().map(String::as_str).collect(), patterns), id)
        });
        by_pattern.chain(others).filter(|(_, id)| schema.node(*id).checked).try_for_each(|(guard, id)| {
            self.branch(|search| {
                search.legs.extend([Leg::Go(Step::Entries), Leg::Unless(guard)]);
                search.descend(id, here.rivals.any_member(schema), Kinds::NONE)
            })
        })
    }

    fn items(&mut self, node: &'s Node, here: &Here, shape: &Shape) -> Result<(), Fault> {
        let schema = self.schema;
        for (index, id) in node.first_items.iter().enumerate().filter(|(_, id)| schema.node(**id).checked) {
            let has_item =
                |shape: &Shape| shape.always(schema, Kinds::LIST, |node| node.min_items > index as u64);
            self.branch(|search| {
                if !has_item(shape) || !has_item(&here.rivals) {
                    search.unless(Guard::NoItem(index));
                }
                search.legs.push(Leg::Go(Step::Index(index)));
                search.descend(*id, here.rivals.item(schema, Some(index)), Kinds::NONE)
            })?;
        }
        node.other_items.into_iter().filter(|id| schema.node(*id).checked).try_for_each(|id| {
            self.branch(|search| {
                search.legs.push(Leg::Go(Step::Items(node.first_items.len())));
                search.descend(id, here.rivals.item(schema, None), Kinds::NONE)
            })
        })
    }

    fn branches(&mut self, branches: &[NodeId], here: &Here, own: Kinds) -> Result<(), Fault> {
        let schema = self.schema;
        for (index, id) in branches.iter().enumerate().filter(|(_, id)| schema.node(**id).checked) {
            let branch = schema.node(*id);
            let is_rival = |(other, id): &(usize, &NodeId)| {
                let rival = schema.node(**id);
                let is_excluded =
                    branch.tags.iter().any(|tag| rival.tags.iter().any(|other| tag.excludes(other)));
                *other != index && !(is_excluded && (rival.kinds & branch.kinds & own).within(Kinds::MAP))
            };
            let rivals = Shape::any_of(branches.iter().enumerate().filter(is_rival).map(|(_, id)| *id));
            let everyone = Shape::any_of(branches.iter().copied()).or(here.rivals.clone());
            let kinds = if branch.tags.is_empty() { here.kinds } else { branch.kinds & own };
            self.within(here, kinds, |search| {
                for tag in branch.tags.iter().filter(|_| kinds.meets(Kinds::MAP)) {
                    let present = everyone.requires(schema, &tag.key) && tag.required;
                    search.unless(Guard::OtherTag { tag, present, mixed: kinds != Kinds::MAP });
                }
                search.visit(
                    *id,
                    &Here { kinds, context: here.context.clone(), rivals: rivals.or(here.rivals.clone()) },
                )
            })?;
        }
        Ok(())
    }
}
