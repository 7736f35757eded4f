//! Numbers that compare exactly, whatever type they came as.

use std::cmp::Ordering;

/// From here on a float no longer holds every integer.
const EXACT_FLOATS: f64 = (1u64 << 53) as f64;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    /// A JSON number by its value, so that `50` and `50.0` cannot be told apart.
    pub fn of(number: &serde_json::Number) -> Self {
        match (number.as_i128(), number.as_f64().unwrap_or(f64::NAN)) {
            (Some(int), _) => Self::Int(int),
            (None, float) if float.fract() == 0.0 && float.abs() < EXACT_FLOATS => Self::Int(float as i128),
            (None, float) => Self::Float(float),
        }
    }

    /// Whether parsing may have changed the digits of an integer to give this number.
    pub fn may_be_rounded(number: &serde_json::Number) -> bool {
        matches!(Self::of(number), Self::Float(float) if float.abs() >= EXACT_FLOATS)
    }

    pub fn to_float(self) -> f64 {
        match self {
            Self::Int(int) => int as f64,
            Self::Float(float) => float,
        }
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (*self, *other) {
            (Self::Int(left), Self::Int(right)) => Some(left.cmp(&right)),
            (Self::Float(left), Self::Float(right)) => left.partial_cmp(&right),
            // The cast saturates, and no integer here comes near the ends of `i128`.
            (Self::Int(int), Self::Float(float)) => {
                Some(int.cmp(&(float as i128)).then(float.trunc().partial_cmp(&float)?))
            }
            (Self::Float(_), Self::Int(_)) => other.partial_cmp(self).map(Ordering::reverse),
        }
    }
}
