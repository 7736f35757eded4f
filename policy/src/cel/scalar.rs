//! One view of a value, whether it is still JSON or already the interpreter's.

use std::cmp::Ordering;

use cel_interpreter::common::{
    types::{CelBool, CelDouble, CelInt, CelString, CelUInt, Kind},
    value::Val,
};
use serde_json::Value;

use super::Literal;
use crate::{kinds::Kinds, number::Number};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Scalar<'a> {
    Null,
    Bool(bool),
    Number(Number),
    String(&'a str),
    /// A list, a map or an optional.
    Other(Kinds),
}

impl<'a> Scalar<'a> {
    pub fn of_json(value: &'a Value) -> Self {
        match value {
            Value::String(text) => Self::String(text),
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(*value),
            Value::Number(number) => Self::Number(Number::of(number)),
            Value::Array(_) | Value::Object(_) => Self::Other(Kinds::of(value)),
        }
    }

    pub fn of_literal(literal: &'a Literal) -> Self {
        match literal {
            Literal::Null => Self::Null,
            Literal::Bool(value) => Self::Bool(*value),
            Literal::Number(number) => Self::Number(*number),
            Literal::String(text) => Self::String(text),
        }
    }

    pub fn of<'v: 'a>(value: &'a (dyn Val + 'v)) -> Self {
        let int = |int: i128| Self::Number(Number::Int(int));
        let scalar = match value.get_type().kind() {
            Kind::String => value.downcast_ref::<CelString<'_>>().map(|text| Self::String(text.inner())),
            Kind::Boolean => value.downcast_ref::<CelBool>().map(|value| Self::Bool(*value.inner())),
            Kind::Int => value.downcast_ref::<CelInt>().map(|value| int((*value.inner()).into())),
            Kind::UInt => value.downcast_ref::<CelUInt>().map(|value| int((*value.inner()).into())),
            Kind::Double => {
                value.downcast_ref::<CelDouble>().map(|value| Self::Number(Number::Float(*value.inner())))
            }
            Kind::NullType => Some(Self::Null),
            Kind::List => Some(Self::Other(Kinds::LIST)),
            Kind::Map => Some(Self::Other(Kinds::MAP)),
            _ => None,
        };
        scalar.unwrap_or(Self::Other(Kinds::OPTIONAL))
    }

    pub fn kind(self) -> Kinds {
        match self {
            Self::Null => Kinds::NULL,
            Self::Bool(_) => Kinds::BOOL,
            Self::Number(Number::Int(_)) => Kinds::INT,
            Self::Number(Number::Float(_)) => Kinds::DOUBLE,
            Self::String(_) => Kinds::STRING,
            Self::Other(kind) => kind,
        }
    }

    pub fn as_str(self) -> Option<&'a str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// `None` for types that have no order between them, `Some(None)` for NaN.
    pub fn order(self, other: Scalar<'_>) -> Option<Option<Ordering>> {
        match (self, other) {
            (Self::Number(left), Scalar::Number(right)) => Some(left.partial_cmp(&right)),
            (Self::String(left), Scalar::String(right)) => Some(Some(left.cmp(right))),
            (Self::Bool(left), Scalar::Bool(right)) => Some(Some(left.cmp(&right))),
            _ => None,
        }
    }
}
