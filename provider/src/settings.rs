//! What an operator tells a provider: `[providers.ID]` and `[resources.KIND.ID]`.

use std::{
    borrow::Cow,
    fmt, io,
    path::{Path, PathBuf},
};

use schemars::{JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, json_schema};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::Args;

/// A resource as the operator declared it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Declared {
    /// Its id.
    pub id: String,
    /// Its settings, with paths made absolute and secrets filled in.
    pub settings: Value,
    /// A lasting, private folder of its own. An extension cannot open it.
    pub folder: PathBuf,
}

/// A setting that names a file or folder. The host makes it absolute, and refuses one that a bot could change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SettingPath(pub PathBuf);

/// A setting that is a secret. The operator writes `${NAME}`, and the host fills it in.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

/// Where commands run. By default that is here, in a sandbox without the network.
#[derive(Debug, Clone, Default, PartialEq, Eq, Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ComputerSettings {
    /// Whether the local sandbox has this machine's network.
    pub network: bool,
    /// More paths that the local sandbox can read, such as a toolchain.
    pub read: Vec<SettingPath>,
    /// A remote machine in place of the sandbox, as OpenSSH names it: `user@host`, or `ssh://user@host:port`.
    pub ssh: Option<String>,
    /// The folder to work in there, from the home folder. It is made if need be.
    pub folder: Option<String>,
    /// The private key to sign in with. By default OpenSSH chooses.
    pub identity: Option<SettingPath>,
    /// A file that has the machine's key. By default OpenSSH uses its own.
    pub known_hosts: Option<SettingPath>,
}

/// The schema of a settings type, with nothing behind a `$ref`.
pub fn settings_schema<T: Args>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        (settings.inline_subschemas, settings.meta_schema) = (true, None);
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}

impl Declared {
    /// Its settings, as a type.
    ///
    /// # Errors
    /// When the type does not accept what the schema did.
    pub fn parse<T: DeserializeOwned>(&self) -> io::Result<T> {
        Ok(T::deserialize(&self.settings)?)
    }

    /// The disk of its machine, if it has one.
    pub fn disk(&self) -> PathBuf {
        self.folder.join("disk")
    }
}

/// Without its settings, which hold secrets.
impl fmt::Debug for Declared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Declared").field("id", &self.id).field("folder", &self.folder).finish_non_exhaustive()
    }
}

impl AsRef<Path> for SettingPath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

impl Secret {
    /// The value. Keep it out of results and errors.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

macro_rules! formats {
    ($($ty:ty => $format:literal),+) => {$(
        impl $ty {
            /// The `format` that it has in a schema.
            pub const FORMAT: &str = $format;
        }

        impl JsonSchema for $ty {
            fn schema_name() -> Cow<'static, str> {
                stringify!($ty).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": "string", "format": $format})
            }
        }
    )+};
}
formats!(SettingPath => "path", Secret => "secret");

#[cfg(test)]
mod tests {
    #[test]
    fn a_resource_is_printed_without_its_secrets() {
        let settings = serde_json::json!({"password": "hunter2"});
        let printed = format!("{:?}", super::Declared { id: "work".into(), settings, folder: "/a".into() });
        assert!(printed.contains("work") && !printed.contains("hunter2"), "{printed}");
    }
}
