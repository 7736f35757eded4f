//! `#[derive(Args)]` and `#[derive(Output)]`.

mod attributes;
mod contents;
mod expand;
mod mirror;
mod model;
mod rules;

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

use crate::options::Errors;

/// Which of the two derives was written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Arguments,
    Output,
}

pub fn derive(mut input: DeriveInput, purpose: Purpose) -> TokenStream {
    model::spell_out_self(&mut input);
    let mut errors = Errors::default();
    let Some(model) = model::Model::parse(&input, purpose, &mut errors) else {
        let stand_in = expand::stand_in(&input);
        return quote!(#errors #stand_in);
    };
    let assertions = rules::check(&model, &mut errors);
    let implementation = expand::implementation(&model, &assertions, errors.is_empty());
    quote!(#errors #implementation)
}
