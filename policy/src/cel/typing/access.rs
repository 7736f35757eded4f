//! Reading fields and items, and testing for them.

use super::{
    Checker, Mistake, Outcome,
    flow::{self, Checked, Known},
    require,
    ty::{Inside, Ty},
};
use crate::{
    cel::{Form, Literal, Tree, functions::URL_PARTS, text},
    kinds::Kinds,
    number::Number,
    pointer::Step,
    schema::{NodeId, Shape},
    wording::{cut, nearest, suggest},
};

const TOOL_FIELDS: [&str; 6] = ["name", "provider", "read_only", "destructive", "idempotent", "open_world"];

/// What an object has under a key.
pub(super) enum Member<'a> {
    Always(Checked<'a>),
    Sometimes(Ty<'a>),
    Never,
}

fn no_field<'t>(tree: &'t Tree, key: &str) -> Mistake<'t> {
    let tree = if let Form::Index { index, .. } = &tree.form { index } else { tree };
    Mistake::at_name(tree, format!("there is no field `{}`", cut(key, 100)))
}

impl<'t: 'a, 'a> Checker<'t, 'a> {
    /// `tree` is where the key is named.
    pub(super) fn member(&mut self, tree: &'t Tree, of: &Ty<'a>, key: &'t str) -> Outcome<'t, Member<'a>> {
        let fixed = |names: &[&str]| Err(no_field(tree, key).help(suggest(key, names)));
        Ok(match (&of.inside, self.target) {
            (Inside::Unknown, _) => Member::Always(Ty::unknown().into()),
            _ if of.kinds == Kinds::NONE => Member::Always(Ty::of(Kinds::NONE).into()),
            (Inside::Tool, target) => {
                let value = target.and_then(|target| target.tool.get(key));
                Member::Always(match key {
                    "name" | "provider" => {
                        Ty::listed(value.and_then(|value| value.as_str()).map(|name| vec![name])).into()
                    }
                    _ if TOOL_FIELDS.contains(&key) => {
                        Checked::boolean(value.and_then(|value| value.as_bool()))
                    }
                    _ => return fixed(&TOOL_FIELDS),
                })
            }
            (Inside::Url, _) => Member::Always(Checked::from(match key {
                "port" => Ty::of(Kinds::INT),
                "scheme" | "host" | "origin" => Ty::lower_case(),
                _ if URL_PARTS.contains(&key) => Ty::of(Kinds::STRING),
                _ => return fixed(&[URL_PARTS.as_slice(), &["port"]].concat()),
            })),
            (Inside::Argument(shape, _), Some(target)) => {
                let (schema, ty) = (target.schema, self.below(of, Step::Key(key.to_owned())));
                // An object that takes any key still has no use for a misspelling of one of its own.
                let is_slip = || {
                    matches!(&ty.inside, Inside::Argument(inner, _) if *inner == Shape::of(NodeId::ANY))
                        && !shape.declares(schema, key)
                        && key.len() > 3
                        && nearest(key, shape.names(schema)).is_some()
                };
                let mistake = no_field(tree, key);
                if ty.kinds == Kinds::NONE || is_slip() {
                    self.doubts.raise(mistake, key, || shape.names(schema));
                } else {
                    self.doubts.settle(mistake.tree);
                }
                self.defaults.extend(shape.defaults(schema, key).into_iter().map(|id| (id, key.to_owned())));
                match ty.kinds {
                    Kinds::NONE => Member::Never,
                    _ if shape.requires(schema, key) || shape.fills(schema, key) => Member::Always(ty.into()),
                    _ => Member::Sometimes(ty),
                }
            }
            (Inside::Holds(held), _) => Member::Always((**held).clone().into()),
            _ => Member::Sometimes(of.held()),
        })
    }

    /// The type of what a field or an item is taken from. A test for one may be made on any type.
    fn holder(&mut self, of: &'t Tree, kinds: Kinds, is_test: bool) -> Outcome<'t, Ty<'a>> {
        let mut ty = self.ty(of)?;
        if is_test && ty.kinds == Kinds::OPTIONAL {
            ty = ty.held();
        }
        if is_test && ty.kinds.meets(kinds) && !ty.kinds.meets(Kinds::OPTIONAL) {
            return Ok(ty.narrowed(kinds));
        }
        require(of, &ty, kinds, if kinds == Kinds::MAP { "a field" } else { "an index" }).map(|()| ty)
    }

    pub(super) fn has(&mut self, tree: &'t Tree, of: &'t Tree, key: &'t str) -> Outcome<'t, Checked<'a>> {
        let holder = self.holder(of, Kinds::MAP, true)?;
        if let Member::Never = self.member(tree, &holder, key)? {
            return Ok(Checked::constant(false));
        }
        let mut if_true = flow::holders(of, Kinds::MAP);
        if_true.extend(
            flow::path(of).map(|of| Known { path: text::member(&of, key), kinds: Kinds::ALL - Kinds::NULL }),
        );
        Ok(Checked { if_true, ..Checked::boolean(None) })
    }

    pub(super) fn field(
        &mut self,
        tree: &'t Tree,
        of: &'t Tree,
        key: &'t str,
        optional: bool,
    ) -> Outcome<'t, Checked<'a>> {
        let optional = optional || of.is_optional_chain();
        let holder = self.holder(of, Kinds::MAP, optional)?;
        let member = self.member(tree, &holder, key)?;
        let guard = || format!("`{} && …`", text::has(&flow::path(of).unwrap_or("x".to_owned()), key));
        match member {
            Member::Never if !optional => Err(no_field(tree, key)
                .help(format!("only some of the tools have it, so test for it first: {}", guard()))),
            member => self.read(tree, member, optional, guard),
        }
    }

    fn read(
        &self,
        tree: &'t Tree,
        member: Member<'a>,
        optional: bool,
        guard: impl Fn() -> String,
    ) -> Outcome<'t, Checked<'a>> {
        let ty = match member {
            Member::Always(checked) if !optional => return Ok(checked),
            Member::Always(Checked { ty, .. }) => ty,
            Member::Sometimes(ty) if optional || self.known_kinds(tree).is_some() => ty,
            Member::Sometimes(_) => {
                return Err(may_be_absent(tree).help(format!("test for it first: {}", guard())));
            }
            Member::Never => Ty::of(Kinds::NONE),
        };
        Ok(if optional { Ty::holding(Kinds::OPTIONAL, ty.narrowed(Kinds::ALL - Kinds::NULL)) } else { ty }
            .into())
    }

    pub(super) fn index(
        &mut self,
        tree: &'t Tree,
        of: &'t Tree,
        index: &'t Tree,
        optional: bool,
    ) -> Outcome<'t, Checked<'a>> {
        if let Some(key) = index.as_str() {
            return self.field(tree, of, key, optional);
        }
        let optional = optional || of.is_optional_chain();
        let key = self.ty(index)?;
        let member = if key.kinds == Kinds::NONE {
            self.holder(of, Kinds::MAP | Kinds::LIST, optional)?;
            Member::Always(key.into())
        } else if key.kinds.meets(Kinds::STRING) {
            require(index, &key, Kinds::STRING, "a key")?;
            let map = self.holder(of, Kinds::MAP, optional)?;
            let ty = self.below(&map, Step::Entries);
            if map.is_built() || map.kinds == Kinds::NONE {
                Member::Always(ty.into())
            } else {
                Member::Sometimes(ty)
            }
        } else {
            require(index, &key, Kinds::INT, "an index")?;
            let place = if let Some(Literal::Number(Number::Int(place))) = index.as_literal() {
                usize::try_from(*place).ok()
            } else {
                None
            };
            let list = self.holder(of, Kinds::LIST, optional)?;
            Member::Always(self.item(&list, place).into())
        };
        let [key, map] = [(index, "key"), (of, "x")]
            .map(|(tree, otherwise)| flow::path(tree).unwrap_or(otherwise.to_owned()));
        self.read(tree, member, optional, || format!("`{key} in {map} && …`"))
    }
}

pub(super) fn may_be_absent(tree: &Tree) -> Mistake<'_> {
    Mistake::on(tree, "this may be absent")
}
