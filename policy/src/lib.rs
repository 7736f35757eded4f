//! Compiles marked JSON Schemas and rules to CEL, and decides calls.
