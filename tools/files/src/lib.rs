//! The `files` provider: reads, searches and changes the files of a bot's workspace.
//!
//! It holds no permission check. Its marks ask for handles, and the broker decides what those can reach.

mod change;
mod edit;
mod find;
mod grep;
mod page;
mod read;
mod walk;

use noodle::{Context, Result, ToolResult};

/// The provider.
#[derive(Debug, Default, Clone, Copy)]
pub struct Files;

/// It runs in the host, which walks the workspace for it.
pub fn bundled() -> noodle::Bundled {
    noodle::Bundled::built_in(Files)
}

/// Read, search and change the files in your workspace.
///
/// Paths start at the top of the workspace, and `.` is the workspace itself. Find things with `glob` and `grep`,
/// then `read` them. Prefer `edit` to `replace` for a small change. Long output ends with a line in square
/// brackets that says how to get the rest.
#[noodle::provider(id = "files", title = "Files")]
impl Files {
    /// Make a new file, and any folders above it. It never overwrites: use `replace` or `edit` for that.
    #[tool(destructive = false, open_world = false)]
    fn write(&self, args: change::Write) -> Result<String> {
        args.run()
    }

    /// Read a text file, or some of its lines. A PNG, JPEG, GIF or WebP picture comes as an image.
    #[tool(read_only, open_world = false)]
    async fn read(&self, args: read::Read, context: Context) -> Result<ToolResult> {
        if args.is_small() {
            args.run(&context)
        } else {
            context.clone().blocking(move || args.run(&context)).await?
        }
    }

    /// Change one piece of text in a file. The file keeps its mode and its line ends.
    #[tool(destructive, open_world = false)]
    fn edit(&self, args: edit::Edit) -> Result<String> {
        args.run()
    }

    /// Replace the whole content of a file that exists. The file keeps its mode.
    #[tool(destructive, idempotent, open_world = false)]
    fn replace(&self, args: change::Replace) -> Result<String> {
        args.run()
    }

    /// List a folder. The name of a folder ends in `/`, and that of a symbolic link in `@`.
    #[tool(read_only, open_world = false)]
    fn list(&self, args: find::List) -> Result<String> {
        args.run()
    }

    /// Find files by name below a folder. Skips what .gitignore and .ignore name, and follows no link.
    #[tool(read_only, open_world = false)]
    fn glob(&self, args: find::Glob, context: Context) -> Result<String> {
        args.run(&context)
    }

    /// Search the text of a file, or of all files below a folder, and print `path:line:text` for each match.
    /// Skips binary files and what .gitignore and .ignore name, and follows no link.
    #[tool(read_only, open_world = false)]
    fn grep(&self, args: grep::Grep, context: Context) -> Result<String> {
        args.run(&context)
    }

    /// Move or rename a file, link or folder. It never overwrites.
    #[tool(name = "move", destructive = false, open_world = false)]
    fn move_entry(&self, args: change::Move) -> Result<String> {
        args.run()
    }

    /// Delete a file, link or folder, for good.
    #[tool(destructive, open_world = false)]
    fn delete(&self, args: change::Delete) -> Result<String> {
        args.run()
    }
}
