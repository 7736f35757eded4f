//! The look-ups that an expression was bound to at load, and the resolver that makes them for one call.

use std::{fmt, sync::OnceLock};

use cel_interpreter::{
    ExecutionError,
    common::{
        traits::Container,
        types::{CelList, CelString, Type},
        value::{CowVal, Val},
    },
    context::VariableResolver,
};
use serde_json::Value;
use smallvec::SmallVec;

use super::{
    budget,
    lend::{boolean, lend, no_such_key},
    scalar::Scalar,
    test::{Bound, Test, wrong_type},
};
use crate::{
    Facts,
    kinds::Kinds,
    pointer::{self, Step},
    schema::Schema,
};

/// What the checks of one decision can see.
pub(crate) struct Call<'a> {
    pub bot: &'a str,
    pub tool: &'a Value,
    pub arguments: &'a Value,
    pub facts: &'a dyn Facts,
    pub schema: &'a Schema,
}

/// A variable with constant keys and indexes after it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Path {
    pub(super) root: Root,
    pub(super) steps: Vec<Step>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Root {
    Arguments,
    Tool,
    Bot,
    /// The variable of the innermost [`Lookup::Every`].
    Item,
}

/// What an identifier such as `@3` stands for in a rewritten expression.
#[derive(Debug)]
pub(super) enum Slot {
    Value(Path),
    Lookup(Lookup),
    /// To be put on the right of `in`. With several operands, the left is their list.
    Test {
        test: Test,
        several: bool,
    },
    /// What `values_of` gives.
    Instances(String),
}

/// A question that is answered from the JSON itself.
#[derive(Debug)]
pub(super) enum Lookup {
    Test(Test, Vec<Path>),
    Has(Path, String),
    /// `range.all(item, each)`.
    Every {
        range: Path,
        level: usize,
        each: Box<Lookup>,
    },
}

impl Path {
    pub fn arguments() -> Self {
        Self { root: Root::Arguments, steps: Vec::new() }
    }

    pub fn is_of_tool(&self) -> bool {
        self.root == Root::Tool
    }

    /// Its steps, if it is in the arguments.
    pub fn in_arguments(&self) -> Option<&[Step]> {
        (self.root == Root::Arguments).then_some(&self.steps)
    }

    pub fn has_index(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Index(_)))
    }

    pub fn with_key(mut self, key: &str) -> Self {
        self.steps.push(Step::Key(key.to_owned()));
        self
    }

    /// The value here, or the step at which there is none.
    fn value<'a>(&self, call: &Call<'a>, item: &'a Value) -> Result<&'a Value, &Step> {
        let root = match self.root {
            Root::Arguments => call.arguments,
            Root::Tool => call.tool,
            Root::Item => item,
            Root::Bot => &Value::Null,
        };
        self.steps.iter().try_fold(root, |value, step| step.get(value).ok_or(step))
    }

    fn scalar<'a>(&self, call: &Call<'a>, item: &'a Value) -> Result<Scalar<'a>, ExecutionError> {
        if self.root == Root::Bot {
            Ok(Scalar::String(call.bot))
        } else {
            self.value(call, item).map(Scalar::of_json).map_err(missing)
        }
    }

    /// The string here, if it is one.
    pub fn text<'a>(&self, call: &Call<'a>) -> Option<&'a str> {
        if self.root == Root::Bot { Some(call.bot) } else { self.value(call, &Value::Null).ok()?.as_str() }
    }

    /// The JSON here. The bot's name is not JSON.
    pub fn json<'a>(&self, call: &Call<'a>) -> Option<&'a Value> {
        self.value(call, &Value::Null).ok().filter(|_| self.root != Root::Bot)
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let root = match self.root {
            Root::Arguments => "args",
            Root::Tool => "tool",
            Root::Bot => "bot",
            Root::Item => "item",
        };
        f.write_str(&self.steps.iter().fold(root.to_owned(), |text, step| super::text::step(&text, step)))
    }
}

#[cold]
fn missing(step: &Step) -> ExecutionError {
    match step {
        Step::Index(index) => {
            ExecutionError::IndexOutOfBounds(i64::try_from(*index).unwrap_or(i64::MAX).into())
        }
        Step::Key(key) => no_such_key(key),
        _ => no_such_key("*"),
    }
}

impl Lookup {
    fn test(&self) -> Option<&Test> {
        match self {
            Self::Test(test, _) => Some(test),
            Self::Has(..) => None,
            Self::Every { each, .. } => each.test(),
        }
    }

    fn answer<'a>(
        &self,
        call: &Call<'a>,
        bound: Option<&Bound<'_>>,
        item: &'a Value,
    ) -> Result<bool, ExecutionError> {
        match (self, bound) {
            (Self::Test(_, paths), Some(bound)) => match paths.as_slice() {
                [path] => bound.holds(&[path.scalar(call, item)?]),
                _ => bound.holds(
                    &paths
                        .iter()
                        .map(|path| path.scalar(call, item))
                        .collect::<Result<SmallVec<[_; 3]>, _>>()?,
                ),
            },
            (Self::Test(test, _), None) => self.answer(call, Some(&test.bind(call.facts)), item),
            (Self::Has(path, key), _) => {
                let object = path.value(call, item).map_err(missing)?.as_object();
                Ok(object
                    .and_then(|object| pointer::member(object, key))
                    .is_some_and(|value| !value.is_null()))
            }
            (Self::Every { range, level, each }, _) => {
                let keys: Vec<Value>;
                let items = match range.value(call, item).map_err(missing)? {
                    Value::Array(items) => items,
                    Value::Object(members) => {
                        keys = members.keys().map(|key| key.as_str().into()).collect();
                        &keys
                    }
                    other => return Err(wrong_type(Kinds::LIST, Scalar::of_json(other))),
                };
                budget::spend(items.len())?;
                // As in CEL's `all`, a false item outweighs an error in another.
                let mut answer = Ok(true);
                for (index, item) in items.iter().enumerate() {
                    match each.answer(call, bound, item) {
                        Ok(true) => {}
                        Ok(false) => {
                            budget::stop_at(*level, index);
                            return Ok(false);
                        }
                        Err(error) => answer = budget::spend(1).map(|()| Err(error))?,
                    }
                }
                answer
            }
        }
    }
}

/// Resolves one expression's slots for one call.
pub(super) struct Scope<'a> {
    pub slots: &'a [Slot],
    pub call: &'a Call<'a>,
    /// Why a slot had no value.
    pub error: OnceLock<Box<ExecutionError>>,
}

impl VariableResolver for Scope<'_> {
    fn resolve<'b>(&'b self, variable: &str) -> Option<CowVal<'b, 'b>> {
        let index = match variable.as_bytes() {
            [b'@', digit @ b'0'..=b'9'] => usize::from(digit - b'0'),
            _ => variable.strip_prefix('@')?.parse().ok()?,
        };
        // A resolver cannot fail. Its error is kept aside, and "no such name" stands in for it.
        self.make(self.slots.get(index)?).map_err(|error| self.keep(error)).ok()
    }
}

impl<'a> Scope<'a> {
    #[cold]
    fn keep(&self, error: ExecutionError) {
        self.error.get_or_init(|| Box::new(error));
    }

    fn make(&self, slot: &'a Slot) -> Result<CowVal<'a, 'a>, ExecutionError> {
        let call = self.call;
        Ok(match slot {
            Slot::Lookup(lookup) => {
                let bound = lookup.test().map(|test| test.bind(call.facts));
                boolean(lookup.answer(call, bound.as_ref(), &Value::Null)?)
            }
            Slot::Value(Path { root: Root::Bot, .. }) => CowVal::owned(CelString::from(call.bot)),
            Slot::Value(path) => CowVal::Owned(lend(path.value(call, &Value::Null).map_err(missing)?)),
            Slot::Test { test, several } => {
                CowVal::owned(Tester { test, several: *several, facts: call.facts })
            }
            Slot::Instances(reference) => {
                let mut values = Vec::new();
                let visited = call.schema.recursive_node(reference).and_then(|node| {
                    call.schema.instances(node, call.arguments, &mut |_, value| values.push(lend(value)))
                });
                visited.ok_or_else(|| {
                    ExecutionError::function_error("values_of", "the arguments are too deep")
                })?;
                budget::spend(values.len())?;
                CowVal::owned(CelList::from(values))
            }
        })
    }
}

static TESTER: Type = Type::new_unspecified_type("test");

/// A [`Test`] as the interpreter sees it: something to be `in`.
#[derive(Clone, Copy)]
struct Tester<'a> {
    test: &'a Test,
    several: bool,
    facts: &'a dyn Facts,
}

impl fmt::Debug for Tester<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.test.fmt(f)
    }
}

impl Val for Tester<'_> {
    fn get_type(&self) -> &Type {
        &TESTER
    }

    fn cel_type() -> &'static Type {
        &TESTER
    }

    fn as_container(&self) -> Option<&dyn Container> {
        Some(self)
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v>
    where
        Self: 'v,
    {
        Box::new(*self)
    }
}

impl Container for Tester<'_> {
    fn contains(&self, value: &dyn Val) -> Result<bool, ExecutionError> {
        let bound = self.test.bind(self.facts);
        match value.downcast_ref::<CelList<'_>>().filter(|_| self.several) {
            Some(list) => bound
                .holds(&list.inner().iter().map(|operand| Scalar::of(operand.as_ref())).collect::<Vec<_>>()),
            None => bound.holds(&[Scalar::of(value)]),
        }
    }
}
