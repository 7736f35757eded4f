//! The test kit's settings, resources, computers and companions.

use std::sync::Arc;

use noodle::{
    Companion, Declared,
    hosting::{Backend, FsAction},
};
use serde_json::Value;

use super::{RUNTIME, TestBroker};
use crate::Lender;

impl TestBroker {
    /// Sets the provider's settings, as the host would give them: with absolute paths and secrets filled in.
    pub fn settings(&self, settings: Value) -> &Self {
        self.host.lending().set_settings(&self.provider, settings);
        self
    }

    /// Declares a resource, with a folder that lasts as long as the broker. It still has to be assigned.
    pub fn declare(&self, id: &str, settings: Value) -> &Self {
        let folder = self.state.path().join("resources").join(id);
        std::fs::create_dir_all(&folder).expect("the resource's folder");
        self.host.lending().declare(&self.provider, Declared { id: id.into(), settings, folder });
        self
    }

    /// Gives the bot a computer, such as a [`MemoryComputer`](crate::MemoryComputer). Without one, `fs` is the
    /// workspace and no command runs.
    pub fn computer(&self, computer: Arc<dyn Backend>) -> &Self {
        self.host.lending().set_computer(&self.bot, computer);
        self
    }

    /// Writes a file where a context's `fs` finds it, on whichever computer the bot has.
    pub fn put(&self, path: &str, content: impl Into<Vec<u8>>) -> &Self {
        let workspace =
            self.host.current(&self.bot).and_then(|own| own.workspace.clone()).expect("a workspace");
        let computer = self.host.lending().computer(&self.bot, &workspace, true).ok().flatten();
        let Some(files) = computer.as_ref().and_then(|own| own.files()) else {
            return self.write(path, content.into());
        };
        RUNTIME.block_on(files.apply(FsAction::Write, path, content.into())).expect("a written file");
        self
    }

    /// Gives a declared resource its machine.
    pub fn machine(&self, id: &str, machine: Arc<dyn Backend>) -> &Self {
        self.host.lending().set_machine(&self.provider, id, machine);
        self
    }

    /// Puts a stand-in in the place of each companion. A provider without resources also declares the id `""`.
    pub fn companion(&self, stand_in: Arc<dyn Companion>) -> &Self {
        self.host.lending().set_companion(&self.provider, stand_in);
        self
    }

    /// The same broker, workspace and resources, as another bot that has no assignments yet.
    pub fn other_bot(&self, name: &str) -> Self {
        let (bot, first) =
            (name.parse().expect("a valid name"), self.host.current(&self.bot).unwrap_or_default());
        self.host.set(&bot, crate::Profile { assignments: Default::default(), ..(*first).clone() });
        Self { bot, ..self.clone() }
    }
}
