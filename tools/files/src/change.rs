//! The tools that make, replace, move and delete whole files.

use noodle::{Deletable, EditFile, Movable, Result, WriteFile};

#[derive(noodle::Args, serde::Deserialize)]
pub struct Write {
    /// The new file.
    #[noodle(file = "write")]
    #[schemars(example = &"notes.txt")]
    path: WriteFile,
    /// All of its text.
    #[schemars(example = &"first draft")]
    content: String,
}

#[derive(noodle::Args, serde::Deserialize)]
pub struct Replace {
    /// The file.
    #[noodle(file = "edit")]
    path: EditFile,
    /// All of its new text, which is written exactly as given.
    #[schemars(example = &"final draft")]
    content: String,
}

#[derive(noodle::Args, serde::Deserialize)]
pub struct Move {
    /// What to move.
    #[noodle(file = "move")]
    path: Movable,
    /// Its whole new path, not the folder to put it in. Missing folders are made.
    #[noodle(file = "write")]
    #[schemars(example = &"old/notes.txt")]
    to: WriteFile,
}

#[derive(noodle::Args, serde::Deserialize)]
pub struct Delete {
    /// What to delete. A link is deleted itself, not what it leads to.
    #[noodle(file = "delete")]
    #[schemars(example = &"old/notes.txt")]
    path: Deletable,
    /// Delete a folder with all that is in it.
    #[serde(default)]
    recursive: bool,
}

impl Write {
    pub fn run(self) -> Result<String> {
        self.path.save(&self.content)?;
        Ok(format!("Wrote {} bytes to {}.", self.content.len(), self.path.name()))
    }
}

impl Replace {
    pub fn run(self) -> Result<String> {
        self.path.save(&self.content)?;
        Ok(format!("Replaced {} with {} bytes.", self.path.name(), self.content.len()))
    }
}

impl Move {
    pub fn run(self) -> Result<String> {
        self.path.move_to(&self.to)?;
        Ok(format!("Moved {} to {}.", self.path.name(), self.to.name()))
    }
}

impl Delete {
    pub fn run(self) -> Result<String> {
        if self.recursive { self.path.delete_all() } else { self.path.delete() }?;
        Ok(format!("Deleted {}.", self.path.name()))
    }
}
