//! Tests of the vocabulary, the view and the meta-schema.

#![cfg(test)]

mod meta_schema;
mod strip;
mod view;
mod vocabulary;
