//! Tests of the derives, the provider macro and the handles, without a broker.

#![cfg(test)]

mod agreement;
mod calls;
mod derive;
mod handles;
mod stand_in;

#[test]
fn each_misuse_is_a_compile_error_with_its_fix() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}
