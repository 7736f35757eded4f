//! A provider that uses every kind of handle and every call back, and can misbehave.

use std::{
    io::{Read, Write},
    sync::Mutex,
};

use noodle::{Args, Context, Deletable, EditFile, Folder, Movable, Progress, ReadFile, Result, WriteFile};
use serde::Deserialize;

#[derive(Default)]
pub struct Workshop {
    kept: Mutex<Option<(WriteFile, Folder, Context)>>,
    released: Mutex<Vec<String>>,
}

#[derive(Args, Deserialize)]
struct Join {
    inputs: Vec<Input>,
    #[noodle(file = "write")]
    output: WriteFile,
}

#[derive(Args, Deserialize)]
struct Input {
    #[noodle(file = "read")]
    file: ReadFile,
}

#[derive(Args, Deserialize)]
struct Tidy {
    #[noodle(file = "edit")]
    edit: EditFile,
    #[noodle(file = "move")]
    from: Movable,
    #[noodle(file = "write")]
    to: WriteFile,
    #[noodle(file = "delete")]
    delete: Deletable,
}

#[derive(Args, Deserialize)]
struct Look {
    #[noodle(file = "folder")]
    folder: Folder,
    file: String,
}

#[derive(Args, Deserialize)]
struct Keep {
    #[noodle(file = "folder")]
    folder: Folder,
    #[noodle(file = "write")]
    output: WriteFile,
    then: String,
}

#[derive(Args, Deserialize)]
struct InRoom {
    #[noodle(resource = "room")]
    room: String,
}

/// Tries things.
#[noodle::provider(needs("fs" = "To show that it ends with the call."))]
impl Workshop {
    #[tool]
    fn join(&self, Join { inputs, mut output }: Join) -> Result<()> {
        Ok(inputs
            .into_iter()
            .try_for_each(|mut input| std::io::copy(&mut input.file, &mut output).map(drop))?)
    }

    #[tool]
    fn tidy(&self, tidy: Tidy) -> Result<()> {
        tidy.edit.save(tidy.edit.original().text()?.repeat(100_000))?;
        Ok(tidy.from.move_to(&tidy.to).and(tidy.delete.delete_all())?)
    }

    #[tool]
    fn look(&self, Look { folder, file }: Look) -> Result<String> {
        let name = |entry: noodle::Entry| {
            format!("{}{} ", entry.name, if folder.is_ignored(&entry) { "?" } else { "" })
        };
        let mut seen: String = folder.entries()?.into_iter().map(name).collect();
        folder.file(&file)?.read_to_string(&mut seen)?;
        Ok(seen)
    }

    /// Writes, keeps what it was given, and then does as it is told.
    #[tool]
    async fn keep(&self, Keep { folder, output, then }: Keep, context: Context) -> Result<String> {
        output.save("first")?;
        *self.kept.lock().unwrap() = Some((output, folder, context.clone()));
        context.progress(Progress::new(1, 2));
        match then.as_str() {
            "panic" => panic!("as it was told"),
            "exit" => std::process::exit(1),
            "wait" => std::future::pending().await,
            "block" => {
                context.blocking(|| std::iter::repeat_with(std::thread::park).count().to_string()).await
            }
            "spin" => {
                tokio::task::yield_now().await;
                loop {
                    std::thread::park();
                }
            }
            _ => Ok(std::process::id().to_string()),
        }
    }

    /// Says which of the kept things still work.
    #[tool]
    async fn reuse(&self) -> String {
        let (mut output, folder, context) = self.kept.lock().unwrap().take().unwrap();
        let fs = context.fs.write("late", "x").await.is_ok();
        format!(
            "{:?}",
            [
                output.write_all(b" second").is_ok(),
                context.authorize().await.is_ok(),
                fs,
                folder.entries().is_ok()
            ]
        )
    }

    #[tool]
    async fn enter(&self, InRoom { room }: InRoom, context: Context) -> Result<String> {
        context.authorize().await?;
        Ok(format!("{} is in {room}, and has left {:?}", context.bot(), self.released.lock().unwrap()))
    }

    #[released]
    async fn left(&self, _: &noodle::BotId, _: &str, room: &str) {
        self.released.lock().unwrap().push(room.into());
    }
}
