//! What a type holds, as a constant, so that the macros can refuse at compile time what they cannot see in the
//! syntax: an `Option` behind an alias, or a mark in another struct.
//!
//! A recursive type's constant would depend on itself. So each is computed to a [`Depth`], and a derived type
//! asks its fields for one level less.

#![allow(missing_docs, reason = "only generated code uses these")]

use std::marker::PhantomData;

use crate::{Access, Args};

/// `Iterator::any`, which constants cannot call.
macro_rules! any {
    ($item:ident in $slice:expr => $test:expr) => {{
        let mut rest = $slice;
        loop {
            match rest {
                [] => break false,
                [$item, ..] if $test => break true,
                [_, tail @ ..] => rest = tail,
            }
        }
    }};
}

#[derive(Clone, Copy)]
pub struct Contents {
    flags: u32,
    /// The properties that the type itself reads from its object.
    names: &'static [&'static str],
    /// Other types that read from the same object: flattened fields and variants.
    merged: &'static [Contents],
}

impl Contents {
    // What is anywhere inside.
    pub const MARK: u32 = 1;
    pub const CHECK: u32 = 1 << 1;
    pub const CONVERSATION: u32 = 1 << 2;
    pub const LINK: u32 = 1 << 3;
    const INHERITED: u32 = Self::MARK | Self::CHECK | Self::CONVERSATION | Self::LINK;

    // What the value is, seen through lists, maps and options.
    pub const OPTIONAL: u32 = 1 << 4;
    /// A marked value, as opposed to a group that has one.
    pub const PARAMETER: u32 = 1 << 5;
    pub const TEXT: u32 = 1 << 6;
    pub const OTHER: u32 = 1 << 7;
    pub const RESOURCE: u32 = 1 << 8;
    pub const HANDLES: u32 = Self::RESOURCE | (((1 << Access::ALL.len()) - 1) << 16);
    const LEAVES: u32 = Self::TEXT | Self::OTHER | Self::HANDLES;

    // What the outermost type is.
    pub const NOT_OBJECT: u32 = 1 << 9;
    pub const EMPTY_BY_DEFAULT: u32 = 1 << 10;
    /// The caller picks the keys, so beside other fields it is unclear which are this type's.
    pub const OPEN_KEYS: u32 = 1 << 11;

    pub const OBJECT: Self = Self::leaf(Self::OTHER);
    pub const SCALAR: Self = Self::leaf(Self::OTHER | Self::NOT_OBJECT);

    pub const fn handle(access: Access) -> u32 {
        1 << (16 + access as u32)
    }

    pub const fn leaf(flags: u32) -> Self {
        Self { flags, names: &[], merged: &[] }
    }

    pub const fn object(names: &'static [&'static str], merged: &'static [Self], nested: &[Self]) -> Self {
        let inside =
            (union(merged) & (Self::INHERITED | Self::OPEN_KEYS)) | (union(nested) & Self::INHERITED);
        Self { flags: Self::OTHER | inside, names, merged }
    }

    pub const fn either(variants: &'static [Self]) -> Self {
        Self { flags: Self::OTHER | union(variants), names: &[], merged: variants }
    }

    pub const fn with(self, flags: u32) -> Self {
        Self { flags: self.flags | flags, ..self }
    }

    pub const fn without(self, flags: u32) -> Self {
        Self { flags: self.flags & !flags, ..self }
    }

    pub const fn marked(self, flags: u32) -> Self {
        self.with(Self::MARK | Self::PARAMETER | flags)
    }

    /// Inside a newtype, which a mark cannot be put through, and whose default is its author's.
    pub const fn wrapped(self) -> Self {
        self.without(Self::LEAVES | Self::EMPTY_BY_DEFAULT).with(Self::OTHER)
    }

    pub const fn has(&self, flags: u32) -> bool {
        self.flags & flags != 0
    }

    pub const fn is_only(&self, leaves: u32) -> bool {
        !self.has(Self::LEAVES & !leaves)
    }

    pub const fn is_guarded(&self) -> bool {
        self.has(Self::MARK | Self::CHECK | Self::HANDLES)
    }

    pub const fn is_object(&self) -> bool {
        !self.has(Self::NOT_OBJECT)
    }

    pub const fn has_stray_link(&self) -> bool {
        self.has(Self::LINK) && !self.has(Self::CONVERSATION)
    }

    pub const fn shares_a_name_with(&self, other: &Self) -> bool {
        any!(name in self.names => other.reads(name))
            || any!(part in self.merged => part.shares_a_name_with(other))
    }

    const fn reads(&self, name: &str) -> bool {
        any!(own in self.names => same(own.as_bytes(), name.as_bytes()))
            || any!(part in self.merged => part.reads(name))
    }
}

pub(super) const fn union(mut parts: &[Contents]) -> u32 {
    let mut flags = 0;
    while let [part, rest @ ..] = parts {
        flags |= part.flags;
        parts = rest;
    }
    flags
}

const fn same(mut left: &[u8], mut right: &[u8]) -> bool {
    while let ([a, left_rest @ ..], [b, right_rest @ ..]) = (left, right) {
        if *a != *b {
            return false;
        }
        (left, right) = (left_rest, right_rest);
    }
    left.is_empty() && right.is_empty()
}

pub trait Summary {
    const CONTENTS: Contents;
}

/// How many more derived types to look into.
pub trait Depth {
    type Of<T: Args + ?Sized>: Summary;
}

pub struct Bottom;
pub struct Above<D>(PhantomData<D>);
type FourAbove<D> = Above<Above<Above<Above<D>>>>;

impl Summary for Bottom {
    const CONTENTS: Contents = Contents::OBJECT;
}

impl Depth for Bottom {
    type Of<T: Args + ?Sized> = Self;
}

impl<D: Depth> Depth for Above<D> {
    type Of<T: Args + ?Sized> = T::Summary<D>;
}

pub const fn contents_to<T: Args + ?Sized, D: Depth>() -> Contents {
    <D::Of<T> as Summary>::CONTENTS
}

/// Sixteen levels: more would pass the compiler's own recursion limit on a recursive type.
pub const fn contents<T: Args + ?Sized>() -> Contents {
    contents_to::<T, FourAbove<FourAbove<FourAbove<FourAbove<Bottom>>>>>()
}

/// Asks about a type that may have no schema: the inherent constant wins wherever its bound holds.
pub struct Probe<T: ?Sized>(PhantomData<T>);

impl<T: Args + ?Sized> Probe<T> {
    pub const IS_GUARDED: bool = contents::<T>().is_guarded();
}

pub trait NoSchema {
    const IS_GUARDED: bool = false;
}

impl<T: ?Sized> NoSchema for Probe<T> {}
