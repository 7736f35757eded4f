//! The code that the derive writes.

use proc_macro2::TokenStream;
use quote::quote;
use serde_derive_internals::{ast::Style, attr::TagType};
use syn::{DeriveInput, Generics, parse_quote};

use super::{contents, mirror, model::Model};

/// Without `is_sound`, the build fails anyway, and schemars would only repeat what has been reported.
pub fn implementation(model: &Model, assertions: &[TokenStream], is_sound: bool) -> TokenStream {
    let (name, generics) = (&model.input.ident, bounded(model.input));
    let (parameters, arguments, bounds) = generics.split_for_impl();

    // Constants of their own are all reported, and by `cargo check` too; a generic type's must wait for its use.
    let (now, on_use) =
        if generics.params.is_empty() { (assertions, &[][..]) } else { (&[][..], assertions) };
    let mirror = is_sound.then(|| {
        let mirror = mirror::of(model, &generics);
        quote!(#[derive(::noodle::schemars::JsonSchema)] #mirror)
    });
    let source = if is_sound { quote!(__NoodleMirror #arguments) } else { quote!(::noodle::Value) };
    let is_key = matches!(model.serde.tag(), TagType::External)
        && model.is_enum
        && !model.is_converted()
        && model.attributes.checks.is_empty()
        && model.bodies.iter().all(|body| matches!(body.style, Style::Unit));
    let key = is_key.then(|| quote!(impl #parameters ::noodle::MapKey for #name #arguments #bounds {}));
    let traits = traits(model.input, &source, &contents::summary(model), on_use);
    quote! {
        #[allow(dead_code, deprecated, missing_docs, unused, clippy::all, clippy::pedantic, clippy::panic)]
        const _: () = {
            use ::noodle::__private::{Contents, NoSchema as _};
            #mirror
            #traits
            #key
            #(const _: () = #now;)*
        };
    }
}

/// Keeps a type that could not be read from causing further errors where it is used.
pub fn stand_in(input: &DeriveInput) -> TokenStream {
    let traits = traits(input, &quote!(::noodle::Value), &quote!(::noodle::__private::Contents::OBJECT), &[]);
    quote!(const _: () = { #traits };)
}

fn bounded(input: &DeriveInput) -> Generics {
    let mut generics = input.generics.clone();
    for parameter in input.generics.type_params().map(|parameter| &parameter.ident) {
        generics.make_where_clause().predicates.push(parse_quote!(#parameter: ::noodle::Args));
    }
    generics
}

fn traits(
    input: &DeriveInput,
    source: &TokenStream,
    summary: &TokenStream,
    on_use: &[TokenStream],
) -> TokenStream {
    let (name, generics) = (&input.ident, bounded(input));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let mut with_depth = generics.clone();
    with_depth.params.push(parse_quote!(__D: ::noodle::__private::Depth));
    let (with_depth, ..) = with_depth.split_for_impl();
    let source = quote!(<#source as ::noodle::schemars::JsonSchema>);
    quote! {
        #[automatically_derived]
        impl #parameters ::noodle::schemars::JsonSchema for #name #arguments #bounds {
            fn inline_schema() -> bool {
                #source::inline_schema()
            }

            fn schema_name() -> ::std::borrow::Cow<'static, str> {
                #source::schema_name()
            }

            // Two types with one id would share one definition, and one would lose its marks.
            fn schema_id() -> ::std::borrow::Cow<'static, str> {
                let place = ::core::concat!(::core::file!(), ":", ::core::line!(), ":", ::core::column!());
                ::std::format!("{} at {}", ::core::any::type_name::<Self>(), place).into()
            }

            fn json_schema(generator: &mut ::noodle::schemars::SchemaGenerator) -> ::noodle::schemars::Schema {
                #(const { #on_use };)*
                #source::json_schema(generator)
            }
        }

        pub struct __NoodleSummary<T: ?::core::marker::Sized, D>(::core::marker::PhantomData<D>, ::core::marker::PhantomData<T>);

        impl #with_depth ::noodle::__private::Summary for __NoodleSummary<#name #arguments, __D> #bounds {
            const CONTENTS: ::noodle::__private::Contents = #summary;
        }

        #[automatically_derived]
        impl #parameters ::noodle::Args for #name #arguments #bounds {
            type Summary<__D: ::noodle::__private::Depth> = __NoodleSummary<Self, __D>;
        }

        #[automatically_derived]
        impl #parameters ::noodle::__private::Derived for #name #arguments #bounds {}
    }
}
