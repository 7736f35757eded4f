//! What a tool can return.

use std::{any::Any, fmt::Display, io};

use serde::Serialize;
use serde_json::Value;

use crate::{
    Content, Error, Post, Refusal, ToolResult,
    args::{
        Derived,
        contents::{Contents, contents},
    },
    output_schema_of,
};

/// A value that a tool can return.
///
/// | type | result |
/// | --- | --- |
/// | `String`, `&'static str`, `()` | text |
/// | a type that derives `Output` and `Serialize` | structured content, with an output schema |
/// | [`Value`] | structured content if it is an object, and otherwise its text; no schema |
/// | [`Content`], `Vec<Content>`, [`ToolResult`] | as it is |
/// | [`Post`], or `(T, Post)` with any of the above | a post into the call's conversation |
/// | `Result<T, E>`, where `E: Display` | `T`, or an error that the model reads |
#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    note = "return a `String`, a struct with `#[derive(noodle::Output, serde::Serialize)]`, or a `Result` of one"
)]
pub trait Reply {
    #[doc(hidden)]
    const DATA: Option<Contents> = None;
    #[doc(hidden)]
    const IS_PROSE: bool = false;

    /// The schema of the result's structured content, if that always has one shape.
    fn schema() -> Option<Value> {
        None
    }

    /// The result.
    fn into_result(self) -> ToolResult;
}

#[diagnostic::do_not_recommend]
impl<T: Derived + Serialize> Reply for T {
    const DATA: Option<Contents> = Some(contents::<T>());

    fn schema() -> Option<Value> {
        const { contents::<T>().is_object() }.then(output_schema_of::<T>)
    }

    fn into_result(self) -> ToolResult {
        serde_json::to_value(self).map_err(|error| format!("The result is not JSON: {error}.")).into_result()
    }
}

macro_rules! replies {
    ($($ty:ty, prose: $is_prose:literal, |$value:pat_param| $result:expr;)+) => {$(
        impl Reply for $ty {
            const IS_PROSE: bool = $is_prose;

            fn into_result(self) -> ToolResult {
                let $value = self;
                $result
            }
        }
    )+};
}

replies! {
    ToolResult, prose: false, |result| result;
    Value, prose: false, |data| match data {
        Value::Object(_) => ToolResult::structured(data),
        Value::String(text) => ToolResult::text(text),
        _ => ToolResult::text(data.to_string()),
    };
    String, prose: true, |text| ToolResult::text(text);
    &'static str, prose: true, |text| ToolResult::text(text);
    (), prose: true, |()| ToolResult::text("Done.");
    Content, prose: true, |block| block.into();
    Vec<Content>, prose: true, |content| ToolResult { content, ..ToolResult::default() };
    Post, prose: true, |post| ToolResult::text("Posted.").with_post(post);
}

/// Gives a wrapper the schema of the `T` in it.
macro_rules! shaped_as {
    ($inner:ident) => {
        const DATA: Option<Contents> = $inner::DATA;
        const IS_PROSE: bool = $inner::IS_PROSE;

        fn schema() -> Option<Value> {
            $inner::schema()
        }
    };
}

impl<T: Reply> Reply for (T, Post) {
    shaped_as!(T);

    fn into_result(self) -> ToolResult {
        let result = self.0.into_result();
        if result.is_error { result } else { result.with_post(self.1) }
    }
}

impl<T: Reply, E: Display + 'static> Reply for Result<T, E> {
    shaped_as!(T);

    fn into_result(self) -> ToolResult {
        self.map_or_else(|error| failure(error).into(), T::into_result)
    }
}

/// Any error as ours. The types that can hold a refusal keep it, so that the caller gets its code.
fn failure(error: impl Display + 'static) -> Error {
    let message = error.to_string();
    let error: Box<dyn Any> = Box::new(error);
    (error.downcast::<Error>().map(|error| *error))
        .or_else(|error| error.downcast::<Refusal>().map(|refusal| Error::from(*refusal)))
        .or_else(|error| error.downcast::<io::Error>().map(|error| Error::from(*error)))
        .unwrap_or_else(|_| Error::new(message))
}
