//! The parser, the type checker and the evaluator, on generated conditions and on raw text.

#![no_main]

use noodle_policy_fuzz::laws;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    laws::a_rule_that_loads_has_no_type_error(bytes);
});
