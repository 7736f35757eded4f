//! The derive and attribute macros of `noodle-provider`. Use them from there.
//!
//! Each macro parses its input into a small tree, checks it, and expands it. Mistakes are gathered, so that one
//! build shows them all.

mod args;
mod cel;
mod options;
mod provider;

use proc_macro::TokenStream;
use syn::parse_macro_input;

/// Gives a type its JSON Schema, with the marks and checks of its `#[noodle(…)]` attributes.
///
/// | attribute | on a field of type |
/// | --- | --- |
/// | `resource = "KIND"` | `Resource` or `String` |
/// | `url = "KIND"`, `conversation`, `conversation_link` | `String` |
/// | `file = "read"`, `"write"`, `"edit"` | `ReadFile`, `WriteFile`, `EditFile` |
/// | `file = "folder"`, `"search"`, `"move"`, `"delete"` | `Folder`, `Searchable`, `Movable`, `Deletable` |
/// | `check = "CEL", message = "…"` | any, or on the type itself |
///
/// A mark on a list or map applies to each value. `#[serde(…)]` attributes, and those of `#[schemars(…)]` that
/// describe or validate, work as usual.
#[proc_macro_derive(Args, attributes(noodle, serde, schemars))]
pub fn derive_args(input: TokenStream) -> TokenStream {
    args::derive(parse_macro_input!(input), args::Purpose::Arguments).into()
}

/// Gives a type that a tool returns its JSON Schema. It is `Args` without marks; derive `Serialize` beside it.
#[proc_macro_derive(Output, attributes(noodle, serde, schemars))]
pub fn derive_output(input: TokenStream) -> TokenStream {
    args::derive(parse_macro_input!(input), args::Purpose::Output).into()
}

/// Makes a provider of the `#[tool]` methods in an `impl` block.
///
/// It takes `id`, `title`, `activation`, `needs`, `install`, `settings` and `resources`. The first paragraph of the
/// block's doc comment is the summary, and the rest the instructions.
///
/// `#[tool]` takes `name`, `title`, `read_only`, `destructive`, `idempotent`, `open_world`, `timeout`, and
/// `resource_list` with `path`. A tool takes `&self`, and may take its arguments and a `Context`.
///
/// A method `#[released] async fn(&self, &BotId, &str, &str)` becomes `Provider::released`, and
/// `#[companion] fn(&self, Site) -> impl Companion` becomes `Provider::companion`.
#[proc_macro_attribute]
pub fn provider(options: TokenStream, item: TokenStream) -> TokenStream {
    provider::attribute(options.into(), parse_macro_input!(item)).into()
}
