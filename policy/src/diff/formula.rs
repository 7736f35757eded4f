//! A condition as a formula over *subjects*: the expressions that it compares with literals.
//!
//! What is not understood, such as a loop or a regular expression, is a subject too, compared with `true`. Two
//! subjects are the same only if their text is, so a formula can have more solutions than its CEL, never fewer.

use std::{cmp::Ordering, collections::BTreeMap, fmt::Write};

use indexmap::IndexMap;
use noodle_schemas::Mark;
use serde_json::Value;

use crate::{
    Check, IdSet, ToolPolicy,
    cel::{self, Form, Literal, Op, Path, Program, Syntax, Tree},
    kinds::Kinds,
    number::Number,
    pointer::Step,
    schema::Shape,
};

/// A set of the three ways in which a condition can come out.
pub(super) type Outcomes = u8;
pub(super) const TRUE: Outcomes = 1;
pub(super) const FALSE: Outcomes = 2;
pub(super) const ERROR: Outcomes = 4;

/// Functions that give a value for whatever the type checker lets them have.
const NEVER_FAIL: [&str; 25] = [
    "assigned",
    "contains",
    "endsWith",
    "glob",
    "hasValue",
    "in_workspace",
    "lowerAscii",
    "matches",
    "member",
    "optional.none",
    "optional.of",
    "optional.ofNonZeroValue",
    "or",
    "orValue",
    "posted",
    "replace",
    "reverse",
    "size",
    "skip",
    "split",
    "startsWith",
    "trim",
    "type",
    "upperAscii",
    "values_of",
];

#[derive(Debug, Clone)]
pub(super) enum Formula {
    Fixed(Outcomes),
    Atom(usize, Test),
    Not(Box<Formula>),
    All(Vec<Formula>),
    /// The condition, then the two arms.
    Choice(Box<[Formula; 3]>),
}

#[derive(Debug, Clone)]
pub(super) enum Test {
    Present,
    Among(Vec<Literal>),
    /// Whether the subject is on this side of the number.
    Beyond(Number, Ordering),
    Starts(String),
    Ends(String),
}

#[derive(Debug, Default)]
pub(super) struct Subject {
    /// The argument that it is, or whose size it is.
    pub place: Option<Vec<Step>>,
    pub is_size: bool,
    pub can_fail: bool,
    pub tests: Vec<Test>,
}

/// The subjects of all the formulas in one question, by their text.
pub(super) type Subjects = IndexMap<String, Subject>;

impl Formula {
    /// A check as it is evaluated on one bot's calls to one tool.
    pub fn of(check: &Check, policy: &ToolPolicy, bot: &str, subjects: &mut Subjects) -> Self {
        match Syntax::parse_generated(&check.cel) {
            Ok(syntax) => Reader { policy, bot, depth: syntax.depth, subjects }.read(&syntax.tree),
            Err(_) => Self::Fixed(ERROR),
        }
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::All(parts.into_iter().map(Self::not).collect()).not()
    }

    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }

    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Fixed(_) | Self::Atom(..) => &[],
            Self::Not(part) => std::slice::from_ref(part),
            Self::All(parts) => parts,
            Self::Choice(parts) => &parts[..],
        }
    }

    pub fn subjects(&self) -> Vec<usize> {
        match self {
            Self::Atom(subject, _) => vec![*subject],
            _ => self.parts().iter().flat_map(Self::subjects).collect(),
        }
    }
}

struct Reader<'a> {
    policy: &'a ToolPolicy,
    bot: &'a str,
    depth: usize,
    subjects: &'a mut Subjects,
}

impl Reader<'_> {
    fn read(&mut self, tree: &Tree) -> Formula {
        match &tree.form {
            Form::Not(of) => self.read(of).not(),
            Form::Binary(Op::And, left, right) => Formula::All(vec![self.read(left), self.read(right)]),
            Form::Binary(Op::Or, left, right) => Formula::any([self.read(left), self.read(right)]),
            Form::Choice { condition, then, otherwise } => {
                Formula::Choice(Box::new([condition, then, otherwise].map(|part| self.read(part))))
            }
            _ => self
                .constant(tree)
                .or_else(|| self.comparison(tree))
                .unwrap_or_else(|| self.atom(tree, Test::Among(vec![Literal::Bool(true)]))),
        }
    }

    /// The outcome of what depends only on the tool and the bot.
    fn constant(&self, tree: &Tree) -> Option<Formula> {
        let varies = |part: &Tree| match &part.form {
            Form::Name(name) => name == "args" || (name == "bot" && self.bot == super::ANY_BOT),
            Form::Call { name, .. } => {
                ["assigned", "in_workspace", "member", "posted", "values_of"].contains(&name.as_str())
            }
            _ => false,
        };
        if tree.descendants().any(varies) {
            return None;
        }
        let program = Program::of_tree(tree, self.depth, &self.policy.ignore_case).ok()?;
        cel::refill();
        let no_facts = BTreeMap::<String, IdSet>::new();
        let outcome = program.run(&self.policy.call(self.bot, &Value::Null, &no_facts));
        Some(Formula::Fixed(outcome.map_or(ERROR, |is_true| if is_true { TRUE } else { FALSE })))
    }

    fn comparison(&mut self, tree: &Tree) -> Option<Formula> {
        match &tree.form {
            Form::Has { of, name } => {
                let path = Path::of(of, None)?.with_key(name);
                let place = Some(path.in_arguments()?.to_vec());
                let subject = Subject { place, can_fail: path.has_index(), ..Subject::default() };
                Some(self.record(path.to_string(), subject, Test::Present))
            }
            Form::Binary(Op::In, left, right) => {
                let Form::List(items) = &right.form else { return None };
                let literals = items.iter().map(|(item, optional)| literal(item).filter(|_| !optional));
                Some(self.atom(left, Test::Among(literals.collect::<Option<_>>()?)))
            }
            Form::Binary(op, left, right) => {
                let (subject, literal, greater) = match literal(right) {
                    Some(literal) => (left, literal, Ordering::Greater),
                    None => (right, literal(left)?, Ordering::Less),
                };
                let equal = Test::Among(vec![literal.clone()]);
                let side =
                    if matches!(op, Op::Greater | Op::GreaterOrEqual) { greater } else { greater.reverse() };
                Some(match (op, literal) {
                    (Op::Equal, _) => self.atom(subject, equal),
                    (Op::NotEqual, _) => self.atom(subject, equal).not(),
                    (Op::Greater | Op::Less, Literal::Number(at)) => {
                        self.atom(subject, Test::Beyond(at, side))
                    }
                    // Not the opposite of the strict one, since what is computed may be NaN.
                    (Op::GreaterOrEqual | Op::LessOrEqual, Literal::Number(at)) => {
                        Formula::any([self.atom(subject, Test::Beyond(at, side)), self.atom(subject, equal)])
                    }
                    _ => return None,
                })
            }
            Form::Call { name, arguments, .. } => match (name.as_str(), &arguments[..]) {
                ("startsWith", [of, text]) => Some(self.atom(of, Test::Starts(text.as_str()?.into()))),
                ("endsWith", [of, text]) => Some(self.atom(of, Test::Ends(text.as_str()?.into()))),
                _ => None,
            },
            _ => None,
        }
    }

    fn atom(&mut self, tree: &Tree, test: Test) -> Formula {
        let sized = match &tree.form {
            Form::Call { name, arguments, .. } if name == "size" => arguments.first(),
            _ => None,
        };
        let subject = Subject {
            place: place(sized.unwrap_or(tree)),
            is_size: sized.is_some(),
            can_fail: can_fail(tree, self.policy),
            tests: Vec::new(),
        };
        let mut text = String::new();
        self.spell(tree, &mut text);
        self.record(text, subject, test)
    }

    fn record(&mut self, text: String, subject: Subject, test: Test) -> Formula {
        let (entry, can_fail) = (self.subjects.entry(text), subject.can_fail);
        let (index, known) = (entry.index(), entry.or_insert(subject));
        known.can_fail |= can_fail;
        known.tests.push(test.clone());
        Formula::Atom(index, test)
    }

    /// Text that is equal for two expressions only if they have the same value on every call.
    fn spell(&self, tree: &Tree, text: &mut String) {
        let path = Path::of(tree, None).filter(|path| path.in_arguments().is_some());
        let _ = match (&tree.form, path) {
            (_, Some(path)) => return text.push_str(&path.to_string()),
            // The two sides may differ in what `tool` holds.
            (Form::Name(name), _) if name == "tool" => write!(text, "tool{}", self.policy.tool),
            (Form::Name(name), _) => write!(text, "{name}"),
            (Form::Literal(literal), _) => write!(text, "{literal:?}"),
            (Form::Field { name, optional, .. }, _) => write!(text, "field {name:?} {optional}"),
            (Form::Has { name, .. }, _) => write!(text, "has {name:?}"),
            (Form::Index { optional, .. }, _) => write!(text, "index {optional}"),
            (Form::List(items), _) => {
                write!(text, "list {:?}", Vec::from_iter(items.iter().map(|own| own.1)))
            }
            (Form::Map(items), _) => write!(text, "map {:?}", Vec::from_iter(items.iter().map(|own| own.2))),
            (Form::Not(_), _) => write!(text, "!"),
            (Form::Negate(_), _) => write!(text, "-"),
            (Form::Binary(op, ..), _) => write!(text, "{op:?}"),
            (Form::Choice { .. }, _) => write!(text, "?"),
            (Form::Call { name, .. }, _) => write!(text, "call {name}"),
            (Form::Loop(each), _) => {
                write!(text, "{:?} {} {}", each.kind, each.variable, each.test.is_some())
            }
        };
        for child in tree.children() {
            text.push('(');
            self.spell(child, text);
            text.push(')');
        }
    }
}

/// Whether an expression that has passed the type checker can still be an error.
pub(super) fn can_fail(tree: &Tree, policy: &ToolPolicy) -> bool {
    let is_url = |argument: &Tree| {
        let (schema, is_url) = (&policy.schema, |mark: &Mark| matches!(mark, Mark::Url { .. }));
        place(argument).is_some_and(|steps| {
            let mut overlays = policy.preparation.overlays.iter();
            overlays.any(|overlay| is_url(&overlay.mark) && overlay.parts.contains(&steps))
                || Shape::at(schema, &steps)
                    .always(schema, Kinds::STRING, |node| node.mark.as_ref().is_some_and(is_url))
        })
    };
    tree.descendants().any(|part| match &part.form {
        Form::Call { name, arguments, .. } if name == "host" || name == "url" => {
            !arguments.iter().all(is_url)
        }
        Form::Call { name, .. } => !NEVER_FAIL.contains(&name.as_str()),
        Form::Index { index, .. } => index.as_str().is_none(),
        Form::Binary(op, ..) => {
            matches!(op, Op::Add | Op::Subtract | Op::Multiply | Op::Divide | Op::Remainder)
        }
        Form::Negate(_) => literal(part).is_none(),
        Form::Map(_) => true,
        _ => false,
    })
}

/// The argument that an expression is, if it is one.
pub(super) fn place(tree: &Tree) -> Option<Vec<Step>> {
    Path::of(tree, None)?.in_arguments().map(<[Step]>::to_vec)
}

pub(super) fn literal(tree: &Tree) -> Option<Literal> {
    let Form::Negate(of) = &tree.form else { return tree.as_literal().cloned() };
    match of.as_literal()? {
        Literal::Number(Number::Int(int)) => Some(Literal::Number(Number::Int(-int))),
        Literal::Number(Number::Float(float)) => Some(Literal::Number(Number::Float(-float))),
        _ => None,
    }
}
