//! The functions that an expression may call: how each is written, and what it takes and gives.

use crate::kinds::Kinds;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    Function,
    Method,
    Either,
}

#[derive(Debug)]
pub(super) struct Signature {
    pub name: &'static str,
    pub style: Style,
    /// A method's target comes first.
    pub takes: &'static [Kinds],
    /// How many of the last may be left out.
    pub optional: usize,
    pub gives: Kinds,
}

const S: Kinds = Kinds::STRING;
const INT: Kinds = Kinds::INT;
const BOOL: Kinds = Kinds::BOOL;
const LIST: Kinds = Kinds::LIST;
const OPTIONAL: Kinds = Kinds::OPTIONAL;
const ID: Kinds = S.or(INT);
const NUMERAL: Kinds = S.or(Kinds::NUMBER);

/// The most parts of a composite id.
pub(crate) const MAX_ID_PARTS: usize = 8;

const fn entry(
    name: &'static str,
    style: Style,
    takes: &'static [Kinds],
    optional: usize,
    gives: Kinds,
) -> Signature {
    Signature { name, style, takes, optional, gives }
}

#[rustfmt::skip]
pub(super) const SIGNATURES: &[Signature] = {
    use Style::{Either, Function, Method};
    &[
        entry("assigned", Function, &[S, ID, ID, ID, ID, ID, ID, ID, ID], MAX_ID_PARTS - 1, BOOL),
        entry("in_workspace", Function, &[S], 0, BOOL),
        entry("member", Function, &[S], 0, BOOL),
        entry("posted", Function, &[S, S], 0, BOOL),
        entry("glob", Either, &[S, S], 0, BOOL),
        entry("host", Function, &[S], 0, S),
        entry("url", Function, &[S], 0, Kinds::MAP),
        entry("skip", Function, &[LIST, INT], 0, LIST),

        entry("size", Either, &[S.or(LIST).or(Kinds::MAP)], 0, INT),
        entry("matches", Either, &[S, S], 0, BOOL),
        entry("contains", Method, &[S, S], 0, BOOL),
        entry("startsWith", Method, &[S, S], 0, BOOL),
        entry("endsWith", Method, &[S, S], 0, BOOL),
        entry("bool", Function, &[S.or(BOOL)], 0, BOOL),
        entry("double", Function, &[NUMERAL], 0, Kinds::DOUBLE),
        entry("int", Function, &[NUMERAL], 0, INT),
        entry("uint", Function, &[NUMERAL], 0, INT),
        entry("string", Function, &[NUMERAL.or(BOOL)], 0, S),

        entry("charAt", Method, &[S, INT], 0, S),
        entry("format", Method, &[S, LIST], 0, S),
        entry("indexOf", Method, &[S, S, INT], 1, INT),
        entry("join", Method, &[LIST, S], 1, S),
        entry("lastIndexOf", Method, &[S, S, INT], 1, INT),
        entry("lowerAscii", Method, &[S], 0, S),
        entry("replace", Method, &[S, S, S, INT], 1, S),
        entry("reverse", Method, &[S], 0, S),
        entry("split", Method, &[S, S, INT], 1, LIST),
        entry("strings.quote", Function, &[S], 0, S),
        entry("substring", Method, &[S, INT, INT], 1, S),
        entry("trim", Method, &[S], 0, S),
        entry("upperAscii", Method, &[S], 0, S),

        entry("hasValue", Method, &[OPTIONAL], 0, BOOL),
        entry("optional.none", Function, &[], 0, OPTIONAL),
        entry("optional.of", Function, &[Kinds::JSON], 0, OPTIONAL),
        entry("optional.ofNonZeroValue", Function, &[Kinds::JSON], 0, OPTIONAL),
        entry("or", Method, &[OPTIONAL, OPTIONAL], 0, OPTIONAL),
        entry("orValue", Method, &[OPTIONAL, Kinds::JSON], 0, Kinds::JSON),
        entry("value", Method, &[OPTIONAL], 0, Kinds::JSON),
    ]
};

pub(super) fn find(name: &str) -> Option<&'static Signature> {
    SIGNATURES.iter().find(|signature| signature.name == name)
}
