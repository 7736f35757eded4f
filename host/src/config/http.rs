//! `[http]`.

use super::Config;
use crate::Problem;

/// `[http]`.
#[derive(Debug, Default, Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HttpSettings {}

impl Config {
    pub(super) fn http_problems(&self) -> Vec<Problem> {
        let HttpSettings {} = &self.file.http;
        Vec::new()
    }
}
