//! Lends JSON to the interpreter. Nothing is copied, and what no check reads is never touched.

use std::sync::OnceLock;

use cel_interpreter::{
    ExecutionError,
    common::{
        traits::{self, Indexer, Iterable, Sizer, Zeroer},
        types::{CelBool, CelDouble, CelInt, CelNull, CelString, CelUInt, LIST_TYPE, MAP_TYPE, Type},
        value::{CowVal, Val},
    },
};
use noodle_schemas::Object;
use serde_json::Value;

use super::{budget, scalar::Scalar};
use crate::{number::Number, pointer, wording::cut};

pub(super) fn boolean<'b, 'v>(value: bool) -> CowVal<'b, 'v> {
    CowVal::Borrowed(if value { &CelBool::TRUE } else { &CelBool::FALSE })
}

/// An integer is an `int` wherever it fits one. `None` if it fits no type of CEL's.
pub(super) fn number<'v>(number: Number) -> Option<Box<dyn Val + 'v>> {
    Some(match number {
        Number::Float(float) => Box::new(CelDouble::from(float)),
        Number::Int(int) => match i64::try_from(int) {
            Ok(int) => Box::new(CelInt::from(int)),
            Err(_) => Box::new(CelUInt::from(u64::try_from(int).ok()?)),
        },
    })
}

pub(super) fn lend<'a>(value: &'a Value) -> Box<dyn Val + 'a> {
    let lent = |json| Box::new(Lent { json, elements: OnceLock::new() });
    match value {
        Value::Null => Box::new(CelNull),
        Value::Bool(value) => Box::new(CelBool::from(*value)),
        Value::Number(value) => number(Number::of(value)).unwrap_or_else(|| Box::new(CelNull)),
        Value::String(text) => Box::new(CelString::from(text.as_str())),
        Value::Array(items) => lent(Json::List(items)),
        Value::Object(members) => lent(Json::Map(members)),
    }
}

pub(super) fn no_such_key(key: &str) -> ExecutionError {
    ExecutionError::no_such_key(&cut(key, 100))
}

#[derive(Debug, Clone, Copy)]
enum Json<'a> {
    List(&'a [Value]),
    Map(&'a Object),
}

#[derive(Debug)]
struct Lent<'a> {
    json: Json<'a>,
    /// The items or keys, once something has iterated: the interpreter wants references to them.
    elements: OnceLock<Vec<Box<dyn Val + 'a>>>,
}

impl Lent<'_> {
    fn len(&self) -> usize {
        match self.json {
            Json::List(items) => items.len(),
            Json::Map(members) => members.len(),
        }
    }
}

impl Val for Lent<'_> {
    fn get_type(&self) -> &Type {
        match self.json {
            Json::List(_) => &LIST_TYPE,
            Json::Map(_) => &MAP_TYPE,
        }
    }

    fn cel_type() -> &'static Type {
        &MAP_TYPE
    }

    fn as_indexer<'b, 'v>(&'b self) -> Option<&'b (dyn Indexer + 'v)>
    where
        Self: 'v,
    {
        Some(self)
    }

    fn as_iterable<'b, 'v>(&'b self) -> Option<&'b (dyn Iterable + 'v)>
    where
        Self: 'v,
    {
        // An iterator cannot fail, so a list that the budget does not cover is not iterable.
        (self.elements.get().is_some() || budget::spend(self.len()).is_ok()).then_some(self)
    }

    fn as_sizer(&self) -> Option<&dyn Sizer> {
        Some(self)
    }

    fn as_zeroer(&self) -> Option<&dyn Zeroer> {
        Some(self)
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v>
    where
        Self: 'v,
    {
        Box::new(Lent { json: self.json, elements: OnceLock::new() })
    }
}

impl Sizer for Lent<'_> {
    fn size(&self) -> CelInt {
        i64::try_from(self.len()).unwrap_or(i64::MAX).into()
    }
}

impl Zeroer for Lent<'_> {
    fn is_zero_value(&self) -> bool {
        self.len() == 0
    }
}

impl Indexer for Lent<'_> {
    fn get<'b, 'v>(&'b self, index: &dyn Val) -> Result<CowVal<'b, 'v>, ExecutionError>
    where
        Self: 'v,
    {
        let value = match (self.json, Scalar::of(index)) {
            (Json::Map(members), Scalar::String(key)) => {
                budget::spend(key.len() / budget::BYTES_PER_STEP)?;
                pointer::member(members, key).ok_or_else(|| no_such_key(key))
            }
            (Json::List(items), Scalar::Number(Number::Int(index))) => {
                usize::try_from(index).ok().and_then(|index| items.get(index)).ok_or_else(|| {
                    ExecutionError::IndexOutOfBounds(i64::try_from(index).unwrap_or(i64::MAX).into())
                })
            }
            _ => Err(ExecutionError::UnexpectedType {
                got: index.get_type().name().to_owned(),
                want: "a key".to_owned(),
            }),
        };
        value.map(|value| CowVal::Owned(lend(value)))
    }

    fn steal<'v>(self: Box<Self>, index: &dyn Val) -> Result<Box<dyn Val + 'v>, ExecutionError>
    where
        Self: 'v,
    {
        self.get(index).map(CowVal::into_owned)
    }
}

impl<'a> Iterable for Lent<'a> {
    fn iter<'b, 'v>(&'b self) -> Box<dyn traits::Iterator<'b, 'v> + 'b>
    where
        Self: 'v,
    {
        let key = |key: &'a String| Box::new(CelString::from(key.as_str())) as Box<dyn Val + 'a>;
        let elements = self.elements.get_or_init(|| match self.json {
            Json::List(items) => items.iter().map(lend).collect(),
            Json::Map(members) => members.keys().map(key).collect(),
        });
        Box::new(Elements(elements.iter()))
    }
}

struct Elements<'b, 'a>(std::slice::Iter<'b, Box<dyn Val + 'a>>);

impl<'b, 'v, 'a: 'v> traits::Iterator<'b, 'v> for Elements<'b, 'a> {
    fn next(&mut self) -> Option<&'b (dyn Val + 'v)> {
        self.0.next().map(|element| element.as_ref() as &(dyn Val + 'v))
    }
}
