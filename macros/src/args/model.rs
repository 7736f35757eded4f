//! The type being derived, as serde reads it, with Noodle's attributes.

use proc_macro2::Span;
use serde_derive_internals::{
    Ctxt, Derive,
    ast::{self, Container, Data, Style},
    attr::TagType,
};
use syn::{
    DeriveInput, Ident, Type, parse_quote,
    visit_mut::{self, VisitMut},
};

use super::{Purpose, attributes::Attributes};
use crate::options::Errors;

pub struct Model<'a> {
    pub input: &'a DeriveInput,
    pub serde: serde_derive_internals::attr::Container,
    pub attributes: Attributes,
    pub is_enum: bool,
    /// An enum's variants, or a struct's one body.
    pub bodies: Vec<Body<'a>>,
}

pub struct Body<'a> {
    /// Absent for a struct.
    pub variant: Option<(&'a Ident, serde_derive_internals::attr::Variant)>,
    pub attributes: Attributes,
    pub style: Style,
    pub fields: Vec<Field<'a>>,
}

pub struct Field<'a> {
    pub serde: ast::Field<'a>,
    pub attributes: Attributes,
}

impl<'a> Model<'a> {
    pub fn parse(input: &'a DeriveInput, purpose: Purpose, errors: &mut Errors) -> Option<Self> {
        let context = Ctxt::new();
        let derive = if purpose == Purpose::Output { Derive::Serialize } else { Derive::Deserialize };
        let container =
            Container::from_ast(&context, input, derive, &Ident::new("__private", Span::call_site()));
        // serde's own derive says what is wrong, but the build must fail even if that is absent.
        let checked = context.check().map_err(|error| format!("serde cannot read this type: {error}"));
        let container = errors.take(&input.ident, checked).and(container)?;

        let attributes = Attributes::parse(&input.attrs, purpose, errors);
        let mut body = |variant, own: &[syn::Attribute], style, fields: Vec<ast::Field<'a>>| Body {
            variant,
            attributes: Attributes::parse(own, purpose, errors),
            style,
            fields: Vec::from_iter(fields.into_iter().map(|serde| Field {
                attributes: Attributes::parse(&serde.original.attrs, purpose, errors),
                serde,
            })),
        };
        let is_enum = matches!(container.data, Data::Enum(_));
        let bodies = match container.data {
            Data::Struct(style, fields) => vec![body(None, &[], style, fields)],
            Data::Enum(variants) => Vec::from_iter(variants.into_iter().map(|variant| {
                let ast::Variant { original, attrs, style, fields, .. } = variant;
                body(Some((&original.ident, attrs)), &original.attrs, style, fields)
            })),
        };
        let mut model = Self { input, serde: container.attrs, attributes, is_enum, bodies };
        model.move_marks_into_newtypes();
        Some(model)
    }

    /// A mark above a newtype means its one field.
    fn move_marks_into_newtypes(&mut self) {
        for body in &mut self.bodies {
            let outer = if self.is_enum { &mut body.attributes } else { &mut self.attributes };
            if let (Style::Newtype, [field]) = (body.style, body.fields.as_mut_slice())
                && field.attributes.mark.is_none()
            {
                field.attributes.mark = outer.mark.take();
                field.attributes.is_broken |= outer.is_broken;
            }
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field<'a>> {
        self.bodies.iter().flat_map(|body| &body.fields)
    }

    /// The field that the whole type stands for in JSON, if there is one.
    pub fn wrapped(&self) -> Option<&Field<'a>> {
        match self.bodies.as_slice() {
            [body] if !self.is_enum && matches!(body.style, Style::Newtype) => body.fields.first(),
            _ => self.fields().find(|field| field.serde.attrs.transparent()),
        }
    }

    /// The type that serde reads in place of this one.
    pub fn source(&self) -> Option<&Type> {
        self.serde.type_from().or(self.serde.type_try_from())
    }

    pub fn tag(&self, body: &Body) -> &TagType {
        match &body.variant {
            Some((_, variant)) if !variant.untagged() => self.serde.tag(),
            _ => &TagType::None,
        }
    }

    /// Whether values come from somewhere else than the fields, which then need no schema.
    pub fn is_converted(&self) -> bool {
        self.attributes.is_replaced() || self.source().is_some()
    }
}

impl Body<'_> {
    pub fn is_absent(&self) -> bool {
        let is_skipped = |(_, variant): &(_, serde_derive_internals::attr::Variant)| {
            variant.skip_deserializing() && variant.skip_serializing()
        };
        self.attributes.is_replaced() || self.variant.as_ref().is_some_and(is_skipped)
    }
}

impl Field<'_> {
    /// The type whose schema stands for this field, unless it has none or a function makes it.
    pub fn schema_type(&self) -> Option<Type> {
        let is_skipped = self.serde.attrs.skip_deserializing() && self.serde.attrs.skip_serializing();
        match (is_skipped, self.attributes.is_replaced()) {
            (true, _) => None,
            (false, true) => self.attributes.described_as(),
            (false, false) => Some(self.serde.ty.clone()),
        }
    }

    /// Every spelling under which serde reads this field.
    pub fn names(&self) -> Vec<String> {
        let is_read = !self.serde.attrs.flatten() && !self.serde.attrs.skip_deserializing();
        let is_named = is_read && self.serde.original.ident.is_some();
        self.serde.attrs.aliases().iter().filter(|_| is_named).map(ToString::to_string).collect()
    }
}

/// The fields' types are repeated in other items, where `Self` would mean something else.
pub fn spell_out_self(input: &mut DeriveInput) {
    struct Speller(Type);
    impl VisitMut for Speller {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match ty {
                Type::Path(path) if path.qself.is_none() && path.path.is_ident("Self") => {
                    *ty = self.0.clone()
                }
                _ => visit_mut::visit_type_mut(self, ty),
            }
        }
    }
    let (name, (_, generics, _)) = (&input.ident, input.generics.split_for_impl());
    Speller(parse_quote!(#name #generics)).visit_data_mut(&mut input.data);
}
