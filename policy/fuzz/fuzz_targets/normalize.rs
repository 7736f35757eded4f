//! The normalizer, on valid arguments with slips in them and on raw JSON.

#![no_main]

use noodle_policy_fuzz::laws;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    laws::normalizing_is_idempotent(bytes);
});
