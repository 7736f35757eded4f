//! Values that are worth putting in a call: from a solution, from the literals of checks, and from patterns.

use std::cmp::Ordering;

use noodle_schemas::Mark;
use regex_syntax::hir::{Class as Characters, Hir, HirKind};
use serde_json::{Value, json};

use super::{
    formula::{Subjects, literal, place},
    sample::{Place, Wish, Wishes, place_of},
    solve::Class,
};
use crate::{
    ToolPolicy,
    cel::{Form, Literal, Op, Syntax, Tree},
    number::Number,
    pointer::Step,
};

/// A solution as wishes, and then without each one of them: it knows nothing of bounds, patterns or assignments.
pub(super) fn variants(classes: &[Option<Class>], subjects: &Subjects) -> Vec<Wishes> {
    let wishes = classes.iter().zip(subjects.values()).filter_map(|(class, subject)| {
        let wish = match class.as_ref()? {
            Class::Is(Literal::Number(Number::Int(size))) if subject.is_size => {
                Wish::Long(usize::try_from(*size).ok()?)
            }
            _ if subject.is_size => return None,
            Class::Absent => Wish::Absent,
            Class::Is(literal) => Wish::Is(value_of(literal)),
            Class::Beside(at, side) => Wish::Is(beside(*at, *side, 0.5)),
            Class::Other | Class::Failed => Wish::Present,
        };
        Some((place_of(subject.place.as_ref()?), wish))
    });
    let all: Wishes = wishes.collect();
    let without = |left_out: usize| {
        all.iter().enumerate().filter(|(index, _)| *index != left_out).map(|(_, own)| own.clone()).collect()
    };
    let fewer: Vec<_> = (0..all.len().min(6)).map(without).collect();
    [all].into_iter().chain(fewer).collect()
}

/// Each variant, with something that no bot has at the place of a mark.
pub(super) fn strangers(mark: &Mark, parts: &[Vec<Step>], variants: &[Wishes]) -> Vec<Wishes> {
    let names: &[Value] = &match mark {
        Mark::Resource { .. } => [json!("not-assigned"), json!(987_654)],
        Mark::Url { .. } => [json!("https://not-assigned.example/"), json!("https://not-assigned.test/")],
        Mark::File(_) => [json!("../outside.txt"), json!("/outside.txt")],
        Mark::Conversation => [json!("not-a-member"), json!("other")],
        Mark::ConversationLink => [json!("https://never-sent.example/"), json!("never-sent")],
    };
    let wishes = names.iter().map(|name| Wish::Is(name.clone())).chain([Wish::Absent]);
    let with = |wish: Wish| {
        variants.iter().map(move |variant| {
            let own = parts.iter().map(|steps| (place_of(steps), wish.clone()));
            own.chain(variant.iter().cloned()).collect()
        })
    };
    wishes.flat_map(with).collect()
}

/// For each argument that a check reads, values made from the literals beside it.
pub(super) fn pool(policy: &ToolPolicy, bot: &str) -> Wishes {
    let mut wishes = Wishes::new();
    for check in policy.checks().filter(|check| check.applies_to(bot)) {
        if !matches!(check.subject, crate::check::Subject::Mark { .. })
            && let Ok(syntax) = Syntax::parse_generated(&check.cel)
        {
            gather(&syntax.tree, &mut Vec::new(), &mut wishes);
        }
    }
    wishes
}

/// `items` has the place that each loop's variable stands for.
fn gather<'t>(tree: &'t Tree, items: &mut Vec<(&'t str, Place)>, wishes: &mut Wishes) {
    match &tree.form {
        Form::Binary(Op::And | Op::Or, ..) | Form::Not(_) | Form::Choice { .. } => {
            tree.children().into_iter().for_each(|part| gather(part, items, wishes));
        }
        Form::Loop(each) if let Some(range) = reached(&each.range, items) => {
            items.push((&each.variable, [range, vec!["*".into()]].concat()));
            each.test.iter().chain(&each.yields).for_each(|part| gather(part, items, wishes));
            items.pop();
        }
        _ => {
            let mut places = Vec::new();
            places_in(tree, items, &mut places);
            let values = values_in(tree);
            wishes
                .extend(places.iter().flat_map(|own| values.iter().map(|wish| (own.clone(), wish.clone()))));
        }
    }
}

fn reached(tree: &Tree, items: &[(&str, Place)]) -> Option<Place> {
    match &tree.form {
        _ if let Some(steps) = place(tree) => Some(place_of(&steps)),
        Form::Name(name) => items.iter().rfind(|(own, _)| own == name).map(|(_, place)| place.clone()),
        Form::Field { of, name, .. } | Form::Has { of, name } => {
            Some([reached(of, items)?, vec![name.clone()]].concat())
        }
        _ => None,
    }
}

fn places_in(tree: &Tree, items: &[(&str, Place)], places: &mut Vec<Place>) {
    match reached(tree, items) {
        Some(place) => places.extend(Some(place).filter(|place| !place.is_empty())),
        None => tree.children().into_iter().for_each(|part| places_in(part, items, places)),
    }
}

fn values_in(tree: &Tree) -> Vec<Wish> {
    let calls = |function: &str| {
        tree.descendants().any(|part| matches!(&part.form, Form::Call { name, .. } if name == function))
    };
    let mut wishes = vec![Wish::Present];
    for own in tree.descendants().filter_map(literal) {
        match own {
            Literal::Number(Number::Int(size)) if calls("size") => {
                wishes.extend((size - 1..=size + 1).filter_map(|own| own.try_into().ok()).map(Wish::Long));
            }
            Literal::Number(at) => {
                let sides = [Ordering::Equal, Ordering::Greater, Ordering::Less];
                wishes.extend(sides.map(|side| Wish::Is(beside(at, side, 1.0))));
            }
            Literal::String(text) => {
                let texts = match () {
                    () if calls("matches") => Vec::from_iter(matching(&text)),
                    () if calls("glob") => vec![globbed(&text)],
                    () if calls("host") || calls("url") => {
                        vec![format!("https://{text}/"), format!("https://example.com{text}")]
                    }
                    () => vec![format!("{text}x"), format!("x{text}"), text.to_uppercase(), text],
                };
                wishes.extend(texts.into_iter().map(|text| Wish::Is(text.into())));
            }
            Literal::Bool(_) | Literal::Null => {}
        }
    }
    wishes.extend((wishes.len() == 1).then_some(Wish::Is(true.into())));
    wishes
}

fn value_of(literal: &Literal) -> Value {
    match literal {
        Literal::Null => Value::Null,
        Literal::Bool(value) => json!(value),
        Literal::Number(at) => beside(*at, Ordering::Equal, 0.0),
        Literal::String(text) => json!(text),
    }
}

/// The number, or one that is `step` to one side of it.
pub(super) fn beside(at: Number, side: Ordering, step: f64) -> Value {
    let step = f64::from(side as i8) * step;
    match at {
        Number::Int(int) if step.fract() == 0.0 => {
            serde_json::Number::from_i128(int + step as i128).map_or(Value::Null, Value::Number)
        }
        _ => json!(at.to_float() + step),
    }
}

/// A path that a glob or a gitignore pattern is likely to match.
pub(super) fn globbed(pattern: &str) -> String {
    let (mut path, pattern) = (String::new(), pattern.replace("**/", "").replace("**", "*"));
    let mut characters = pattern.chars();
    while let Some(own) = characters.next() {
        match own {
            '*' | '?' => path.push('x'),
            '[' | '{' => {
                let inside: String = characters.by_ref().take_while(|own| !"]}".contains(*own)).collect();
                let first = inside.split(',').next().unwrap_or_default().chars();
                path.extend(first.take(if own == '[' { 1 } else { usize::MAX }));
            }
            '\\' => path.extend(characters.next()),
            _ => path.push(own),
        }
    }
    path
}

/// A short text that a regular expression is likely to match.
pub(super) fn matching(pattern: &str) -> Option<String> {
    fn write(part: &Hir, text: &mut String) -> Option<()> {
        match part.kind() {
            HirKind::Literal(literal) => text.push_str(str::from_utf8(&literal.0).ok()?),
            HirKind::Class(Characters::Unicode(class)) => {
                let has = |own: &char| class.iter().any(|range| (range.start()..=range.end()).contains(own));
                text.push(
                    ['a', 'A', '1'].into_iter().find(has).or(class.iter().next().map(|own| own.start()))?,
                );
            }
            HirKind::Repetition(each) if each.sub.properties().minimum_len() == Some(0) => {}
            HirKind::Repetition(each) => (0..each.min).try_for_each(|_| write(&each.sub, text))?,
            HirKind::Capture(group) => write(&group.sub, text)?,
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| write(part, text))?,
            HirKind::Alternation(parts) => write(parts.first()?, text)?,
            HirKind::Empty | HirKind::Look(_) | HirKind::Class(_) => {}
        }
        (text.len() < 4096).then_some(())
    }
    let (tree, mut text) = (regex_syntax::parse(pattern).ok()?, String::new());
    write(&tree, &mut text).map(|()| text)
}
