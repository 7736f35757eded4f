//! What the attributes on one type, variant or field say.

use noodle_schemas::{Mark, Object};
use syn::{Attribute, Lit, LitStr, Meta, Type};

use super::Purpose;
use crate::{
    cel,
    options::{Errors, Item},
};

const KNOWN: [&str; 7] = ["resource", "url", "file", "conversation", "conversation_link", "check", "message"];

#[derive(Default)]
pub struct Attributes {
    pub mark: Option<(Mark, Item)>,
    pub checks: Vec<Check>,
    /// A `#[noodle]` item could not be read, so a missing mark is no news.
    pub is_broken: bool,
    pub serde: Vec<Item>,
    pub schemars: Vec<Item>,
}

pub struct Check {
    pub cel: LitStr,
    pub message: Option<LitStr>,
}

impl Attributes {
    pub fn parse(attributes: &[Attribute], purpose: Purpose, errors: &mut Errors) -> Self {
        let (serde, schemars) = (Item::of(attributes, "serde"), Item::of(attributes, "schemars"));
        let mut parsed = Self { serde, schemars, ..Self::default() };
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("noodle")) {
            match (&attribute.meta, purpose) {
                (_, Purpose::Output) => errors.add(
                    attribute,
                    "nothing in a result is checked: remove this, or to filter a list use \
                     `#[tool(resource_list = \"KIND\", path = \"/items\")]`",
                ),
                (Meta::List(list), _) if !list.tokens.is_empty() => {
                    parsed.read(&Item::list(list.tokens.clone()), errors);
                }
                _ => errors.add(attribute, "say what this is: for example `#[noodle(resource = \"KIND\")]`"),
            }
        }
        parsed
    }

    fn read(&mut self, items: &[Item], errors: &mut Errors) {
        let mut items = items.iter().peekable();
        while let Some(item) = items.next() {
            match item.name.as_str() {
                "check" => {
                    let message = items.next_if(|next| next.name == "message");
                    let message = message.and_then(|message| message.text("what to change", errors));
                    if let Some(cel) = item.text("self >= 1", errors) {
                        errors.take(&cel, cel::check(&cel.value()));
                        self.checks.push(Check { cel, message });
                    }
                }
                "message" => {
                    errors.add(item.key(), "a message follows its check: `check = \"…\", message = \"…\"`");
                }
                _ => match (mark(item, errors), &self.mark) {
                    (None, _) => self.is_broken = true,
                    (Some(mark), None) => self.mark = Some((mark, item.clone())),
                    (Some(_), Some((_, first))) => errors.add(
                        item.key(),
                        format_args!("a value has one mark, and this one has `{}`: remove one", first.name),
                    ),
                },
            }
        }
    }

    pub fn serde(&self, name: &str) -> Option<&Item> {
        self.serde.iter().find(|item| item.name == name)
    }

    pub fn schemars(&self, name: &str) -> Option<&Item> {
        self.schemars.iter().find(|item| item.name == name)
    }

    /// The type that `#[schemars(with = "…")]` names.
    pub fn described_as(&self) -> Option<Type> {
        match self.schemars("with")?.literal()? {
            Lit::Str(name) => name.parse().ok(),
            _ => None,
        }
    }

    /// Whether the schema here is not that of the Rust type.
    pub fn is_replaced(&self) -> bool {
        self.schemars("with").or(self.schemars("schema_with")).is_some()
    }
}

fn mark(item: &Item, errors: &mut Errors) -> Option<Mark> {
    let mut with_kind = |make: fn(String) -> Mark, example| {
        let kind = item.text(example, errors)?;
        let mut schema = Object::new();
        make(kind.value()).write_to(&mut schema);
        errors.take(&kind, Mark::of(&schema))?
    };
    match item.name.as_str() {
        "resource" => with_kind(|kind| Mark::Resource { kind }, "browser"),
        "url" => with_kind(|kind| Mark::Url { kind }, "site"),
        "file" => item.parsed("read", errors).map(Mark::File),
        "conversation" if item.is_bare() => Some(Mark::Conversation),
        "conversation_link" if item.is_bare() => Some(Mark::ConversationLink),
        "conversation" | "conversation_link" => {
            errors.take(item, Err(format!("`{0}` takes no value: `#[noodle({0})]`", item.name)))
        }
        _ => {
            item.report_unknown(&KNOWN, errors);
            None
        }
    }
}
