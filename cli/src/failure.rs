//! Exit statuses, and errors as a person sees them.

use std::io;

use noodle_host::{Problem, Problems, store::StoreError};

/// Done, or allowed.
pub const DONE: u8 = 0;
/// Refused, the tool failed, or a difference was found.
pub const REFUSED: u8 = 1;
/// Wrong usage or configuration.
pub const WRONG: u8 = 2;
/// Waiting for approval.
pub const WAITING: u8 = 3;

/// A command's exit status, or why it could not do its job.
pub type Outcome = Result<u8, Failure>;

#[derive(Debug)]
pub struct Failure(Vec<Problem>);

impl Failure {
    pub fn report(self) -> u8 {
        self.0.iter().for_each(|problem| show("error", problem));
        WRONG
    }
}

/// Prints a problem on standard error, with the line that it is in.
pub fn show(level: &str, problem: &Problem) {
    let mut text = format!("{level}: {}", problem.message);
    text.extend(problem.location().map(|location| format!("\n  at {location}")));
    text.extend(problem.excerpt().into_iter().flatten().map(|line| format!("\n   | {line}")));
    text.extend(problem.help.iter().map(|help| format!("\n  help: {help}")));
    crate::output::note(text);
}

impl From<Problems> for Failure {
    fn from(problems: Problems) -> Self {
        Self(problems.0)
    }
}

impl From<Failure> for Problems {
    fn from(failure: Failure) -> Self {
        Self(failure.0)
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

macro_rules! from_plain_errors {
    ($($error:ty),*) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Problem::new(error.to_string()).into()
            }
        }
    )*};
}
from_plain_errors!(
    io::Error,
    StoreError,
    noodle_schemas::Refusal,
    noodle_schemas::InvalidId,
    noodle_sandbox::Error
);
