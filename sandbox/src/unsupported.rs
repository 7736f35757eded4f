//! Every system but Linux, where nothing can be confined and so nothing is started.

use std::{
    convert::Infallible,
    ffi::{OsStr, OsString},
    path::Path,
};

use crate::{Confined, Error, Sandbox};

/// Keeps a sandbox whole. There is none on this system.
#[derive(Debug)]
pub struct Guard(Infallible);

impl Guard {
    /// The path whose loss made the guard end the sandbox, if it did.
    pub fn unguarded(&self) -> Option<&Path> {
        match self.0 {}
    }
}

pub(crate) fn confine(_: &Sandbox, _: &OsStr, _: &[OsString]) -> Result<Confined, Error> {
    Err(Error::Unavailable {
        reason: format!("it needs Linux, and this is {}", std::env::consts::OS),
        fix: "Use a Linux machine or virtual machine",
    })
}

pub(crate) fn run(confined: Confined) -> Result<u8, Error> {
    match confined.guard.0 {}
}
