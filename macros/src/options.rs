//! The `name` and `name = value` items inside an attribute, and the mistakes found in them.

use std::{fmt::Display, str::FromStr};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Attribute, Lit, LitStr, Meta, spanned::Spanned};

/// Every mistake in one macro's input.
#[derive(Default)]
pub struct Errors(Vec<syn::Error>);

impl Errors {
    pub fn add(&mut self, at: impl ToTokens, message: impl Display) {
        self.0.push(syn::Error::new_spanned(at, message));
    }

    /// The value, or nothing and one more mistake.
    pub fn take<T>(&mut self, at: impl ToTokens, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|error| self.add(at, error)).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl ToTokens for Errors {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.iter().map(syn::Error::to_compile_error));
    }
}

/// One comma-separated item.
#[derive(Clone)]
pub struct Item {
    pub name: String,
    first: TokenTree,
    rest: Vec<TokenTree>,
}

impl Item {
    pub fn list(tokens: TokenStream) -> Vec<Self> {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let items = tokens.split(|token| matches!(token, TokenTree::Punct(comma) if comma.as_char() == ','));
        let items = items.filter_map(<[_]>::split_first);
        items
            .map(|(first, rest)| Self { name: first.to_string(), first: first.clone(), rest: rest.into() })
            .collect()
    }

    /// The items of every attribute with this name.
    pub fn of(attributes: &[Attribute], name: &str) -> Vec<Self> {
        let lists = attributes.iter().filter_map(|attribute| match &attribute.meta {
            Meta::List(list) if list.path.is_ident(name) => Some(list.tokens.clone()),
            _ => None,
        });
        lists.flat_map(Self::list).collect()
    }

    pub fn key(&self) -> &TokenTree {
        &self.first
    }

    pub fn is_bare(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn literal(&self) -> Option<Lit> {
        match self.rest.split_first()? {
            (TokenTree::Punct(sign), value) if sign.as_char() == '=' => {
                syn::parse2(value.iter().cloned().collect()).ok()
            }
            _ => None,
        }
    }

    pub fn text(&self, example: &str, errors: &mut Errors) -> Option<LitStr> {
        if let Some(Lit::Str(text)) = self.literal() {
            return Some(text);
        }
        errors.add(self, format_args!("`{0}` takes a string: `{0} = {example:?}`", self.name));
        None
    }

    pub fn parsed<T: FromStr<Err: Display>>(&self, example: &str, errors: &mut Errors) -> Option<T> {
        let text = self.text(example, errors)?;
        errors.take(&text, text.value().parse())
    }

    /// The type after `=`.
    pub fn ty(&self, errors: &mut Errors) -> Option<syn::Type> {
        let ty = self.rest.split_first().and_then(|(_, ty)| syn::parse2(ty.iter().cloned().collect()).ok());
        errors.take(self, ty.ok_or_else(|| format!("`{0}` takes a type: `{0} = MySettings`", self.name)))
    }

    /// The `"key" = value` items in its parentheses, each with its key.
    pub fn pairs(&self, example: &str, errors: &mut Errors) -> Vec<(LitStr, Self)> {
        let pairs = match &self.rest[..] {
            [TokenTree::Group(group)] => (Self::list(group.stream()).into_iter())
                .map(|item| Some((syn::parse2(item.first.to_token_stream()).ok()?, item)))
                .collect(),
            _ => None,
        };
        errors
            .take(self, pairs.ok_or_else(|| format!("write `{}({example})`", self.name)))
            .unwrap_or_default()
    }

    pub fn flag(&self, errors: &mut Errors) -> Option<bool> {
        match self.literal() {
            Some(Lit::Bool(flag)) => Some(flag.value),
            _ if self.is_bare() => Some(true),
            _ => errors.take(self, Err(format!("write `{0}` or `{0} = false`", self.name))),
        }
    }

    pub fn report_unknown(&self, known: &[&str], errors: &mut Errors) {
        let likeness = |other: &&&str| (strsim::jaro_winkler(&self.name, other) * 100.0) as u8;
        let fix = match known.iter().max_by_key(likeness).filter(|nearest| likeness(nearest) > 80) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => format!("use {}", known.join(", ")),
        };
        errors.add(self.key(), format_args!("unknown option `{}`: {fix}", self.name));
    }
}

impl ToTokens for Item {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend([&self.first].into_iter().chain(&self.rest).cloned());
    }
}

/// Reports each item whose name came before.
pub fn report_repeats(items: &[Item], errors: &mut Errors) {
    for (index, item) in items.iter().enumerate() {
        if items.iter().take(index).any(|earlier| earlier.name == item.name) {
            errors.add(item.key(), format_args!("`{}` is given twice: remove one", item.name));
        }
    }
}

/// A mistake that only the compiler can see, since it depends on what a type turns out to be.
pub fn forbid(at: &impl Spanned, condition: &TokenStream, message: &str) -> TokenStream {
    let message = message.replace('{', "{{").replace('}', "}}");
    quote::quote_spanned!(at.span()=> if #condition { ::core::panic!(#message) })
}

/// `Some(value)` or `None`, as an expression.
pub fn optional(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or(
        quote::quote!(::core::option::Option::None),
        |value| quote::quote!(::core::option::Option::Some(#value)),
    )
}
