//! From what a model sent to the arguments that are checked and then forwarded.

mod coerce;
mod invalid;
mod overlaid;
mod spell;
mod walk;

use std::{borrow::Cow, collections::BTreeSet};

use jsonschema::Validator;
use noodle_schemas::{Access, Mark, Refusal, RefusalCode};
use serde_json::Value;

use crate::{
    ToolPolicy,
    error::Fault,
    kinds::Kinds,
    limits::{self, Excess, MAX_ARGUMENT_BYTES, MAX_ARGUMENT_DEPTH, Measure, with_stack},
    marks::Placed,
    number::Number,
    pointer::Trail,
    schema::{NodeId, Schema},
    wording::cut,
};

/// Gives a path's workspace-relative spelling, or the same text for a path outside.
type ResolvePath<'a> = dyn FnMut(&str, Access) -> Result<String, Refusal> + 'a;

/// Arguments that are normalized and valid, and what they name.
#[derive(Clone, Debug, PartialEq)]
pub struct Prepared {
    arguments: Value,
    named: Vec<Named>,
}

/// A marked value in a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Named {
    /// Where it is. For a composite id, where its last part is.
    pub pointer: String,
    /// What it names.
    pub mark: Mark,
    /// Its normalized text: a composite id joined, a URL whole.
    pub value: String,
}

impl Prepared {
    /// The only arguments that may be decided on and forwarded.
    pub fn arguments(&self) -> &Value {
        &self.arguments
    }

    /// The values that the host gathers facts about.
    pub fn named(&self) -> &[Named] {
        &self.named
    }

    /// Both, without a copy.
    pub fn into_parts(self) -> (Value, Vec<Named>) {
        (self.arguments, self.named)
    }
}

/// What was worked out at load for preparing one tool's arguments.
#[derive(Debug)]
pub(crate) struct Preparation {
    pub validator: Validator,
    /// Whether the tool has any check. Only then are undeclared keys refused.
    pub strict: bool,
    /// The keys that get their default when left out, by the object that declares them.
    pub defaults: BTreeSet<(NodeId, String)>,
    pub overlays: Vec<Placed>,
}

pub(crate) fn validator(schema: &Schema, document: &Value) -> Result<Validator, Fault> {
    let options = jsonschema::options().with_draft(schema.draft).should_validate_formats(false).offline();
    with_stack(schema.chain, || options.build(document)).map_err(|error| {
        Fault::new(format!("this is not a valid JSON Schema: {}", cut(&error.to_string(), 300)))
            .at(error.instance_path().as_str())
    })
}

/// A string, or an integer's digits.
pub(crate) fn id_text(value: &Value) -> Option<Cow<'_, str>> {
    match (value, value.as_number().map(Number::of)) {
        (Value::String(text), _) => Some(text.into()),
        (_, Some(Number::Int(int))) => Some(int.to_string().into()),
        _ => None,
    }
}

/// The bytes that preparing may still copy. A default, a long key or a base can be copied for every item.
struct Room(usize);

impl Room {
    const FULL: Self = Self(MAX_ARGUMENT_BYTES);

    fn take(&mut self, bytes: usize) -> Result<(), Refusal> {
        self.0 = self.0.checked_sub(bytes).ok_or_else(|| too_large(Excess::Bytes))?;
        Ok(())
    }
}

fn measure(arguments: &Value) -> Result<Measure, Refusal> {
    Measure::of(arguments, MAX_ARGUMENT_BYTES, MAX_ARGUMENT_DEPTH).map_err(too_large)
}

fn too_large(excess: Excess) -> Refusal {
    let message = match excess {
        Excess::Bytes => {
            format!("The arguments are larger than {} MiB. Send less in one call.", MAX_ARGUMENT_BYTES >> 20)
        }
        Excess::Depth => {
            format!("The arguments are nested more than {MAX_ARGUMENT_DEPTH} levels deep. Send flatter ones.")
        }
    };
    Refusal::new(RefusalCode::TooLarge, message)
}

impl ToolPolicy {
    /// Normalizes and validates a call's arguments. Null stands for none.
    ///
    /// `resolve_path` gives a path's workspace-relative spelling (`.` for the root), or the same text for a
    /// path outside the workspace.
    ///
    /// # Errors
    /// When the arguments are past a limit or do not fit the schema, or `resolve_path` refuses.
    pub fn prepare(
        &self,
        arguments: Value,
        resolve_path: &mut dyn FnMut(&str, Access) -> Result<String, Refusal>,
    ) -> Result<Prepared, Refusal> {
        self.prepare_with(spell::Speller::new(&self.ignore_case, resolve_path), arguments)
    }

    /// [`prepare`](Self::prepare), for arguments that it gave back earlier. Their paths already start at the top of the
    /// workspace, so none is joined to an overlay's `base` again.
    ///
    /// # Errors
    /// As `prepare`.
    pub fn prepare_again(
        &self,
        arguments: Value,
        resolve_path: &mut dyn FnMut(&str, Access) -> Result<String, Refusal>,
    ) -> Result<Prepared, Refusal> {
        let mut speller = spell::Speller::new(&self.ignore_case, resolve_path);
        speller.joins_bases = false;
        self.prepare_with(speller, arguments)
    }

    fn prepare_with(&self, speller: spell::Speller<'_, '_>, arguments: Value) -> Result<Prepared, Refusal> {
        let mut arguments = if arguments.is_null() { Value::Object(Default::default()) } else { arguments };
        match measure(&arguments).and_then(|size| self.normalize(&mut arguments, size, speller)) {
            Ok(named) => Ok(Prepared { arguments, named }),
            Err(refusal) => {
                limits::dismantle(arguments);
                Err(refusal)
            }
        }
    }

    fn normalize(
        &self,
        arguments: &mut Value,
        mut size: Measure,
        mut speller: spell::Speller<'_, '_>,
    ) -> Result<Vec<Named>, Refusal> {
        let Preparation { validator, strict, overlays, .. } = &self.preparation;
        let is_valid = |arguments: &Value, size: &Measure| {
            self.at_depth(size, || arguments.is_object() && validator.is_valid(arguments))
        };

        let mut valid = is_valid(arguments, &size);
        if !valid || size.whole_floats {
            coerce::coerce(&self.schema, arguments, valid)?;
            size = measure(arguments)?;
            valid = is_valid(arguments, &size);
        }
        if !arguments.is_object() {
            return Err(invalid::at(
                &Trail::Root,
                &format!("must be an object, and is {}.", Kinds::of(arguments)),
            ));
        }

        let mut misfit = None;
        if *strict {
            misfit = self.at_depth(&size, || {
                walk::walk(&self.schema, &self.preparation.defaults, &mut speller, arguments)
            })?;
            overlays.iter().try_for_each(|overlay| overlaid::apply(overlay, &mut speller, arguments))?;
        }
        if speller.changed {
            size = measure(arguments)?;
            valid = is_valid(arguments, &size);
        }
        match misfit {
            _ if !valid => Err(self.at_depth(&size, || invalid::explain(validator, &self.schema, arguments))),
            Some(refusal) => Err(refusal),
            None => Ok(speller.named),
        }
    }

    /// Gives a walk of the arguments, through every subschema on each level, the stack that it needs.
    fn at_depth<T>(&self, size: &Measure, work: impl FnOnce() -> T) -> T {
        with_stack((size.depth + 1) * (self.schema.nesting + 1) / 8, work)
    }
}
