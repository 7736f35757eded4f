//! What a provider is entitled to, beyond the handles of a call.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// One entitlement. In JSON it is the text that each variant starts with.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum Need {
    /// `network`: to open connections.
    Network,
    /// `program:NAME`: to run that program. `|` separates the names that it has on different systems.
    Program(String),
    /// `read:/PATH`: to read that file or folder of the system, if it exists. Its companion may too.
    Read(String),
    /// `fs`: the bot's files, through the context.
    Fs,
    /// `computer`: to run commands on the bot's computer, through the context.
    Computer,
    /// `machine`: each of its resources is a lasting machine, on which it runs commands.
    Machine,
    /// `companion:NAME`: each of its resources has a companion, which runs that program on a machine of its own.
    Companion(String),
    /// `companion-network`: the companion's machine has the network.
    CompanionNetwork,
}

/// Text that is not a [`Need`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} is not an entitlement: write `network`, `program:NAME`, `read:/PATH`, `fs`, `computer`, `machine`, \
     `companion:NAME` or `companion-network`"
)]
pub struct InvalidNeed(String);

impl Need {
    /// The names of the program that it asks for, if it does, the usual one first.
    pub fn program_names(&self) -> impl Iterator<Item = &str> {
        let names = match self {
            Self::Program(names) | Self::Companion(names) => Some(names.split('|')),
            _ => None,
        };
        names.into_iter().flatten()
    }
}

impl FromStr for Need {
    type Err = InvalidNeed;

    fn from_str(text: &str) -> Result<Self, InvalidNeed> {
        let are_names = |names: &str| names.split('|').all(crate::mark::is_kind);
        Ok(match (text, text.split_once(':')) {
            ("network", _) => Self::Network,
            ("fs", _) => Self::Fs,
            ("computer", _) => Self::Computer,
            ("machine", _) => Self::Machine,
            ("companion-network", _) => Self::CompanionNetwork,
            (_, Some(("program", names))) if are_names(names) => Self::Program(names.into()),
            (_, Some(("companion", names))) if are_names(names) => Self::Companion(names.into()),
            (_, Some(("read", path))) if path.starts_with('/') => Self::Read(path.into()),
            _ => return Err(InvalidNeed(text.to_owned())),
        })
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Network => f.write_str("network"),
            Self::Program(names) => write!(f, "program:{names}"),
            Self::Read(path) => write!(f, "read:{path}"),
            Self::Fs => f.write_str("fs"),
            Self::Computer => f.write_str("computer"),
            Self::Machine => f.write_str("machine"),
            Self::Companion(names) => write!(f, "companion:{names}"),
            Self::CompanionNetwork => f.write_str("companion-network"),
        }
    }
}

impl TryFrom<String> for Need {
    type Error = InvalidNeed;

    fn try_from(text: String) -> Result<Self, InvalidNeed> {
        text.parse()
    }
}

impl From<Need> for String {
    fn from(need: Need) -> String {
        need.to_string()
    }
}
