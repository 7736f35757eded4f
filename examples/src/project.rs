//! Closure tools that use the context. They run unchanged in a local sandbox, over SSH and in memory.

use std::time::Duration;

use noodle::{Annotations, Command, Context, EntryKind, Error, Manifest, Need, Result, Tool, Toolbox, json};

const SOURCE_ENDINGS: [&str; 7] = [".c", ".go", ".java", ".js", ".py", ".rs", ".ts"];
/// The file that marks each kind of project, and the command that tests it.
const TEST_COMMANDS: [(&str, [&str; 2]); 3] =
    [("Makefile", ["make", "test"]), ("Cargo.toml", ["cargo", "test"]), ("package.json", ["npm", "test"])];

/// A provider that lists a project's source files, and runs its tests.
pub fn project() -> Toolbox {
    let manifest = Manifest::new("project", "Looks at the project in your folder, and tests it.")
        .needing(Need::Fs, "To find the source files, and the kind of project.")
        .needing(Need::Computer, "To run the tests.");
    let nothing = json!({"type": "object", "properties": {}, "additionalProperties": false});
    let sources = Tool {
        annotations: Annotations { read_only_hint: Some(true), ..Annotations::default() },
        ..Tool::new("sources", "List the project's source files.", nothing.clone())
    };
    Toolbox::new(manifest)
        .tool(sources, |_, ctx: Context| async move {
            let mut files = ctx.fs.list(".").await?;
            files.retain(|file| {
                file.kind == EntryKind::File && SOURCE_ENDINGS.iter().any(|end| file.path.ends_with(end))
            });
            Result::<_>::Ok(Vec::from_iter(files.into_iter().map(|file| file.path)).join("\n"))
        })
        .tool(Tool::new("test", "Run the project's tests.", nothing), |_, ctx: Context| async move {
            for (marker, words) in TEST_COMMANDS {
                if ctx.fs.exists(marker).await? {
                    ctx.authorize().await?;
                    let ran = ctx.computer.run(Command::new(words).timeout(Duration::from_secs(100))).await?;
                    let printed = ran.stdout.text() + &ran.stderr.text();
                    return if ran.status == Some(0) {
                        Ok(printed)
                    } else {
                        Err(Error::new(printed + "The tests failed."))
                    };
                }
            }
            Err(Error::new(format!("{} has no Makefile, Cargo.toml or package.json.", ctx.cwd.display())))
        })
}
