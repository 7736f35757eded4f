//! A private copy of the type for schemars to derive from, with the marks as its last transforms.
//!
//! One derive cannot add another to the type it is on. The copy is never built; it only has the schema.

use noodle_schemas::Mark;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{
    Attribute, Data, DeriveInput, Generics, LitStr, Visibility, ext::IdentExt, parse_quote, spanned::Spanned,
};

use super::{
    attributes::Attributes,
    model::{Body, Model},
};
use crate::options::optional;

pub fn of(model: &Model, generics: &Generics) -> DeriveInput {
    let mut mirror = model.input.clone();
    mirror.ident = format_ident!("__NoodleMirror");
    mirror.vis = Visibility::Inherited;
    mirror.generics = generics.clone();
    keep_schema_attributes(&mut mirror.attrs);
    mirror.attrs.push(annotation(&model.attributes));
    mirror.attrs.push(parse_quote!(#[schemars(crate = "::noodle::schemars")]));

    let (name, (_, arguments, _)) = (&model.input.ident, generics.split_for_impl());
    if model.attributes.serde("rename").or(model.attributes.schemars("rename")).is_none() {
        let name = name.unraw().to_string();
        mirror.attrs.push(parse_quote!(#[schemars(rename = #name)]));
    }
    if model.attributes.serde("default").is_some_and(|default| default.is_bare()) {
        let default = quote!(<#name #arguments as ::core::default::Default>::default).to_string();
        mirror.attrs.push(parse_quote!(#[schemars(default = #default)]));
    }

    let bodies: Vec<_> = match &mut mirror.data {
        Data::Struct(data) => vec![&mut data.fields],
        Data::Enum(data) => Vec::from_iter(data.variants.iter_mut().map(|variant| {
            keep_schema_attributes(&mut variant.attrs);
            variant.discriminant = None;
            &mut variant.fields
        })),
        Data::Union(_) => Vec::new(),
    };
    for (fields, body) in bodies.into_iter().zip(&model.bodies) {
        annotate_fields(model, body, fields);
    }
    mirror
}

fn annotate_fields(model: &Model, body: &Body, copies: &mut syn::Fields) {
    for (copy, field) in copies.iter_mut().zip(&body.fields) {
        keep_schema_attributes(&mut copy.attrs);
        let ty = &copy.ty;
        let with = |stand_in: TokenStream| LitStr::new(&stand_in.to_string(), ty.span());
        if field.attributes.is_replaced() {
            // Its author has said what stands in for it.
        } else if model.source().is_some() && model.serde.type_into().is_none() {
            // Arguments have the source's schema, so these types need none; a result leaves them open.
            let with = with(quote!(::noodle::Value));
            copy.attrs.push(parse_quote!(#[schemars(with = #with)]));
        } else if field.serde.attrs.flatten() {
            let with = with(quote!(::noodle::__private::Flattened<#ty>));
            copy.attrs.push(parse_quote!(#[schemars(with = #with)]));
        }
        if field.attributes.mark.is_some() || !field.attributes.checks.is_empty() {
            copy.attrs.push(annotation(&field.attributes));
        }
    }
}

fn keep_schema_attributes(attributes: &mut Vec<Attribute>) {
    let kept = ["doc", "deprecated", "serde", "schemars", "validate", "garde"];
    attributes.retain(|attribute| kept.iter().any(|name| attribute.path().is_ident(name)));
}

fn annotation(attributes: &Attributes) -> Attribute {
    let mark = optional(attributes.mark.as_ref().map(|(mark, _)| {
        let variant = match mark {
            Mark::Resource { kind } => quote!(Resource { kind: #kind.into() }),
            Mark::Url { kind } => quote!(Url { kind: #kind.into() }),
            Mark::File(access) => {
                let access = format_ident!("{access:?}");
                quote!(File(::noodle::Access::#access))
            }
            Mark::Conversation | Mark::ConversationLink => format_ident!("{mark:?}").into_token_stream(),
        };
        quote!(::noodle::__private::Mark::#variant)
    }));
    let checks = attributes.checks.iter().map(|check| {
        let (cel, message) = (&check.cel, optional(check.message.as_ref()));
        quote!((#cel, #message))
    });
    parse_quote!(#[schemars(transform = ::noodle::__private::annotate(#mark, &[#(#checks),*]))])
}
