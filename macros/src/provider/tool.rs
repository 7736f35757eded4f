//! One `#[tool]` method: its options, its parameters, its entry in the list and its arm in the call.

use noodle_schemas::{Annotations, keys};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use serde_json::json;
use syn::{
    Attribute, FnArg, Ident, ImplItemFn, Lit, Meta, ReturnType, Signature, Type, ext::IdentExt, parse_quote,
    spanned::Spanned,
};

use crate::options::{Errors, Item, forbid, optional, report_repeats};

const KNOWN: [&str; 9] = [
    "name",
    "title",
    "read_only",
    "destructive",
    "idempotent",
    "open_world",
    "timeout",
    "resource_list",
    "path",
];

pub struct Tool {
    /// All that the options say. The description and schemas come later, from the compiled code.
    listed: noodle_schemas::Tool,
    resource_list: Option<Item>,
    method: Ident,
    is_async: bool,
    parameters: Vec<Parameter>,
    output: Type,
    docs: TokenStream,
    /// The method's `#[cfg]` attributes, which all code about it must share.
    conditions: TokenStream,
}

enum Parameter {
    Arguments(Box<Type>),
    Context { by_reference: bool },
}

impl Tool {
    pub fn parse(attributes: &[Attribute], method: &ImplItemFn, errors: &mut Errors) -> Option<Self> {
        for attribute in attributes.iter().filter(|attribute| matches!(attribute.meta, Meta::NameValue(_))) {
            errors.add(attribute, "options go in parentheses: `#[tool(name = \"…\")]`");
        }
        let (options, signature) = (Item::of(attributes, "tool"), &method.sig);
        let conditions = method.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
        Some(Self {
            listed: listed(&signature.ident, &options, errors),
            resource_list: options.into_iter().find(|option| option.name == "resource_list"),
            method: signature.ident.clone(),
            is_async: signature.asyncness.is_some(),
            parameters: parameters(signature, errors)?,
            output: match &signature.output {
                ReturnType::Default => parse_quote!(()),
                ReturnType::Type(_, output) => (**output).clone(),
            },
            docs: super::docs(&method.attrs),
            conditions: quote!(#(#conditions)*),
        })
    }

    pub fn clashes_with(&self, other: &Self) -> bool {
        self.listed.name == other.listed.name && self.conditions.to_string() == other.conditions.to_string()
    }

    fn arguments(&self) -> Option<&Type> {
        self.parameters.iter().find_map(|parameter| match parameter {
            Parameter::Arguments(ty) => Some(&**ty),
            Parameter::Context { .. } => None,
        })
    }

    /// What must hold of the tool's types, each with the conditions under which the tool exists.
    pub fn assertions(&self) -> Vec<(TokenStream, TokenStream)> {
        let output = &self.output;
        let reply = quote_spanned!(output.span()=> <#output as ::noodle::Reply>::DATA);
        let mut assertions = vec![forbid(
            output,
            &quote!(::core::matches!(#reply, ::core::option::Option::Some(data) if !data.is_object())),
            "a structured result is a JSON object: return a struct with named fields that holds this",
        )];
        assertions.extend(self.resource_list.as_ref().map(|option| {
            forbid(
                option.key(),
                &quote!(<#output as ::noodle::Reply>::IS_PROSE),
                "the broker filters data, not text: return a struct that derives `noodle::Output`",
            )
        }));
        if let Some(ty) = self.arguments() {
            let contents = quote_spanned!(ty.span()=> ::noodle::__private::contents::<#ty>());
            assertions.push(forbid(
                ty,
                &quote!(!#contents.is_object()),
                "a tool's arguments are a JSON object: take a struct with named fields that holds this",
            ));
            assertions.push(forbid(
                ty,
                &quote!(#contents.has_stray_link()),
                "a `conversation_link` is checked against a conversation in the same call: \
                 add a field marked `#[noodle(conversation)]`",
            ));
            assertions.push(forbid(
                ty,
                &quote!(#contents.has(::noodle::__private::Contents::HANDLES)),
                "a handle needs a mark: take a struct with a marked field",
            ));
        }
        assertions.into_iter().map(|assertion| (self.conditions.clone(), assertion)).collect()
    }

    pub fn listing(&self) -> TokenStream {
        let Self { listed, docs, output, conditions, .. } = self;
        let (name, title) =
            (&listed.name, optional(listed.title.as_ref().map(|title| quote!(#title.into()))));
        let Annotations { read_only_hint, destructive_hint, idempotent_hint, open_world_hint, .. } =
            listed.annotations;
        let [read_only, destructive, idempotent, open_world] =
            [read_only_hint, destructive_hint, idempotent_hint, open_world_hint].map(optional);
        let meta = listed.meta.iter().map(|(key, value)| {
            let value = match value.as_object() {
                Some(object) => {
                    let (keys, values) = (object.keys(), object.values().filter_map(|value| value.as_str()));
                    quote!({#(#keys: #values),*})
                }
                None => value.as_u64().into_token_stream(),
            };
            quote!((#key.into(), ::noodle::json!(#value)))
        });
        let input = optional(
            self.arguments().map(|ty| quote_spanned!(ty.span()=> ::noodle::__private::input_schema::<#ty>())),
        );
        let output = quote_spanned!(output.span()=> <#output as ::noodle::Reply>::schema());
        quote! {
            #conditions
            ::noodle::Tool {
                title: #title,
                output_schema: #output,
                annotations: ::noodle::Annotations {
                    read_only_hint: #read_only,
                    destructive_hint: #destructive,
                    idempotent_hint: #idempotent,
                    open_world_hint: #open_world,
                    ..::core::default::Default::default()
                },
                meta: ::core::iter::FromIterator::from_iter([#(#meta),*]),
                ..::noodle::__private::tool(#name, #docs, #input)
            }
        }
    }

    pub fn arm(&self) -> TokenStream {
        let Self { listed, method, output, conditions, .. } = self;
        let (name, parsed) = (&listed.name, Ident::new("parsed", Span::mixed_site()));
        let parse = self.arguments().map(|ty| {
            let parse = quote_spanned!(ty.span()=> ::noodle::Arguments::parse::<#ty>);
            quote! {
                let #parsed = match #parse(&arguments) {
                    ::core::result::Result::Ok(#parsed) => #parsed,
                    ::core::result::Result::Err(error) => return error.into(),
                };
            }
        });
        let values = self.parameters.iter().map(|parameter| match parameter {
            Parameter::Arguments(_) => quote!(#parsed),
            Parameter::Context { by_reference: true } => quote!(&context),
            Parameter::Context { by_reference: false } => quote!(context),
        });
        let call = quote!(Self::#method(&*self, #(#values),*));
        let reply = quote_spanned!(output.span()=> <#output as ::noodle::Reply>::into_result);
        let run = if self.is_async {
            quote!(#reply(#call.await))
        } else {
            quote!(context.clone().blocking(move || #reply(#call)).await.unwrap_or_else(::core::convert::Into::into))
        };
        quote!(#conditions #name => { #parse #run })
    }
}

fn listed(method: &Ident, options: &[Item], errors: &mut Errors) -> noodle_schemas::Tool {
    let mut tool = noodle_schemas::Tool { name: method.unraw().to_string(), ..Default::default() };
    let find = |name| options.iter().find(|option| option.name == name);
    report_repeats(options, errors);
    for option in options {
        let hints = &mut tool.annotations;
        match option.name.as_str() {
            "name" => tool.name = option.parsed("my_tool", errors).unwrap_or(tool.name),
            "title" => tool.title = option.parsed("My Tool", errors),
            "read_only" => hints.read_only_hint = option.flag(errors),
            "destructive" => hints.destructive_hint = option.flag(errors),
            "idempotent" => hints.idempotent_hint = option.flag(errors),
            "open_world" => hints.open_world_hint = option.flag(errors),
            "timeout" => match option.literal() {
                Some(Lit::Int(seconds)) => {
                    tool.meta.insert(keys::TIMEOUT.into(), seconds.base10_parse().unwrap_or(u64::MAX).into());
                    errors.take(seconds, tool.timeout());
                }
                _ => errors.add(option, "`timeout` takes whole seconds: `timeout = 30`"),
            },
            "resource_list" | "path" => {}
            _ => option.report_unknown(&KNOWN, errors),
        }
    }
    match (find("resource_list"), find("path")) {
        (None, None) => {}
        (Some(kind), Some(path)) => {
            if let (Some(kind), Some(path)) = (kind.text("browser", errors), path.text("/browsers", errors)) {
                let list = json!({"kind": kind.value(), "path": path.value()});
                tool.meta.insert(keys::RESOURCE_LIST.into(), list);
                let at = if path.value().starts_with('/') { kind } else { path };
                errors.take(at, tool.resource_list());
            }
        }
        (Some(alone), None) | (None, Some(alone)) => {
            errors.add(
                alone.key(),
                "a resource list needs both: `resource_list = \"KIND\", path = \"/items\"`",
            );
        }
    }
    if tool.annotations.read_only() && tool.annotations.destructive_hint == Some(true) {
        errors.add(find("destructive"), "a read-only tool destroys nothing: remove one of the two");
    }
    if noodle_schemas::view::tool_name(None, &tool.name) != tool.name {
        let at = find("name").map_or(method.to_token_stream(), ToTokens::to_token_stream);
        errors.add(at, "a tool's name is 1 to 64 letters, digits, `_` or `-`: give one with `name = \"…\"`");
    }
    tool
}

fn parameters(signature: &Signature, errors: &mut Errors) -> Option<Vec<Parameter>> {
    let mut faults = Vec::new();
    match signature.receiver() {
        Some(receiver) if matches!(receiver.kind, syn::ReceiverKind::Reference(_, _, None)) => {}
        Some(receiver) => faults.push((
            receiver.to_token_stream(),
            "calls run at the same time, so a tool takes `&self`: keep what changes behind a lock",
        )),
        None => faults.push((
            signature.ident.to_token_stream(),
            "a tool is a method: make `&self` its first parameter",
        )),
    }
    if !signature.generics.params.is_empty() {
        faults.push((signature.generics.to_token_stream(), "a tool has one schema, so it cannot be generic"));
    }
    let mut parameters = Vec::<Parameter>::new();
    for input in &signature.inputs {
        let FnArg::Typed(input) = input else { continue };
        let (ty, by_reference) = match &*input.ty {
            Type::Reference(reference) => (&*reference.elem, true),
            ty => (ty, false),
        };
        let is_context = matches!(ty, Type::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == "Context"));
        let is_second =
            parameters.iter().any(|other| matches!(other, Parameter::Context { .. }) == is_context);
        let fault = match (is_context, is_second) {
            (true, true) => Some("a tool takes one `Context`: remove this one"),
            (false, true) => Some("a tool takes all its arguments as one struct: make this a field of it"),
            (false, false) if by_reference => Some("a tool owns its arguments: remove the `&`"),
            _ => None,
        };
        faults.extend(fault.map(|fault| (input.ty.to_token_stream(), fault)));
        parameters.push(match is_context {
            true => Parameter::Context { by_reference },
            false => Parameter::Arguments(input.ty.clone()),
        });
    }
    let is_sound = faults.is_empty();
    faults.into_iter().for_each(|(at, fault)| errors.add(at, fault));
    is_sound.then_some(parameters)
}
