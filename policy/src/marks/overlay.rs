//! An operator's marks on someone else's tool.

use noodle_schemas::{Access, Mark, Tool};
use serde::{Deserialize, Serialize};

use super::{
    Draft, MarkSite,
    emit::{Writer, question},
    listing::always_present,
};
use crate::{
    cel::{MAX_ID_PARTS, text},
    check::{Source, Subject},
    error::Fault,
    kinds::Kinds,
    limits::{MAX_ARGUMENT_DEPTH, with_stack},
    pointer::{self, Step},
    schema::{NodeId, Schema, Shape},
    wording::{quoted, suggest},
};

/// A mark that is put on a tool's parameters from outside its schema.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Overlay {
    /// A resource, a URL, or a file to read or write.
    #[serde(with = "as_in_a_schema")]
    pub mark: Mark,
    /// JSON pointers, in which `*` is every item or key. Several make one composite id, joined with `/`:
    /// it is given whole or not at all, and pointers that share a `*` pair up item by item.
    pub at: Vec<String>,
    /// A pointer to the argument that a relative path starts from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// Whether the value may be left out. Its default, if it has one, is then sent and checked.
    pub optional: bool,
}

mod as_in_a_schema {
    use noodle_schemas::{Mark, Object, keys};
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    pub fn serialize<S: Serializer>(mark: &Mark, serializer: S) -> Result<S::Ok, S::Error> {
        let mut schema = Object::new();
        mark.write_to(&mut schema);
        schema.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Mark, D::Error> {
        let schema = Object::deserialize(deserializer)?;
        let text = |key| schema.get(key).and_then(|own| own.as_str());
        // An operator's kind may be any text, unlike one in a schema.
        match (text("format"), text(keys::KIND)) {
            (Some("noodle-resource"), Some(kind)) => Ok(Mark::Resource { kind: kind.into() }),
            (Some("noodle-url"), Some(kind)) => Ok(Mark::Url { kind: kind.into() }),
            _ => Mark::of(&schema).map_err(Error::custom)?.ok_or_else(|| Error::custom("this is no mark")),
        }
    }
}

impl Overlay {
    /// A mark on parameters that must be given.
    pub fn new(mark: Mark, at: &[&str]) -> Self {
        Self {
            mark,
            at: at.iter().map(|pointer| (*pointer).to_owned()).collect(),
            base: None,
            optional: false,
        }
    }

    /// Whether the tool's schema has all the parameters that this names.
    ///
    /// A schema that cannot be read fits, so that its tool fails to load and does not pass for unmarked.
    pub fn fits(&self, tool: &Tool) -> bool {
        with_stack(crate::compile::STACK_LEVELS, || match Schema::new(&tool.input_schema) {
            Ok(schema) => {
                self.at.iter().chain(&self.base).all(|pointer| Place::find(&schema, pointer).is_ok())
            }
            Err(_) => true,
        })
    }
}

/// Where a pointer leads in one schema.
struct Place {
    steps: Vec<Step>,
    kinds: Kinds,
    /// The objects along the way that give its keys a default.
    defaults: Vec<(NodeId, String)>,
}

impl Place {
    fn find(schema: &Schema, pointer: &str) -> Result<Self, Fault> {
        let fault = |message: String| Fault::new(message).at(pointer);
        let Some(segments) =
            pointer.strip_prefix('/').filter(|segments| segments.split('/').count() <= MAX_ARGUMENT_DEPTH)
        else {
            return Err(fault(format!("{} is not a JSON pointer to an argument", quoted(pointer)))
                .help("write it like \"/owner\" or \"/files/*/path\""));
        };
        let (mut steps, mut defaults, mut shape) = (Vec::new(), Vec::new(), Shape::of(NodeId::ROOT));
        for key in segments.split('/').map(pointer::unescape) {
            let kinds = if steps.is_empty() { Kinds::MAP } else { shape.kinds(schema) };
            let (step, inner) = match key.parse() {
                _ if key == "*" && kinds.meets(Kinds::LIST) => (Step::Items(0), shape.item(schema, None)),
                _ if key == "*" => (Step::Entries, shape.any_member(schema)),
                _ if shape.declares(schema, &key) => {
                    defaults.extend(shape.defaults(schema, &key).into_iter().map(|id| (id, key.to_string())));
                    (Step::Key(key.to_string()), shape.member(schema, &key))
                }
                Ok(index) => (Step::Index(index), shape.item(schema, Some(index))),
                Err(_) => (Step::Entries, Shape::default()),
            };
            if inner.kinds(schema) == Kinds::NONE {
                return Err(fault(format!(
                    "the overlay names {}, and the tool has no such parameter",
                    quoted(&key)
                ))
                .help(suggest(&key, &shape.names(schema))));
            }
            steps.push(step);
            shape = inner;
        }
        Ok(Self { steps, kinds: shape.kinds(schema), defaults })
    }
}

/// An overlay on one tool.
#[derive(Debug)]
pub(crate) struct Placed {
    pub mark: Mark,
    pub parts: Vec<Vec<Step>>,
    pub base: Option<Vec<Step>>,
    /// The steps up to the last `*` of any part. Every other part's loops are among them.
    pub loops: Vec<Step>,
    pub defaults: Vec<(NodeId, String)>,
    optional: bool,
}

/// The steps up to the last loop.
fn loops(steps: &[Step]) -> &[Step] {
    steps.get(..steps.iter().rposition(Step::is_loop).map_or(0, |last| last + 1)).unwrap_or_default()
}

impl Placed {
    pub fn new(schema: &Schema, overlay: &Overlay) -> Result<Self, Fault> {
        let fault =
            |message: &str| Err(Fault::new(message).at(overlay.at.first().map_or("", String::as_str)));
        let takes = match (&overlay.mark, overlay.at.len(), &overlay.base) {
            (_, 0, _) => return fault("an overlay needs a pointer"),
            (Mark::Resource { .. }, ..=MAX_ID_PARTS, None) => Kinds::STRING | Kinds::INT,
            (Mark::Url { .. }, 1, None) | (Mark::File(Access::Read | Access::Write), 1, _) => Kinds::STRING,
            (Mark::Resource { .. } | Mark::Url { .. }, _, Some(_)) => return fault("only a path has a base"),
            (_, 2.., _) => {
                return fault(&format!("only a resource has several pointers, and at most {MAX_ID_PARTS}"));
            }
            _ => return fault("an overlay marks a resource, a URL, or a path to read or write"),
        };
        let mut defaults = Vec::new();
        let mut place = |pointer: &String, takes_default: bool| {
            let place = Place::find(schema, pointer)?;
            if !place.kinds.meets(takes) {
                let help = if place.kinds.meets(Kinds::LIST) {
                    "add `/*` to mark every item"
                } else {
                    "point at a string"
                };
                return Err(Fault::new(format!("the overlay needs {takes}, and this is {}", place.kinds))
                    .help(help)
                    .at(pointer));
            }
            defaults.extend(place.defaults.into_iter().filter(|_| takes_default));
            Ok(place.steps)
        };
        let parts = overlay
            .at
            .iter()
            .map(|pointer| place(pointer, overlay.optional))
            .collect::<Result<Vec<_>, _>>()?;
        let base = overlay.base.as_ref().map(|pointer| place(pointer, true)).transpose()?;
        let deepest = parts
            .iter()
            .map(|steps| loops(steps))
            .max_by_key(|steps| steps.len())
            .unwrap_or_default()
            .to_vec();
        if !parts.iter().chain(&base).all(|steps| deepest.starts_with(loops(steps))) {
            return fault(
                "the overlay's pointers go through different lists, so their values do not pair up",
            );
        }
        Ok(Self {
            mark: overlay.mark.clone(),
            parts,
            base,
            loops: deepest,
            defaults,
            optional: overlay.optional,
        })
    }

    pub fn site(&self, schema: &Schema) -> MarkSite {
        let is_there = |steps: &[Step]| always_present(schema, &Shape::of(NodeId::ROOT), steps);
        let required =
            (!self.optional && self.loops.is_empty()) || self.parts.iter().any(|steps| is_there(steps));
        let pointer = self.parts.last().map(|steps| pointer::pattern(steps)).unwrap_or_default();
        MarkSite { pointer, mark: self.mark.clone(), required }
    }

    pub fn draft(&self, schema: &Schema) -> Draft {
        let mut writer = Writer::new("");
        let mut operands = vec![None; self.parts.len()];
        // What must be there for the parts that have been reached, and what says that none of them is.
        let (mut given, mut left_out) = (Vec::new(), Vec::new());
        let mut shape = Shape::of(NodeId::ROOT);
        let mut done = 0;
        loop {
            let from = Reach { value: writer.value.clone(), shape, tests: Vec::new() };
            for (steps, operand) in
                self.parts.iter().zip(&mut operands).filter(|(steps, _)| loops(steps).len() == done)
            {
                let part = from.follow(schema, steps.iter().skip(done));
                left_out.push(part.left_out());
                given.extend(part.tests);
                *operand = Some(part.value);
            }
            let ahead = self.loops.get(done..).unwrap_or_default();
            let Some((length, step)) = ahead.iter().enumerate().find(|(_, step)| step.is_loop()) else {
                break;
            };
            let range = from.follow(schema, ahead.iter().take(length));
            let absent: Vec<_> = left_out.iter().cloned().chain([range.left_out()]).collect();
            writer.text += &self.guard(&absent, &range.tests);
            writer.value = range.value;
            writer.go(schema, step);
            shape = if *step == Step::Entries {
                range.shape.any_member(schema)
            } else {
                range.shape.item(schema, None)
            };
            done += length + 1;
        }
        writer.text += &self.guard(&left_out, &given);
        let cel = writer.finish(&question(&self.mark, &operands.into_iter().flatten().collect::<Vec<_>>()));
        let pointer = self.parts.iter().map(|steps| pointer::pattern(steps)).collect::<Vec<_>>().join(" ");
        Draft {
            cel,
            source: Source::Mark { pointer },
            message: None,
            subject: Subject::Mark { mark: self.mark.clone(), parts: self.parts.clone() },
        }
    }

    /// What comes before a condition: it passes if all may be and is left out, and fails if only some is.
    fn guard(&self, left_out: &[Option<String>], given: &[String]) -> String {
        let left_out = left_out.iter().cloned().collect::<Option<Vec<_>>>().filter(|_| self.optional);
        match left_out {
            Some(only) if only.len() == 1 => format!("{} || ", only.concat()),
            _ => {
                let passes = left_out.map(|all| format!("{} || ", all.join(" && ")));
                passes.into_iter().chain(given.iter().map(|test| format!("{test} && "))).collect()
            }
        }
    }
}

/// A value, and the tests that it takes to be sure that it is there.
#[derive(Clone)]
struct Reach {
    value: String,
    shape: Shape,
    tests: Vec<String>,
}

impl Reach {
    fn follow<'a>(&self, schema: &Schema, steps: impl Iterator<Item = &'a Step>) -> Self {
        steps.fold(self.clone(), |Self { value, shape, mut tests }, step| {
            let (inner, test) = match step {
                Step::Key(key) => (shape.member(schema, key), text::has(&value, key)),
                Step::Index(index) => {
                    (shape.item(schema, Some(*index)), format!("{value}[?{index}].hasValue()"))
                }
                _ => return Self { value, shape, tests },
            };
            if !always_present(schema, &shape, std::slice::from_ref(step))
                || inner.kinds(schema).meets(Kinds::NULL)
            {
                tests.push(test);
            }
            Self { value: text::step(&value, step), shape: inner, tests }
        })
    }

    /// The condition that it is not there. `None` if it always is.
    fn left_out(&self) -> Option<String> {
        match self.tests.as_slice() {
            [] => None,
            [only] => Some(format!("!{only}")),
            all => Some(format!("!({})", all.join(" && "))),
        }
    }
}
