//! The schema compiler, on mixtures of keywords, on raw JSON, and against the reference model.

#![no_main]

use noodle_policy_fuzz::laws;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    laws::any_schema_checks_what_it_names(bytes);
    laws::marks_agree_with_the_model(bytes);
});
