//! Calls of functions and methods.

use noodle_schemas::Mark;
use regex_syntax::hir::{Hir, HirKind};

use super::{
    Checker, Mistake, Outcome,
    access::may_be_absent,
    flow::{self, Checked},
    operators::{spelled_as_resolved, upper_case},
    ty::{Inside, Ty, has_upper_case},
};
use crate::{
    cel::{
        Tree,
        signature::{self, SIGNATURES, Signature, Style},
        test::Test,
    },
    kinds::Kinds,
    wording::nearest,
};

const MACROS: [&str; 8] = ["all", "exists", "exists_one", "filter", "has", "map", "optFlatMap", "optMap"];

/// The signature that a call is written to fit.
fn signature<'t>(tree: &'t Tree, name: &str, method: bool, count: usize) -> Outcome<'t, &'static Signature> {
    let mistake = |message: String| Mistake::at_name(tree, message);
    let Some(signature) = signature::find(name) else {
        let names = SIGNATURES.iter().map(|signature| signature.name).chain(MACROS);
        return Err(match name {
            "type" => mistake("`type` can only be compared with a type".to_owned())
                .help("write `type(x) == string`"),
            "has" => mistake("`has` takes one field".to_owned()).help("write `has(args.name)`"),
            _ if MACROS.contains(&name) => mistake(format!("`{name}` takes a variable and an expression"))
                .help(format!("write `x.{name}(item, …)`")),
            _ => Mistake {
                help: nearest(name, names).map(|name| format!("did you mean `{name}`?")),
                ..mistake(format!("there is no function `{name}`"))
            },
        });
    };
    match (signature.style, method) {
        (Style::Method, false) => {
            return Err(mistake(format!("`{name}` is a method")).help(format!("write `x.{name}(…)`")));
        }
        (Style::Function, true) => {
            return Err(mistake(format!("`{name}` is not a method")).help(format!("write `{name}(x)`")));
        }
        _ => {}
    }
    let (least, most) = (signature.takes.len() - signature.optional, signature.takes.len());
    if (least..=most).contains(&count) {
        return Ok(signature);
    }
    Err(mistake(match (least - usize::from(method), most - usize::from(method)) {
        (1, 1) => format!("`{name}` takes 1 argument"),
        (least, most) if least == most => format!("`{name}` takes {most} arguments"),
        (least, most) => {
            format!("`{name}` takes {least} {} {most} arguments", if least + 1 == most { "or" } else { "to" })
        }
    }))
}

fn literal<'t>(tree: &'t Tree, what: &str) -> Outcome<'t, &'t str> {
    tree.as_str().ok_or_else(|| Mistake::on(tree, format!("{what} must be a literal string")))
}

/// Whether a regular expression spells out an upper-case letter.
fn spells_upper_case(pattern: &Hir) -> bool {
    match pattern.kind() {
        HirKind::Literal(literal) => literal.0.iter().any(u8::is_ascii_uppercase),
        kind => kind.subs().iter().any(spells_upper_case),
    }
}

impl<'t: 'a, 'a> Checker<'t, 'a> {
    pub(super) fn call(
        &mut self,
        tree: &'t Tree,
        name: &str,
        method: bool,
        arguments: &'t [Tree],
    ) -> Outcome<'t, Checked<'a>> {
        let signature = signature(tree, name, method, arguments.len())?;
        let user = format!("`{name}`");
        let typed = arguments
            .iter()
            .zip(signature.takes)
            .map(|(tree, kinds)| Ok((tree, self.expect(tree, *kinds, &user)?)));
        let arguments = typed.collect::<Outcome<'t, Vec<_>>>()?;
        let ty = match (name, arguments.as_slice()) {
            ("hasValue", [(optional, ty)]) => {
                let never =
                    ty.kinds == Kinds::OPTIONAL && ty.held().kinds == Kinds::NONE && !ty.held().is_unknown();
                let if_true = flow::holders(optional, Kinds::ALL - Kinds::NULL);
                return Ok(Checked { if_true, ..Checked::boolean(never.then_some(false)) });
            }
            ("value", [(optional, _)])
                if flow::path(optional).is_some() && self.known_kinds(optional).is_none() =>
            {
                return Err(
                    may_be_absent(optional).help("use `.orValue(DEFAULT)`, or test `.hasValue()` first")
                );
            }
            ("value", [(_, optional)]) => optional.held(),
            ("orValue", [(_, optional), (_, default)]) => self.either(optional.held(), default.clone()),
            ("or", [(_, first), (_, second)]) => {
                Ty::holding(Kinds::OPTIONAL, self.either(first.held(), second.held()))
            }
            ("optional.none", _) => Ty::holding(Kinds::OPTIONAL, Ty::of(Kinds::NONE)),
            ("optional.of" | "optional.ofNonZeroValue", [(_, value)]) => {
                Ty::holding(Kinds::OPTIONAL, value.clone())
            }
            ("skip", [(_, list), _]) => Ty::holding(Kinds::LIST, self.item(list, None)),
            ("split", _) => Ty::holding(Kinds::LIST, Ty::of(Kinds::STRING)),
            ("url", _) => Ty::new(Kinds::MAP, Inside::Url),
            ("host" | "lowerAscii", _) => Ty::lower_case(),
            _ => self.restrictions(name, &arguments).map(|()| Ty::of(signature.gives))?,
        };
        Ok(ty.into())
    }

    /// What a function asks of its arguments besides their kinds.
    fn restrictions(&self, name: &str, arguments: &[(&'t Tree, Ty<'a>)]) -> Outcome<'t, ()> {
        let marked = |(tree, ty): &(&'t Tree, Ty<'a>), what: &str, is_it: fn(&Mark) -> bool| {
            if ty.kinds == Kinds::NONE || ty.text.marks.iter().any(|mark| is_it(mark)) {
                return Ok(());
            }
            Err(Mistake::on(tree, format!("`{name}` needs an argument that is marked as {what}"))
                .help("the host gathers this fact for marked arguments alone"))
        };
        let conversation = |argument| marked(argument, "a conversation", |mark| *mark == Mark::Conversation);
        if let ("startsWith" | "glob", [(_, subject), (tree, _)]) = (name, arguments) {
            spelled_as_resolved(subject, tree, name == "glob")?;
        }
        match (name, arguments) {
            ("assigned", [(kind, _), ..]) => literal(kind, "the kind").map(drop),
            ("in_workspace", [path]) => marked(path, "a path", |mark| matches!(mark, Mark::File(_))),
            ("member", [id]) => conversation(id),
            ("posted", [id, link]) => {
                conversation(id).and(marked(link, "a link", |mark| *mark == Mark::ConversationLink))
            }
            ("join", [(tree, list), ..]) if !self.item(list, None).kinds.within(Kinds::STRING) => {
                Err(Mistake::on(tree, "`join` needs a list of strings")
                    .help("convert the items: `.map(item, string(item))`"))
            }
            ("matches" | "glob", [(_, subject), (tree, _)]) => {
                let pattern = literal(tree, "the pattern")?;
                let what = if name == "glob" { "glob" } else { "regular expression" };
                // The same pattern is not compiled again for each tool.
                if self.target.is_none() {
                    Test::pattern(name, pattern).map_err(|reason| {
                        Mistake::on(tree, format!("this is not a valid {what}: {reason}"))
                    })?;
                }
                match name {
                    _ if !subject.text.lower_case => Ok(()),
                    "glob" if has_upper_case(pattern) => Err(upper_case(tree, pattern)),
                    "matches"
                        if regex_syntax::parse(pattern).is_ok_and(|parsed| spells_upper_case(&parsed)) =>
                    {
                        Err(upper_case(tree, pattern).help("write its letters in lower case"))
                    }
                    _ => Ok(()),
                }
            }
            ("startsWith" | "endsWith" | "contains", [(_, subject), (tree, _)]) => match tree.as_str() {
                Some(text) if subject.text.lower_case && has_upper_case(text) => Err(upper_case(tree, text)),
                _ => Ok(()),
            },
            _ => Ok(()),
        }
    }
}
