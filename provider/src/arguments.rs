//! Checked arguments, and how their paths become handles.

use std::{cell::RefCell, fmt};

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    Access, Error, Result,
    hosting::{Handles, Opened},
};

thread_local! {
    // serde gives `Deserialize` no way to take a value from its caller, and `flatten` and untagged enums hide
    // the deserializer, so a call's handles are lent to the thread for the length of `Arguments::parse`.
    static LENT: RefCell<Handles> = RefCell::default();
}

/// The arguments of a call, as the broker checked them, with a handle for each marked path.
#[derive(Clone)]
pub struct Arguments {
    pub(crate) value: std::sync::Arc<Value>,
    pub(crate) handles: Handles,
}

impl Arguments {
    /// The arguments as JSON. A marked path is there as its workspace-relative name.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// The arguments as a Rust type, in which marked paths are handles.
    ///
    /// # Errors
    /// When the type does not accept what the schema did.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        self.lend(&self.value)
    }

    /// One argument, by JSON pointer, as a Rust type: `arguments.get::<ReadFile>("/input")`.
    ///
    /// # Errors
    /// When the argument is absent and `T` is not an `Option`, or when it is not a `T`.
    pub fn get<T: DeserializeOwned>(&self, pointer: &str) -> Result<T> {
        self.lend(self.value.pointer(pointer).unwrap_or(&Value::Null))
    }

    fn lend<T: DeserializeOwned>(&self, value: &Value) -> Result<T> {
        struct Restore(Handles);
        impl Drop for Restore {
            fn drop(&mut self) {
                LENT.set(std::mem::take(&mut self.0));
            }
        }
        let _restore = Restore(LENT.replace(self.handles.clone()));
        T::deserialize(value)
            .or_else(|_| T::deserialize(with_whole_numbers(value)))
            .map_err(|error| Error::new(format!("The arguments do not fit: {error}.")))
    }
}

/// JSON Schema counts `2.0` as an integer, and serde does not.
fn with_whole_numbers(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(with_whole_numbers).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| (key, with_whole_numbers(value))).collect(),
        Value::Number(number) if number.is_f64() => (number.as_f64())
            .filter(|float| float.fract() == 0.0)
            .and_then(|float| serde_json::Number::from_i128(float as i128))
            .map_or_else(|| value.clone(), Value::Number),
        _ => value.clone(),
    }
}

/// What the broker opened for this path, in the call whose arguments are being parsed.
pub(crate) fn lent(access: Access, path: &str) -> Option<Opened> {
    LENT.with_borrow(|handles| handles.get(&(access, path.to_owned())).cloned())
}

impl fmt::Debug for Arguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Arguments").field(&self.value).finish()
    }
}
