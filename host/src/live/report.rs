//! What the operator hears of a server.

use std::collections::BTreeMap;

use noodle::Tool;
use noodle_broker::Status;

use crate::Problem;

/// What is known of a server, for the operator.
#[derive(Debug, Clone)]
pub struct ServerReport {
    /// The connection.
    pub name: String,
    /// Whether it has been reached.
    pub status: Status,
    /// Its tools, as it lists them.
    pub listed: Vec<Tool>,
    /// Its instructions, as it gives them.
    pub instructions: String,
    /// Why, for each tool that no bot gets.
    pub withheld: BTreeMap<String, String>,
    /// What in the configuration does not fit its tools.
    pub problems: Vec<Problem>,
    /// Whether changes to its tools go unreviewed, although the operator has not said that they may.
    pub lacks_pin: bool,
}

impl ServerReport {
    /// Whether its tools are known.
    pub fn is_up(&self) -> bool {
        self.status == Status::Listed
    }
}
