//! `#[provider]`: the manifest, and the `Provider` implementation around the tools.

mod tool;

use heck::{ToKebabCase, ToTitleCase};
use noodle_schemas::{Activation, Need, ProviderId};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Attribute, Ident, ImplItem, ItemImpl, Meta, Type};

use crate::options::{Errors, Item, report_repeats};
use tool::Tool;

const OPTIONS: [&str; 7] = ["id", "title", "activation", "needs", "install", "settings", "resources"];
const HOOKS: [&str; 2] = ["released", "companion"];

pub fn attribute(options: TokenStream, mut block: ItemImpl) -> TokenStream {
    let mut errors = Errors::default();
    let manifest = manifest(&Item::list(options), &block, &mut errors);
    let (tools, [released, companion]) = take_methods(&mut block, &mut errors);
    if let Some((name, ..)) = &block.trait_ {
        errors.add(name, "`#[noodle::provider]` goes on a type's own `impl` block: remove the trait");
    }

    let (parameters, _, bounds) = block.generics.split_for_impl();
    let provider = &block.self_ty;
    let listings = tools.iter().map(Tool::listing);
    let arms = tools.iter().map(Tool::arm);
    let assertions = tools.iter().flat_map(Tool::assertions);
    let (now, on_use): (Vec<_>, Vec<_>) = assertions.partition(|_| block.generics.params.is_empty());
    let now = now.iter().map(|(conditions, assertion)| quote!(#conditions const _: () = #assertion;));
    let on_use =
        on_use.iter().map(|(conditions, assertion)| quote!(#conditions let () = const { #assertion };));
    let released = released.map(|method| {
        let call = quote_spanned!(method.span()=> Self::#method);
        quote!(async fn released(&self, bot: &::noodle::BotId, kind: &str, id: &str) { #call(self, bot, kind, id).await })
    });
    let companion = companion.map(|method| {
        let call = quote_spanned!(method.span()=> Self::#method);
        quote! {
            fn companion(&self, site: ::noodle::Site) -> ::core::option::Option<::std::sync::Arc<dyn ::noodle::Companion>> {
                ::core::option::Option::Some(::std::sync::Arc::new(#call(self, site)))
            }
        }
    });
    quote! {
        #errors
        #block

        #[allow(unused, clippy::all, clippy::pedantic, clippy::panic)]
        const _: () = {
            #(#now)*

            #[::noodle::async_trait]
            impl #parameters ::noodle::Provider for #provider #bounds {
                fn manifest(&self) -> ::noodle::Manifest {
                    #manifest
                }

                fn tools(&self) -> ::std::vec::Vec<::noodle::Tool> {
                    #(#on_use)*
                    ::std::vec![#(#listings),*]
                }

                async fn call(
                    self: ::std::sync::Arc<Self>,
                    tool: &str,
                    arguments: ::noodle::Arguments,
                    context: ::noodle::Context,
                ) -> ::noodle::ToolResult {
                    match tool {
                        #(#arms)*
                        _ => ::noodle::__private::no_such_tool(tool),
                    }
                }

                #released
                #companion
            }
        };
    }
}

fn manifest(options: &[Item], block: &ItemImpl, errors: &mut Errors) -> TokenStream {
    let name = match &*block.self_ty {
        Type::Path(path) => path.path.segments.last().map(|segment| segment.ident.to_string()),
        _ => None,
    };
    let name = name.unwrap_or_default();
    let (mut id, mut title, mut activation) = (None, name.to_title_case(), Activation::Always);
    let mut additions = Vec::new();
    report_repeats(options, errors);
    for option in options {
        match option.name.as_str() {
            "id" => id = Some(option.parsed::<ProviderId>("my-tools", errors)),
            "title" => title = option.parsed("My Tools", errors).unwrap_or(title),
            "activation" => activation = option.parsed("always", errors).unwrap_or(activation),
            "needs" => additions.extend(needs(option, errors)),
            "install" => additions.extend(option.text("apt install tesseract-ocr", errors).map(
                |command| quote!(manifest.install = ::core::option::Option::Some(#command.into());),
            )),
            "settings" => additions.extend(option.ty(errors).map(
                |ty| quote!(manifest.settings = ::core::option::Option::Some(::noodle::settings_schema::<#ty>());),
            )),
            "resources" => additions.extend(resources(option, errors)),
            _ => option.report_unknown(&OPTIONS, errors),
        }
    }
    let id = id.unwrap_or_else(|| {
        let id = name.to_kebab_case().parse().map_err(|_| "this name makes no id: add `id = \"my-tools\"`");
        errors.take(&block.self_ty, id)
    });
    let id = id.map(String::from).unwrap_or_default();
    let activation = match activation {
        Activation::Always => quote!(Always),
        Activation::Assigned { kind } => quote!(Assigned { kind: #kind.into() }),
        Activation::Granted { kind, id } => quote!(Granted { kind: #kind.into(), id: #id.into() }),
    };
    let docs = docs(&block.attrs);
    quote! {
        let mut manifest = ::noodle::__private::manifest(#id, #title, ::noodle::Activation::#activation, #docs);
        #(#additions)*
        manifest
    }
}

fn needs(option: &Item, errors: &mut Errors) -> Vec<TokenStream> {
    let pairs = option.pairs(r#""network" = "Why it needs that.""#, errors);
    let need = |(need, item): (syn::LitStr, Item)| {
        errors.take(&need, need.value().parse::<Need>())?;
        let reason = item.text("Why it needs that.", errors)?;
        if reason.value().trim().is_empty() {
            errors.add(&reason, "a reviewer reads this: say why the provider needs it");
        }
        Some(quote!(::noodle::__private::need(&mut manifest, #need, #reason);))
    };
    pairs.into_iter().filter_map(need).collect()
}

fn resources(option: &Item, errors: &mut Errors) -> Option<TokenStream> {
    let pairs = option.pairs(r#""browser" = BrowserSettings"#, errors);
    if let Some((second, _)) = pairs.get(1) {
        errors.add(second, "a provider serves one kind of resource: make another provider for this one");
    }
    let (kind, item) = pairs.first()?;
    let ty = item.ty(errors)?;
    let resources =
        quote!(::noodle::Resources { kind: #kind.into(), settings: ::noodle::settings_schema::<#ty>() });
    Some(quote!(manifest.resources = ::core::option::Option::Some(#resources);))
}

/// Takes `#[tool]` and the hooks off the methods, and gives what they were on.
fn take_methods(block: &mut ItemImpl, errors: &mut Errors) -> (Vec<Tool>, [Option<Ident>; 2]) {
    let (mut tools, mut hooks, mut has_tools) = (Vec::<Tool>::new(), [None, None], false);
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        let mut take =
            |name| Vec::from_iter(method.attrs.extract_if(.., |attribute| attribute.path().is_ident(name)));
        let attributes = take("tool");
        for (name, hook) in HOOKS.into_iter().zip(&mut hooks) {
            for attribute in take(name) {
                if hook.replace(method.sig.ident.clone()).is_some() {
                    errors.add(attribute, format_args!("a provider has one `#[{name}]` method: remove one"));
                }
            }
        }
        if attributes.is_empty() {
            continue;
        }
        has_tools = true;
        let Some(tool) = Tool::parse(&attributes, method, errors) else { continue };
        if tools.iter().any(|other| other.clashes_with(&tool)) {
            errors.add(&method.sig.ident, "another tool has this name: rename one");
        }
        tools.push(tool);
    }
    if !has_tools {
        errors.add(&block.self_ty, "a provider needs a tool: put `#[tool]` on a method");
    }
    (tools, hooks)
}

/// The lines of a doc comment. They stay expressions, since one may be an `include_str!`.
fn docs(attributes: &[Attribute]) -> TokenStream {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(line) if line.path.is_ident("doc") => Some(&line.value),
        _ => None,
    });
    quote!(&[#(#lines),*])
}
