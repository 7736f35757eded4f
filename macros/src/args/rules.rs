//! Every way in which a mark could be dropped, dodged or misread, each refused on the token at fault.

use noodle_schemas::{Access, Mark};
use proc_macro2::TokenStream;
use quote::quote;
use serde_derive_internals::{ast::Style, attr::TagType};
use syn::spanned::Spanned;

use super::{
    attributes::Attributes,
    contents,
    model::{Body, Field, Model},
};
use crate::options::{Errors, Item, forbid};

/// Reports what can be seen in the syntax, and returns assertions for what depends on types.
pub fn check(model: &Model, errors: &mut Errors) -> Vec<TokenStream> {
    let mut rules = Rules { model, errors, assertions: Vec::new() };
    let all: Vec<_> = model.fields().collect();
    rules.marks_are_on_fields(&model.attributes);
    rules.schema_follows_serde(&model.attributes, &["rename"]);
    rules.nothing_is_overridden(&model.attributes, &all);
    rules.variants_are_told_apart(&all);
    rules.variant_names_are_unique();
    for body in &model.bodies {
        rules.marks_are_on_fields(&body.attributes);
        rules.variants_have_no_checks(body);
        rules.schema_follows_serde(&body.attributes, &[]);
        rules.nothing_is_overridden(&body.attributes, &Vec::from_iter(&body.fields));
        rules.field_names_are_unique(body);
        for field in &body.fields {
            rules.schema_follows_serde(&field.attributes, &[]);
            rules.nothing_is_overridden(&field.attributes, &[field]);
            if !model.is_converted() && !body.is_absent() && field.schema_type().is_some() {
                rules.mark_fits_type(field);
                rules.marked_values_are_required(field);
                rules.flattening_keeps_marks(field);
            }
        }
    }
    rules.assertions
}

struct Rules<'a> {
    model: &'a Model<'a>,
    errors: &'a mut Errors,
    assertions: Vec<TokenStream>,
}

impl Rules<'_> {
    fn forbid(&mut self, at: &impl Spanned, condition: &TokenStream, message: &str) {
        self.assertions.push(forbid(at, condition, message));
    }

    /// Refuses `item` if one of the fields has a mark or check, or holds one. A check on the very field that
    /// has the item is added last, so only the items that keep the value from it can drop it.
    fn forbid_over(&mut self, item: &Item, fields: &[&Field], message: &str) {
        let spares_check = |field: &Field| {
            let own = field.attributes.serde.iter().chain(&field.attributes.schemars);
            let is_own = own.into_iter().any(|own| std::ptr::eq(own, item));
            is_own && !["alias", "skip", "skip_deserializing"].contains(&item.name.as_str())
        };
        let is_guarded = |field: &&Field| {
            field.attributes.mark.is_some() || !(field.attributes.checks.is_empty() || spares_check(field))
        };
        if fields.iter().any(is_guarded) {
            self.errors.add(item.key(), message);
        } else if !fields.is_empty() {
            let types = fields
                .iter()
                .flat_map(|field| [Some(field.serde.ty.clone()), field.attributes.described_as()]);
            let guarded = types.flatten().map(|ty| contents::is_guarded(&ty));
            self.forbid(item.key(), &quote!(#(#guarded)||*), message);
        }
    }

    fn marks_are_on_fields(&mut self, attributes: &Attributes) {
        if let Some((_, item)) = &attributes.mark {
            self.errors.add(item.key(), "a mark is for one value: move it to the field that holds it");
        }
    }

    fn variants_have_no_checks(&mut self, body: &Body) {
        for check in &body.attributes.checks {
            self.errors
                .add(&check.cel, "a variant cannot have a check: move it to a field, or to a struct inside");
        }
    }

    fn schema_follows_serde(&mut self, attributes: &Attributes, harmless: &[&str]) {
        const SHAPING: &str = "! rename rename_all rename_all_fields tag content untagged default skip \
            skip_serializing skip_deserializing flatten remote transparent from try_from into";
        for item in &attributes.schemars {
            if SHAPING.split(' ').any(|name| name == item.name) && !harmless.contains(&item.name.as_str()) {
                self.errors.add(
                    item,
                    "this makes the schema differ from what serde reads, so a mark could check the wrong value: \
                     say it with `#[serde(…)]` alone",
                );
            }
        }
    }

    fn nothing_is_overridden(&mut self, attributes: &Attributes, fields: &[&Field]) {
        for item in &attributes.schemars {
            if ["with", "schema_with", "transform", "extend"].contains(&item.name.as_str()) {
                let name = &item.name;
                let message = format!(
                    "`{name}` could drop a mark or check from the schema: use it only where there is none"
                );
                self.forbid_over(item, fields, &message);
            }
        }
        for item in &attributes.serde {
            let message = match item.name.as_str() {
                "alias" => {
                    "what is marked or checked has one spelling, and an alias would go unchecked: remove it"
                        .into()
                }
                "skip" | "skip_deserializing" => {
                    "a skipped value is never checked: remove the skip, or the mark or check".into()
                }
                name @ ("with" | "deserialize_with" | "from" | "try_from" | "remote") => format!(
                    "with `{name}`, the tool would not get the value that was checked: \
                     mark the value as it arrives, and convert it afterwards"
                ),
                _ => continue,
            };
            match (item.name.as_str(), self.model.attributes.checks.is_empty()) {
                ("alias", false) => self.errors.add(item.key(), message),
                _ => self.forbid_over(item, fields, &message),
            }
        }
    }

    fn variants_are_told_apart(&mut self, fields: &[&Field]) {
        let attributes =
            self.model.bodies.iter().map(|body| &body.attributes).chain([&self.model.attributes]);
        for item in attributes
            .flat_map(|attributes| [attributes.serde("untagged"), attributes.serde("other")])
            .flatten()
        {
            let message = format!(
                "with `{}`, serde may pick another variant than the one that was checked: \
                 remove it, and give every variant a tag",
                item.name
            );
            self.forbid_over(item, fields, &message);
        }
    }

    fn variant_names_are_unique(&mut self) {
        let mut seen = Vec::new();
        for (ident, variant) in self.model.bodies.iter().filter_map(|body| body.variant.as_ref()) {
            for name in variant.aliases().iter().filter(|_| !variant.skip_deserializing()) {
                if seen.contains(&name) {
                    self.errors.add(ident, format_args!("two variants are read as \"{name}\": rename one"));
                }
                seen.push(name);
            }
        }
    }

    fn field_names_are_unique(&mut self, body: &Body) {
        let tag = if let TagType::Internal { tag } = self.model.tag(body) { Some(tag.clone()) } else { None };
        let is_tagged_newtype = tag.is_some() && matches!(body.style, Style::Newtype);
        let mut names = Vec::from_iter(tag);
        for field in &body.fields {
            for name in field.names() {
                if names.contains(&name) {
                    let message = format!("two fields are read as \"{name}\": rename one");
                    self.errors.add(&field.serde.member, message);
                }
                names.push(name);
            }
        }
        let mut earlier = vec![quote!(Contents::object(&[#(#names),*], &[], &[]))];
        let merged = body.fields.iter().filter(|field| is_tagged_newtype || field.serde.attrs.flatten());
        for ty in
            merged.filter(|_| !self.model.is_converted() && !body.is_absent()).filter_map(Field::schema_type)
        {
            let contents = contents::of(&ty);
            self.forbid(
                &ty,
                &quote!(#(#contents.shares_a_name_with(&#earlier))||*),
                "this has a field with the name of another in the same object, and the schema would keep only \
                 one of them: rename one",
            );
            earlier.push(contents);
        }
    }

    fn mark_fits_type(&mut self, field: &Field) {
        let (ty, attributes) = (field.serde.ty, &field.attributes);
        if attributes.is_replaced() || attributes.is_broken {
            return;
        }
        let contents = contents::of(ty);
        let Some((mark, item)) = &attributes.mark else {
            return self.forbid(
                ty,
                &quote!(#contents.has(Contents::HANDLES)),
                "a handle needs the mark that fills it: add `#[noodle(file = \"…\")]` or \
                 `#[noodle(resource = \"KIND\")]`. In a result, use `String`",
            );
        };
        let (leaves, fix) = match mark {
            Mark::File(access) => {
                let (variant, handle) = (quote::format_ident!("{access:?}"), handle_name(*access));
                let fix = format!(
                    "`file = \"{access}\"` gives the tool a handle, never a path: make this a `noodle::{handle}`"
                );
                (quote!(Contents::handle(::noodle::Access::#variant)), fix)
            }
            Mark::Resource { .. } => (
                quote!(Contents::TEXT | Contents::RESOURCE),
                "`resource` marks an id: make this a `noodle::Resource` or a `String`".into(),
            ),
            _ => (quote!(Contents::TEXT), format!("`{}` marks text: make this a `String`", item.name)),
        };
        self.forbid(ty, &quote!(!#contents.is_only(#leaves)), &format!("{fix}, or a list or map of them"));
    }

    fn marked_values_are_required(&mut self, field: &Field) {
        const FIX: &str = "put it in a struct, and make that optional: `Option<Group>`";
        let Some(ty) = field.schema_type() else { return };
        let (contents, is_marked) = (contents::of(&ty), field.attributes.mark.is_some());
        let is_parameter = quote!((#is_marked || #contents.has(Contents::PARAMETER)));
        self.forbid(
            &ty,
            &quote!(#is_parameter && #contents.has(Contents::OPTIONAL)),
            &format!("a marked value is required, so it cannot be an `Option`: {FIX}"),
        );
        let own = field.attributes.serde("default");
        let Some(default) = own.or(self.model.attributes.serde("default")) else { return };
        let stays_empty = own.is_some_and(Item::is_bare);
        let message = format!("a default is never checked, so a marked value cannot have one: {FIX}");
        if is_marked {
            self.errors.add(default.key(), message);
        } else {
            let is_filled = quote!(!(#stays_empty && #contents.has(Contents::EMPTY_BY_DEFAULT)));
            let condition = quote!(#is_parameter || (#contents.has(Contents::MARK) && #is_filled));
            self.forbid(default.key(), &condition, &message);
        }
    }

    fn flattening_keeps_marks(&mut self, field: &Field) {
        let attributes = &field.attributes;
        let Some(flatten) = attributes.serde("flatten") else { return };
        if attributes.mark.is_some() || !attributes.checks.is_empty() || attributes.is_replaced() {
            let message = "a flattened field has no schema of its own to mark, check or replace: do that inside its type";
            return self.errors.add(flatten.key(), message);
        }
        let contents = contents::of(field.serde.ty);
        self.forbid(
            flatten.key(),
            &quote!(#contents.is_guarded() && #contents.has(Contents::OPTIONAL | Contents::OPEN_KEYS)),
            "a flattened `Option`, map or enum without `tag` cannot keep its marks and checks: remove `flatten`",
        );
    }
}

fn handle_name(access: Access) -> &'static str {
    match access {
        Access::Read => "ReadFile",
        Access::Write => "WriteFile",
        Access::Edit => "EditFile",
        Access::Folder => "Folder",
        Access::Search => "Searchable",
        Access::Move => "Movable",
        Access::Delete => "Deletable",
    }
}
