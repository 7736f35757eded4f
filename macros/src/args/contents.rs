//! Constant expressions for what a type holds, so that rules can see through aliases and into other types.

use noodle_schemas::Mark;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use serde_derive_internals::{ast::Style, attr::TagType};
use syn::{
    Type,
    spanned::Spanned,
    visit::{self, Visit},
};

use super::model::{Body, Field, Model};

/// What a type holds, as deep as the compiler looks.
pub fn of(ty: &Type) -> TokenStream {
    quote_spanned!(ty.span()=> ::noodle::__private::contents::<#ty>())
}

/// Whether there is a mark, check or handle in a type that may have no schema, or in any type that it names.
pub fn is_guarded(ty: &Type) -> TokenStream {
    struct Named<'a>(Vec<&'a Type>);
    impl<'a> Visit<'a> for Named<'a> {
        fn visit_type(&mut self, ty: &'a Type) {
            self.0.push(ty);
            if !matches!(ty, Type::FnPtr(_) | Type::TraitObject(_)) {
                visit::visit_type(self, ty);
            }
        }
    }
    let mut named = Named(Vec::new());
    named.visit_type(ty);
    let types = named.0;
    quote!(#(::noodle::__private::Probe::<#types>::IS_GUARDED)||*)
}

/// What the derived type holds, with its fields seen to the depth `__D`.
pub fn summary(model: &Model) -> TokenStream {
    let source = model.attributes.described_as().or_else(|| model.source().cloned());
    let mut summary = match (source, model.wrapped()) {
        (Some(source), _) => {
            let source = below(&source);
            quote!(#source.wrapped())
        }
        (None, _) if model.is_converted() => quote!(Contents::OBJECT),
        (None, Some(field)) => {
            let field = field_summary(field);
            quote!(#field.wrapped())
        }
        (None, None) => {
            let bodies = model.bodies.iter().filter(|body| !body.is_absent());
            let bodies = bodies.map(|body| body_summary(model, body));
            quote!(Contents::either(const { &[#(#bodies),*] }))
        }
    };
    if !model.attributes.checks.is_empty() {
        summary.extend(quote!(.with(Contents::CHECK)));
    }
    summary
}

fn below(ty: &Type) -> TokenStream {
    quote_spanned!(ty.span()=> ::noodle::__private::contents_to::<#ty, __D>())
}

fn field_summary(field: &Field) -> TokenStream {
    let mut summary = field.schema_type().map_or(quote!(Contents::SCALAR), |ty| below(&ty));
    summary.extend(field.attributes.mark.as_ref().map(|(mark, _)| match mark {
        Mark::Conversation => quote!(.marked(Contents::CONVERSATION)),
        Mark::ConversationLink => quote!(.marked(Contents::LINK)),
        _ => quote!(.marked(0)),
    }));
    if !field.attributes.checks.is_empty() {
        summary.extend(quote!(.with(Contents::CHECK)));
    }
    summary
}

fn body_summary(model: &Model, body: &Body) -> TokenStream {
    let is_merged = |field: &&Field| field.serde.attrs.flatten() || matches!(body.style, Style::Newtype);
    let names = body.fields.iter().flat_map(Field::names);
    let merged = body.fields.iter().filter(is_merged).map(field_summary);
    let nested = body.fields.iter().filter(|field| !is_merged(field)).map(field_summary);
    let content = quote!(Contents::object(&[#(#names),*], const { &[#(#merged),*] }, &[#(#nested),*]));
    let variant = body.variant.iter().map(|(_, variant)| variant.name().deserialize_name().to_string());
    match (model.tag(body), body.style) {
        (TagType::None, Style::Struct | Style::Newtype) => content,
        (TagType::None, _) | (TagType::External, Style::Unit) => quote!(#content.with(Contents::NOT_OBJECT)),
        (TagType::External, _) => {
            quote!(Contents::object(&[#(#variant)*], &[], &[#content]).with(Contents::OPEN_KEYS))
        }
        (TagType::Internal { tag }, _) => quote!(Contents::object(&[#tag], const { &[#content] }, &[])),
        (TagType::Adjacent { tag, content: key }, _) => {
            quote!(Contents::object(&[#tag, #key], &[], &[#content]))
        }
    }
}
