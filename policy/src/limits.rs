//! The bounds on arguments, schemas and expressions, and the stack that working within them needs.

use serde_json::Value;

/// The most that a call's arguments may weigh, counted as compact JSON without escapes.
pub const MAX_ARGUMENT_BYTES: usize = 16 << 20;
/// The most levels of objects and arrays in a call's arguments.
pub const MAX_ARGUMENT_DEPTH: usize = 64;
/// The most that a tool's schema may weigh, counted like arguments.
pub const MAX_SCHEMA_BYTES: usize = 1 << 20;
/// The most levels of objects and arrays in a schema document.
pub const MAX_SCHEMA_DEPTH: usize = 128;
/// The longest chain of subschemas that lead to one another, through `$ref` or otherwise.
pub const MAX_SCHEMA_CHAIN: usize = 1024;
/// The most subschemas that `$ref`, `allOf`, `anyOf` and the like may put on one value.
pub const MAX_EXPANSION: usize = 2048;
/// The most levels of `$ref`, `allOf`, `anyOf` and the like on one value.
pub const MAX_EXPANSION_DEPTH: usize = 32;
/// The most checks that one schema's marks and authors' checks may expand to.
pub const MAX_SCHEMA_CHECKS: usize = 1024;
/// The longest rule or author's check.
pub const MAX_EXPRESSION_BYTES: usize = 16 << 10;
/// The deepest syntax tree of a rule or author's check.
pub const MAX_EXPRESSION_DEPTH: usize = 32;
/// The steps that one decision may take: one for each operation, and one for each 64 bytes of text read.
pub const EVALUATION_BUDGET: u64 = 5_000_000;

/// Which bound a JSON value passes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Excess {
    Bytes,
    Depth,
}

/// What one pass over a JSON value found.
#[derive(Debug, Default)]
pub(crate) struct Measure {
    pub bytes: usize,
    pub depth: usize,
    /// Whether some number is written as a float and has no fraction.
    pub whole_floats: bool,
}

impl Measure {
    pub fn of(value: &Value, max_bytes: usize, max_depth: usize) -> Result<Self, Excess> {
        let mut measure = Self::default();
        measure.add(value, 0, max_bytes, max_depth).map(|()| measure)
    }

    fn add(&mut self, value: &Value, depth: usize, max_bytes: usize, max_depth: usize) -> Result<(), Excess> {
        match value {
            Value::Null | Value::Bool(true) => self.bytes += 4,
            Value::Bool(false) => self.bytes += 5,
            Value::Number(number) => {
                let float = number.as_f64().unwrap_or_default();
                self.whole_floats |= number.is_f64() && float.fract() == 0.0;
                self.bytes += (float.abs() as u64).checked_ilog10().unwrap_or(0) as usize + 1;
            }
            Value::String(text) => self.bytes += text.len() + 2,
            _ if depth == max_depth => return Err(Excess::Depth),
            Value::Array(items) => {
                self.depth = self.depth.max(depth + 1);
                self.bytes += items.len().max(1) + 1;
                items.iter().try_for_each(|item| self.add(item, depth + 1, max_bytes, max_depth))?;
            }
            Value::Object(members) => {
                self.depth = self.depth.max(depth + 1);
                self.bytes += members.len().max(1) + 1;
                for (key, member) in members {
                    self.bytes += key.len() + 3;
                    self.add(member, depth + 1, max_bytes, max_depth)?;
                }
            }
        }
        if self.bytes > max_bytes { Err(Excess::Bytes) } else { Ok(()) }
    }
}

/// Drops a value of any depth. Its own destructor recurses.
pub(crate) fn dismantle(value: Value) {
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(members) => pending.extend(members.into_values()),
            _ => {}
        }
    }
}

/// Runs work that recurses `levels` deep in a library, on a stack of its own if this one is too short.
///
/// Unoptimized, one level of the CEL interpreter takes tens of KiB.
#[inline]
pub(crate) fn with_stack<T>(levels: usize, work: impl FnOnce() -> T) -> T {
    const LEVEL: usize = if cfg!(debug_assertions) { 96 << 10 } else { 16 << 10 };
    const ALWAYS_THERE: usize = 256 << 10;
    let bytes = levels * LEVEL;
    if bytes <= ALWAYS_THERE { work() } else { stacker::maybe_grow(bytes, bytes + ALWAYS_THERE, work) }
}
