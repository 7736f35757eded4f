//! A connection's `oauth`, `resources` and `prompts`.

use super::Config;
use crate::Problem;

/// `[connections.NAME.oauth]`.
#[derive(Debug, Default, Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OAuthSettings {}

/// Which of a server's resources or prompts pass.
#[derive(Debug, Default, Clone, serde::Deserialize, schemars::JsonSchema)]
pub struct Passed(pub Vec<String>);

impl Config {
    pub(super) fn remote_problems(&self) -> Vec<Problem> {
        Vec::new()
    }
}
