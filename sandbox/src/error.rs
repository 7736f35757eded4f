//! Why a program cannot be confined.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

/// Why a program was not started, or was stopped. Each message ends with what to do, where that is known.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// This machine cannot confine a process.
    #[error("confinement is not possible here: {reason}. {fix}")]
    Unavailable {
        /// What is missing.
        reason: String,
        /// What to do about it.
        fix: &'static str,
    },
    /// The program is not on the sandbox's `PATH`.
    #[error("there is no program {0:?}: install it, or give its full path")]
    NoProgram(OsString),
    /// The sandbox as described cannot work.
    #[error("{0}")]
    Invalid(String),
    /// A package could not be fetched.
    #[error("could not fetch {package}: check its name and your registry settings\n{output}")]
    Fetch {
        /// The package, as it was written.
        package: String,
        /// The end of what the package manager printed.
        output: String,
    },
    /// The sandbox was ended, because a path could no longer be kept hidden or protected.
    #[error(
        "the sandbox was stopped, because {} was removed or replaced from outside and is no longer \
         guarded: check it, and start again",
        .0.display()
    )]
    Unguarded(PathBuf),
    /// The system refused a step.
    #[error("cannot {action}: {cause}")]
    System {
        /// The step.
        action: String,
        /// The system's answer.
        cause: io::Error,
    },
}

/// Names the step that a system error came from.
pub(crate) trait Doing<T>: Sized {
    fn doing(self, action: &str) -> Result<T, Error>;

    fn doing_to(self, verb: &str, path: &Path) -> Result<T, Error> {
        self.doing(&format!("{verb} {}", path.display()))
    }
}

impl<T, E: Into<io::Error>> Doing<T> for Result<T, E> {
    fn doing(self, action: &str) -> Result<T, Error> {
        self.map_err(|cause| Error::System { action: action.into(), cause: cause.into() })
    }
}
