//! The laws, on seeded random input.

use std::cell::Cell;

use cel_interpreter::{Context, Env, extensions};
use proptest::{
    collection::vec,
    prelude::any,
    test_runner::{Config, RngSeed, TestRunner},
};

use crate::laws;

/// Runs a law, and requires that this share of the cases came to its interesting part.
///
/// `PROPTEST_CASES` in the environment asks for more cases.
fn holds(least_percent: u32, law: impl Fn(&[u8]) -> bool) {
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { Config::default().cases } else { 300 };
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let reached = Cell::new(0);
    let run = TestRunner::new(config).run(&vec(any::<u8>(), 400), |bytes| {
        reached.set(reached.get() + u32::from(law(&bytes)));
        Ok(())
    });
    run.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(
        reached.get() * 100 >= cases * least_percent,
        "only {} of {cases} cases were of interest",
        reached.get()
    );
}

#[test]
fn marks_agree_with_the_model_and_fewer_assignments_never_allow_more() {
    holds(50, laws::marks_agree_with_the_model);
}

#[test]
fn wildcards_agree_with_the_model() {
    holds(15, laws::wildcards_agree_with_the_model);
}

#[test]
fn normalizing_twice_changes_nothing() {
    holds(15, laws::normalizing_is_idempotent);
}

#[test]
fn any_schema_checks_what_it_names() {
    holds(4, laws::any_schema_checks_what_it_names);
}

#[test]
fn a_rule_that_loads_has_no_type_error() {
    holds(20, laws::a_rule_that_loads_has_no_type_error);
}

#[test]
fn rules_mean_what_their_text_says() {
    let mut env = Env::stdlib();
    env.add_extension(extensions::strings).unwrap();
    let stock = Context::with_env(env.into());
    holds(50, |bytes| laws::rules_mean_what_their_text_says(bytes, &stock));
}
