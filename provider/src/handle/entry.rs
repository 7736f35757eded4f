//! Handles to a file, link or folder that is to leave its place.

use std::{io, sync::Arc};

use super::{EntryKind, WriteFile, handle};
use crate::hosting::{Departure, Opened};

/// Something to move: a field marked `file = "move"`. A link is moved itself, not what it leads to.
#[derive(Clone)]
pub struct Movable {
    name: String,
    departure: Arc<dyn Departure>,
}

/// Something to remove: a field marked `file = "delete"`. A link is removed itself, not what it leads to.
#[derive(Clone)]
pub struct Deletable {
    name: String,
    departure: Arc<dyn Departure>,
}

handle!(Movable, Move, |name| Opened::Entry(departure) => Self { name, departure });
handle!(Deletable, Delete, |name| Opened::Entry(departure) => Self { name, departure });

impl Movable {
    /// Its path from the workspace, for messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Moves it to the place of a new file, when the call succeeds.
    ///
    /// # Errors
    /// When that would take, or make, something hidden or protected.
    pub fn move_to(&self, destination: &WriteFile) -> io::Result<()> {
        self.departure.move_to(destination.name())
    }
}

impl Deletable {
    /// Its path from the workspace, for messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it is.
    pub fn kind(&self) -> EntryKind {
        self.departure.kind()
    }

    /// Removes a file, a link or an empty folder, when the call succeeds.
    ///
    /// # Errors
    /// When it is a folder with something in it.
    pub fn delete(&self) -> io::Result<()> {
        self.departure.delete(false)
    }

    /// Removes it and all that is below it, when the call succeeds.
    ///
    /// # Errors
    /// When something below it is hidden or protected.
    pub fn delete_all(&self) -> io::Result<()> {
        self.departure.delete(true)
    }
}
