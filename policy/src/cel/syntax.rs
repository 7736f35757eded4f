//! Parses CEL within limits into a small typed tree, in which macros are themselves again.

use cel_interpreter::{
    IdedExpr,
    common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators},
    parser::{PrattParser, pratt_parser::TokenKind},
};

use super::{span, text};
use crate::{
    error::Fault,
    limits::{MAX_EXPRESSION_BYTES, MAX_EXPRESSION_DEPTH, with_stack},
    number::Number,
};

/// The parser does not count a chain such as `a + b + …` as depth, yet its tree is as deep as it is long.
const MAX_OPERATORS: usize = 2048;
/// The compiler's own text wraps an author's in a guard and a loop for each level of the arguments.
const MAX_GENERATED_DEPTH: usize = 512;

/// An expression and its text.
#[derive(Debug)]
pub(crate) struct Syntax {
    pub text: String,
    pub tree: Tree,
    pub depth: usize,
}

#[derive(Debug)]
pub(crate) struct Tree {
    /// The parser's id, which leads to a place in the text.
    pub id: u64,
    pub form: Form,
}

#[derive(Debug)]
pub(crate) enum Form {
    Literal(Literal),
    Name(String),
    /// `of.name`, or `of.?name`.
    Field {
        of: Box<Tree>,
        name: String,
        optional: bool,
    },
    /// `has(of.name)`.
    Has {
        of: Box<Tree>,
        name: String,
    },
    /// `of[index]`, or `of[?index]`.
    Index {
        of: Box<Tree>,
        index: Box<Tree>,
        optional: bool,
    },
    /// Each item, and whether it has a `?`.
    List(Vec<(Tree, bool)>),
    /// Each key and value, and whether it has a `?`.
    Map(Vec<(Tree, Tree, bool)>),
    Not(Box<Tree>),
    Negate(Box<Tree>),
    Binary(Op, Box<Tree>, Box<Tree>),
    Choice {
        condition: Box<Tree>,
        then: Box<Tree>,
        otherwise: Box<Tree>,
    },
    /// A method's target is its first argument.
    Call {
        name: String,
        method: bool,
        arguments: Vec<Tree>,
    },
    Loop(Box<Loop>),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Literal {
    Null,
    Bool(bool),
    Number(Number),
    String(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Op {
    And,
    Or,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

const OPS: [(Op, &str); 14] = [
    (Op::And, operators::LOGICAL_AND),
    (Op::Or, operators::LOGICAL_OR),
    (Op::Equal, operators::EQUALS),
    (Op::NotEqual, operators::NOT_EQUALS),
    (Op::Less, operators::LESS),
    (Op::LessOrEqual, operators::LESS_EQUALS),
    (Op::Greater, operators::GREATER),
    (Op::GreaterOrEqual, operators::GREATER_EQUALS),
    (Op::In, operators::IN),
    (Op::Add, operators::ADD),
    (Op::Subtract, operators::SUBSTRACT),
    (Op::Multiply, operators::MULTIPLY),
    (Op::Divide, operators::DIVIDE),
    (Op::Remainder, operators::MODULO),
];

impl Op {
    /// The interpreter's name for it, such as `_+_`.
    pub fn function(self) -> &'static str {
        OPS.iter().find(|(op, _)| *op == self).map_or("", |(_, function)| function)
    }

    pub fn symbol(self) -> &'static str {
        self.function().trim_matches(['_', '@'])
    }
}

/// A macro that binds a variable to each item of a range.
#[derive(Debug)]
pub(crate) struct Loop {
    pub kind: LoopKind,
    pub variable: String,
    pub range: Tree,
    pub test: Option<Tree>,
    pub yields: Option<Tree>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum LoopKind {
    All,
    Exists,
    ExistsOne,
    /// `map` and `filter`.
    Collect,
    OptMap,
    OptFlatMap,
}

impl Syntax {
    /// Parses what an operator or an author wrote.
    pub fn parse(text: &str) -> Result<Self, Fault> {
        if text.len() > MAX_EXPRESSION_BYTES {
            return Err(Fault::new(format!(
                "the expression is longer than {} KiB",
                MAX_EXPRESSION_BYTES >> 10
            )));
        }
        Self::parse_within(text, MAX_EXPRESSION_DEPTH, MAX_OPERATORS)
    }

    /// Parses what the compiler wrote.
    pub fn parse_generated(text: &str) -> Result<Self, Fault> {
        Self::parse_within(text, MAX_GENERATED_DEPTH, 4 * MAX_OPERATORS)
    }

    fn parse_within(text: &str, max_depth: usize, max_operators: usize) -> Result<Self, Fault> {
        use TokenKind::{
            TokComma, TokFalse, TokFloat, TokIdent, TokInt, TokNull, TokString, TokTrue, TokUint,
        };
        let is_operator = |kind| {
            !matches!(
                kind,
                TokComma | TokFalse | TokFloat | TokIdent | TokInt | TokNull | TokString | TokTrue | TokUint
            )
        };
        let operators = text::tokens(text).filter(|(kind, _)| is_operator(*kind)).count();
        if operators > max_operators {
            return Err(Fault::new(format!(
                "the expression has more than {max_operators} operators and brackets"
            )));
        }
        with_stack(operators.min(max_depth) / 2 + operators / 64, || {
            let parsed = parser(max_depth).parse(text).map_err(|errors| span::syntax_fault(text, &errors))?;
            let mut builder = Builder { text, depth: 0, deepest: 0, max_depth };
            let tree = builder.tree(parsed)?;
            Ok(Self { text: text.to_owned(), tree, depth: builder.deepest })
        })
    }
}

pub(super) fn parser(max_depth: usize) -> PrattParser {
    PrattParser::new()
        .enable_optional_syntax(true)
        .enable_ident_escape_syntax(true)
        .max_recursion_depth(u16::try_from(max_depth).unwrap_or(u16::MAX))
}

impl Tree {
    pub fn children(&self) -> Vec<&Self> {
        match &self.form {
            Form::Literal(_) | Form::Name(_) => Vec::new(),
            Form::Field { of, .. } | Form::Has { of, .. } | Form::Not(of) | Form::Negate(of) => vec![of],
            Form::Index { of: left, index: right, .. } | Form::Binary(_, left, right) => vec![left, right],
            Form::List(items) => items.iter().map(|(item, _)| item).collect(),
            Form::Map(entries) => entries.iter().flat_map(|(key, value, _)| [key, value]).collect(),
            Form::Choice { condition, then, otherwise } => vec![condition, then, otherwise],
            Form::Call { arguments, .. } => arguments.iter().collect(),
            Form::Loop(each) => [&each.range].into_iter().chain(&each.test).chain(&each.yields).collect(),
        }
    }

    /// Itself, and all that is in it.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|tree| pending.extend(tree.children())))
    }

    pub fn as_literal(&self) -> Option<&Literal> {
        if let Form::Literal(literal) = &self.form { Some(literal) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Literal::String(text) = self.as_literal()? { Some(text) } else { None }
    }

    /// The items of a list that has only literals.
    pub fn as_literals(&self) -> Option<Vec<&Literal>> {
        let Form::List(items) = &self.form else { return None };
        items.iter().map(|(item, _)| item.as_literal()).collect()
    }

    /// Whether it ends a chain of fields and indexes with a `?` in it. What follows is then optional too.
    pub fn is_optional_chain(&self) -> bool {
        match &self.form {
            Form::Field { of, optional, .. } | Form::Index { of, optional, .. } => {
                *optional || of.is_optional_chain()
            }
            _ => false,
        }
    }

    /// The `x` of `function(x)`.
    pub fn argument_of(&self, function: &str) -> Option<&Self> {
        match &self.form {
            Form::Call { name, method: false, arguments } if name == function && arguments.len() == 1 => {
                arguments.first()
            }
            _ => None,
        }
    }

    /// The `x` and `T` of `type(x) == T`, given the two sides in either order.
    pub fn as_type_test<'t>(left: &'t Self, right: &'t Self) -> Option<(&'t Self, &'t Self)> {
        let tested = |call: &'t Self, name| Some((call.argument_of("type")?, name));
        tested(left, right).or_else(|| tested(right, left))
    }
}

struct Builder<'t> {
    text: &'t str,
    depth: usize,
    deepest: usize,
    max_depth: usize,
}

impl Builder<'_> {
    fn tree(&mut self, parsed: IdedExpr) -> Result<Tree, Fault> {
        if self.depth == self.max_depth {
            return Err(span::too_deep());
        }
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        let form = self.form(parsed.expr, parsed.id)?;
        self.depth -= 1;
        Ok(Tree { id: parsed.id, form })
    }

    fn boxed(&mut self, parsed: IdedExpr) -> Result<Box<Tree>, Fault> {
        self.tree(parsed).map(Box::new)
    }

    fn unsupported(&self, what: &str, id: u64) -> Fault {
        Fault::new(format!("{what} cannot be used here"))
            .underline(self.text, span::Spans::new(self.text).token(id))
    }

    fn form(&mut self, parsed: Expr, id: u64) -> Result<Form, Fault> {
        Ok(match parsed {
            Expr::Literal(literal) => Form::Literal(match literal {
                LiteralValue::Null => Literal::Null,
                LiteralValue::Boolean(value) => Literal::Bool(*value.inner()),
                LiteralValue::Int(value) => Literal::Number(Number::Int((*value.inner()).into())),
                LiteralValue::UInt(value) => Literal::Number(Number::Int((*value.inner()).into())),
                LiteralValue::Double(value) => Literal::Number(Number::Float(*value.inner())),
                LiteralValue::String(value) => Literal::String(value.into_inner()),
                LiteralValue::Bytes(_) => return Err(self.unsupported("bytes", id)),
            }),
            Expr::Ident(name) => Form::Name(name),
            Expr::Select(select) if select.test => {
                Form::Has { of: self.boxed(*select.operand)?, name: select.field }
            }
            Expr::Select(select) => {
                Form::Field { of: self.boxed(*select.operand)?, name: select.field, optional: false }
            }
            Expr::List(list) => {
                let item = |(index, item)| Ok((self.tree(item)?, list.optional_indices.contains(&index)));
                Form::List(list.elements.into_iter().enumerate().map(item).collect::<Result<_, _>>()?)
            }
            Expr::Map(map) => {
                let entries = map.entries.into_iter().map(|entry| match entry.expr {
                    EntryExpr::MapEntry(entry) => {
                        Ok((self.tree(entry.key)?, self.tree(entry.value)?, entry.optional))
                    }
                    EntryExpr::StructField(_) => Err(self.unsupported("a message", id)),
                });
                Form::Map(entries.collect::<Result<_, _>>()?)
            }
            Expr::Call(call) => self.call(call, id)?,
            Expr::Comprehension(expansion) => self.unexpand(*expansion, id)?,
            Expr::Struct(_) | Expr::Unspecified => return Err(self.unsupported("a message", id)),
        })
    }

    fn call(&mut self, call: CallExpr, id: u64) -> Result<Form, Fault> {
        let CallExpr { func_name: mut name, mut target, args } = call;
        if let Some(Expr::Ident(namespace)) = target.as_ref().map(|target| &target.expr)
            && matches!(namespace.as_str(), "optional" | "strings")
        {
            (name, target) = (format!("{namespace}.{name}"), None);
        }
        let method = target.is_some();
        let arguments = target.map(|target| *target).into_iter().chain(args);
        let arguments = arguments.map(|argument| self.tree(argument)).collect::<Result<Vec<_>, _>>()?;
        let is_macro = method && arguments.len() == 3 && matches!(name.as_str(), "optMap" | "optFlatMap");
        if !is_macro && !name.starts_with('@') && !name.ends_with(['_', ']']) {
            return Ok(Form::Call { name, method, arguments });
        }
        let mut operands = arguments.into_iter().map(Box::new);
        let mut next = || operands.next().ok_or_else(|| self.unsupported("this", id));
        Ok(match name.as_str() {
            operators::LOGICAL_NOT => Form::Not(next()?),
            operators::NEGATE => Form::Negate(next()?),
            operators::CONDITIONAL => Form::Choice { condition: next()?, then: next()?, otherwise: next()? },
            operators::INDEX => Form::Index { of: next()?, index: next()?, optional: false },
            operators::OPT_INDEX => Form::Index { of: next()?, index: next()?, optional: true },
            operators::OPT_SELECT => Form::Field {
                of: next()?,
                name: next()?.as_str().unwrap_or_default().to_owned(),
                optional: true,
            },
            _ if is_macro => {
                let kind = if name == "optMap" { LoopKind::OptMap } else { LoopKind::OptFlatMap };
                let (range, Form::Name(variable)) = (*next()?, next()?.form) else {
                    return Err(self.unsupported("a variable that is not a name", id));
                };
                Form::Loop(Box::new(Loop { kind, variable, range, test: None, yields: Some(*next()?) }))
            }
            _ => match OPS.iter().find(|(_, function)| *function == name) {
                Some((op, _)) => Form::Binary(*op, next()?, next()?),
                None => Form::Call { name, method, arguments: operands.map(|operand| *operand).collect() },
            },
        })
    }

    /// Recovers a macro from the fold that the parser expanded it to.
    fn unexpand(&mut self, fold: ComprehensionExpr, id: u64) -> Result<Form, Fault> {
        fn operands(parsed: IdedExpr) -> std::vec::IntoIter<IdedExpr> {
            match parsed.expr {
                Expr::Call(call) => call.args.into_iter(),
                Expr::List(list) => list.elements.into_iter(),
                _ => Vec::new().into_iter(),
            }
        }
        let appended = |step| operands(step).nth(1).and_then(|list| operands(list).next());
        let is_filtered =
            matches!(&fold.loop_step.expr, Expr::Call(call) if call.func_name == operators::CONDITIONAL);
        let (kind, test, yields) = match fold.accu_init.expr {
            Expr::Literal(LiteralValue::Boolean(start)) => (
                if *start.inner() { LoopKind::All } else { LoopKind::Exists },
                operands(fold.loop_step).nth(1),
                None,
            ),
            Expr::Literal(_) => (LoopKind::ExistsOne, operands(fold.loop_step).next(), None),
            _ if is_filtered => {
                let mut step = operands(fold.loop_step);
                (LoopKind::Collect, step.next(), step.next().and_then(appended))
            }
            _ => (LoopKind::Collect, None, appended(fold.loop_step)),
        };
        if test.is_none() && yields.is_none() {
            return Err(self.unsupported("this macro", id));
        }
        Ok(Form::Loop(Box::new(Loop {
            kind,
            variable: fold.iter_var,
            range: self.tree(fold.iter_range)?,
            test: test.map(|test| self.tree(test)).transpose()?,
            yields: yields.map(|yields| self.tree(yields)).transpose()?,
        })))
    }
}
