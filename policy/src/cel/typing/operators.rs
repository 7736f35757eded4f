//! Comparisons, `in` and arithmetic.

use noodle_schemas::Mark;

use super::{
    Checker, Mistake, Outcome,
    access::Member,
    flow::{self, Checked, Known},
    narrowing, require,
    ty::{Ty, has_upper_case},
};
use crate::{
    cel::{Form, Op, Tree},
    kinds::Kinds,
    wording::{quoted, suggest},
};

/// The kinds that a value of these can be equal to.
fn comparable(kinds: Kinds) -> Kinds {
    if kinds.meets(Kinds::NUMBER) { kinds | Kinds::NUMBER } else { kinds }
}

fn mismatch<'t>(tree: &'t Tree, left: Kinds, right: Kinds) -> Mistake<'t> {
    let help = match left | right {
        kinds if kinds.meets(Kinds::OPTIONAL) => narrowing(tree, Kinds::OPTIONAL, Kinds::JSON),
        kinds if kinds.meets(Kinds::LIST) => Some("to look for an item, use `in`".to_owned()),
        kinds if kinds.meets(Kinds::STRING) => {
            Some("add or remove quotes, or convert one side with `int`, `double` or `string`".to_owned())
        }
        _ => None,
    };
    Mistake { help, ..Mistake::on(tree, format!("this compares {left} with {right}")) }
}

/// A literal that can never be part of a string that is in lower case.
pub(super) fn upper_case<'t>(literal: &'t Tree, text: &str) -> Mistake<'t> {
    Mistake::on(literal, "this never matches, because what it is compared with is always in lower case")
        .help(format!("write {}", quoted(&text.to_ascii_lowercase())))
}

/// Refuses a literal that no resolved path equals or, if it is not `whole`, starts with.
pub(super) fn spelled_as_resolved<'t>(subject: &Ty<'_>, literal: &'t Tree, whole: bool) -> Outcome<'t, ()> {
    let is_path =
        !subject.text.marks.is_empty() && subject.text.marks.iter().all(|mark| matches!(mark, Mark::File(_)));
    let Some(text) = literal.as_str().filter(|text| is_path && *text != "." && !text.is_empty()) else {
        return Ok(());
    };
    let mut parts = text.split('/');
    if !whole {
        parts.next_back();
    }
    if parts.any(|part| matches!(part, "" | "." | "..")) {
        return Err(Mistake::on(
            literal,
            "this never matches, because rules see a path as it is from the top of the workspace",
        )
        .help("write it like \"src/main.rs\", with no `./`, `..` or extra `/`"));
    }
    Ok(())
}

impl<'t: 'a, 'a> Checker<'t, 'a> {
    pub(super) fn operator(
        &mut self,
        tree: &'t Tree,
        op: Op,
        left: &'t Tree,
        right: &'t Tree,
    ) -> Outcome<'t, Checked<'a>> {
        match op {
            Op::Equal => self.equality(tree, left, right),
            Op::NotEqual => self.equality(tree, left, right).map(Checked::negated),
            Op::In => self.membership(tree, left, right),
            Op::Less | Op::LessOrEqual | Op::Greater | Op::GreaterOrEqual => {
                self.alike(tree, op, [left, right], &[Kinds::NUMBER, Kinds::STRING, Kinds::BOOL])?;
                Ok(Checked::boolean(None))
            }
            _ => self.arithmetic(tree, op, left, right).map(Checked::from),
        }
    }

    /// The types of two operands that must both be within one of these groups.
    fn alike(
        &mut self,
        tree: &'t Tree,
        op: Op,
        [left, right]: [&'t Tree; 2],
        groups: &[Kinds],
    ) -> Outcome<'t, [Ty<'a>; 2]> {
        let (first, second) = (self.ty(left)?, self.ty(right)?);
        let suits = |group: &&Kinds| {
            [&first, &second].iter().all(|ty| ty.kinds == Kinds::NONE || ty.kinds.meets(**group))
        };
        let user = format!("`{}`", op.symbol());
        let group = match groups.iter().find(suits) {
            Some(group) => *group,
            None => {
                let any = groups.iter().copied().collect();
                require(left, &first, any, &user)?;
                require(right, &second, any, &user)?;
                let message = format!("{user} cannot take {} with {}", first.kinds, second.kinds);
                return Err(Mistake { message, ..mismatch(tree, first.kinds, second.kinds) });
            }
        };
        require(left, &first, group, &user)?;
        require(right, &second, group, &user)?;
        Ok([first, second])
    }

    fn arithmetic(&mut self, tree: &'t Tree, op: Op, left: &'t Tree, right: &'t Tree) -> Outcome<'t, Ty<'a>> {
        let groups: &[Kinds] = match op {
            Op::Add => &[Kinds::NUMBER, Kinds::STRING, Kinds::LIST],
            Op::Remainder => &[Kinds::INT],
            _ => &[Kinds::NUMBER],
        };
        let [first, second] = self.alike(tree, op, [left, right], groups)?;
        Ok(match first.kinds | second.kinds {
            _ if first.is_unknown() || second.is_unknown() => Ty::unknown(),
            Kinds::LIST => {
                Ty::holding(Kinds::LIST, self.either(self.item(&first, None), self.item(&second, None)))
            }
            _ if first.kinds == Kinds::DOUBLE || second.kinds == Kinds::DOUBLE => Ty::of(Kinds::DOUBLE),
            Kinds::NUMBER if op == Op::Divide => {
                return Err(Mistake::on(
                    tree,
                    "this would drop the remainder only when both numbers happen to be whole",
                )
                .help(
                    "divide by a number with a fraction, such as `2.0`, or convert with `double` or `int`",
                ));
            }
            kinds => Ty::of(kinds),
        })
    }

    fn equality(&mut self, tree: &'t Tree, left: &'t Tree, right: &'t Tree) -> Outcome<'t, Checked<'a>> {
        if let Some((subject, name)) = Tree::as_type_test(left, right) {
            return self.type_test(subject, name);
        }
        let (subject, other) = if left.as_literal().is_some() { (right, left) } else { (left, right) };
        let (first, second) = (self.ty(left)?, self.ty(right)?);
        self.can_equal(tree, &first, &second)?;
        let (ty, constant) = if left.as_literal().is_some() { (second, first) } else { (first, second) };
        Ok(match other.as_literal() {
            None => Checked::boolean(None),
            Some(_) if constant.kinds == Kinds::NULL => Checked::telling(subject, Kinds::NULL),
            Some(_) => {
                let value = self.is_one_of(&ty, &[other])?;
                Checked {
                    value,
                    if_false: Vec::new(),
                    ..Checked::telling(subject, comparable(constant.kinds))
                }
            }
        })
    }

    fn type_test(&mut self, subject: &'t Tree, name: &'t Tree) -> Outcome<'t, Checked<'a>> {
        let word = if let Form::Name(word) = &name.form { word.as_str() } else { "" };
        let Some(kind) = Kinds::from_cel_name(word).filter(|kind| kind.within(Kinds::JSON)) else {
            return Err(Mistake::on(name, "this is not a type")
                .help(suggest(word, &Kinds::JSON.cel_names().collect::<Vec<_>>())));
        };
        let kinds = self.expect(subject, Kinds::JSON, "`type`")?.kinds;
        if kinds == Kinds::NONE {
            return Ok(Checked::telling(subject, kind));
        }
        if kinds.meets(kind) {
            self.doubts.settle(name);
        } else {
            self.doubts.raise(Mistake::on(name, "the value is never of this type"), word, || {
                kinds.cel_names().collect()
            });
        }
        let value = if kinds == kind { Some(true) } else { (!kinds.meets(kind)).then_some(false) };
        Ok(Checked { value, ..Checked::telling(subject, kind) })
    }

    fn can_equal(&self, tree: &'t Tree, left: &Ty<'a>, right: &Ty<'a>) -> Outcome<'t, ()> {
        let is_free = |ty: &Ty<'_>, other: &Ty<'_>| {
            ty.kinds == Kinds::NONE || (ty.kinds == Kinds::NULL && other.kinds != Kinds::OPTIONAL)
        };
        match (left.kinds, right.kinds) {
            _ if is_free(left, right) || is_free(right, left) => Ok(()),
            (Kinds::OPTIONAL, Kinds::OPTIONAL) => self.can_equal(tree, &left.held(), &right.held()),
            // One side has to be built by the expression, or a recursive schema would have no end.
            (Kinds::LIST, Kinds::LIST) if left.is_built() || right.is_built() => {
                self.can_equal(tree, &self.item(left, None), &self.item(right, None))
            }
            (first, second) if comparable(first - Kinds::NULL).meets(second) => Ok(()),
            (first, second) => Err(mismatch(tree, first, second)),
        }
    }

    /// Checks string literals against what a value can be. Says whether it is one of them, if that is sure.
    fn is_one_of(&mut self, ty: &Ty<'a>, literals: &[&'t Tree]) -> Outcome<'t, Option<bool>> {
        let mut texts = Vec::new();
        for (literal, text) in literals.iter().filter_map(|literal| Some((*literal, literal.as_str()?))) {
            if ty.text.lower_case && has_upper_case(text) {
                return Err(upper_case(literal, text));
            }
            spelled_as_resolved(ty, literal, true)?;
            match &ty.text.choices {
                Some(choices) if !choices.contains(&text) => {
                    self.doubts.raise(
                        Mistake::on(literal, format!("the value is never {}", quoted(text))),
                        text,
                        || choices.clone(),
                    );
                }
                _ if ty.kinds == Kinds::NONE || self.target.is_none() => {}
                _ => self.doubts.settle(literal),
            }
            texts.push(text);
        }
        let Some(choices) = ty.text.choices.as_ref().filter(|_| texts.len() == literals.len()) else {
            return Ok(None);
        };
        Ok(match choices.iter().filter(|choice| texts.contains(choice)).count() {
            0 => Some(false),
            count => (count == choices.len() && ty.kinds == Kinds::STRING).then_some(true),
        })
    }

    fn membership(&mut self, tree: &'t Tree, left: &'t Tree, right: &'t Tree) -> Outcome<'t, Checked<'a>> {
        let (value, container) = (self.ty(left)?, self.ty(right)?);
        if container.kinds == Kinds::STRING {
            return Err(Mistake::on(right, "`in` needs a list or an object, and this is a string")
                .help("use `contains`"));
        }
        require(right, &container, Kinds::LIST | Kinds::MAP, "`in`")?;
        if container.kinds == Kinds::MAP {
            require(left, &value, Kinds::STRING, "a key")?;
            if let Some(Member::Never) =
                left.as_str().map(|key| self.member(left, &container, key)).transpose()?
            {
                return Ok(Checked::constant(false));
            }
            return Ok(Checked {
                if_true: flow::indexed(right, left).map(Known::present).into_iter().collect(),
                ..Checked::boolean(None)
            });
        }
        if container.kinds != Kinds::LIST {
            return Ok(Checked::boolean(None));
        }
        let item = self.item(&container, None);
        self.can_equal(tree, &value, &item)?;
        self.is_one_of(&item, &[left])?;
        let literals =
            if right.as_literals().is_some() { right.children() } else { return Ok(Checked::boolean(None)) };
        for literal in literals.iter().filter_map(|literal| literal.as_literal()) {
            self.can_equal(tree, &value, &Ty::literal(literal))?;
        }
        let known = Checked::telling(left, comparable(item.kinds));
        Ok(Checked { value: self.is_one_of(&value, &literals)?, if_false: Vec::new(), ..known })
    }
}
