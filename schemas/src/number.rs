//! The formats that Rust's schemas give to integers.

/// The least and greatest integer of a format such as `uint32`, as far as JSON numbers stay exact.
pub fn integer_range(format: &str) -> Option<(i64, u64)> {
    let (is_signed, width) = match format.strip_prefix("uint") {
        Some(width) => (false, width),
        None => (true, format.strip_prefix("int")?),
    };
    let unused_bits = match width {
        "8" => 56,
        "16" => 48,
        "32" => 32,
        "" | "64" | "128" => 0,
        _ => return None,
    };
    let most = u64::MAX >> unused_bits;
    Some(if is_signed { (i64::MIN >> unused_bits, most >> 1) } else { (0, most) })
}
