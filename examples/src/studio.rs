//! A provider that uses every mark. None of its tools checks a permission.

use std::io::{BufRead, BufReader};

use noodle::{
    Args, Context, Deletable, EditFile, EntryKind, Folder, Movable, Output, Post, Progress, ReadFile,
    Resource, Result, Searchable, WriteFile,
};
use serde::{Deserialize, Serialize};

/// Each easel's id and width in characters.
const EASELS: [(&str, usize); 3] = [("small", 20), ("medium", 40), ("large", 72)];

/// The provider.
#[derive(Default)]
pub struct Studio;

#[derive(Output, Serialize)]
struct Easels {
    /// The easels that you may use.
    easels: Vec<Easel>,
}

#[derive(Output, Serialize)]
struct Easel {
    id: &'static str,
    /// How many characters fit on a line.
    width: usize,
}

#[derive(Args, Deserialize)]
struct Paint {
    /// The easel to use.
    #[noodle(resource = "easel")]
    easel: Resource,
    /// What the poster says.
    #[schemars(length(min = 1, max = 72))]
    text: String,
    /// Where the poster goes.
    #[noodle(file = "write")]
    output: WriteFile,
    /// How many lines thick the border is. The default is 1.
    #[noodle(check = "self >= 1 && self <= 4", message = "border is 1 to 4")]
    border: Option<u8>,
}

#[derive(Args, Deserialize)]
struct Credit {
    /// The poster to add a line to.
    #[noodle(file = "edit")]
    poster: EditFile,
    /// The page that inspired it.
    #[noodle(url = "site")]
    source: String,
}

#[derive(Args, Deserialize)]
struct Browse {
    /// The folder to look in.
    #[noodle(file = "folder")]
    folder: Folder,
}

#[derive(Args, Deserialize)]
struct Measure {
    /// Posters, or folders of posters.
    #[noodle(file = "search")]
    paths: Vec<Searchable>,
}

#[derive(Output, Serialize)]
struct Measured {
    /// The lines in all the posters together.
    lines: usize,
}

#[derive(Args, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Tidy {
    /// Give a poster another name.
    Rename {
        /// The poster to rename.
        #[noodle(file = "move")]
        from: Movable,
        /// Its new path.
        #[noodle(file = "write")]
        to: WriteFile,
    },
    /// Throw a poster away.
    Discard {
        /// The poster to throw away.
        #[noodle(file = "delete")]
        poster: Deletable,
    },
}

#[derive(Args, Deserialize)]
#[noodle(check = "self.message != '' || has(self.reply)", message = "give a message, or a link to reply to")]
struct Show {
    /// Where to show it.
    #[noodle(conversation)]
    conversation: String,
    /// The poster to attach.
    #[noodle(file = "read")]
    poster: ReadFile,
    /// What to say about it.
    message: String,
    /// What it answers.
    reply: Option<Reply>,
}

#[derive(Args, Deserialize)]
struct Reply {
    /// A link that someone sent in the conversation.
    #[noodle(conversation_link)]
    link: String,
}

/// Paints text posters, keeps them in the workspace and shows them to people.
///
/// Call `easels` to see which easels you have, then `paint` on one.
#[noodle::provider]
impl Studio {
    /// List your easels.
    #[tool(read_only, resource_list = "easel", path = "/easels")]
    async fn easels(&self) -> Easels {
        Easels { easels: EASELS.map(|(id, width)| Easel { id, width }).into() }
    }

    /// Paint a poster into a new file.
    #[tool(destructive = false, open_world = false, timeout = 30)]
    fn paint(&self, Paint { easel, text, output, border }: Paint) -> Result<String> {
        let Some((_, width)) = EASELS.into_iter().find(|(id, _)| *id == easel.id()) else {
            return Err(noodle::Error::new(format!(
                "There is no easel {easel}. Call `easels` for the list."
            )));
        };
        let border = format!("{}\n", "*".repeat(width)).repeat(border.unwrap_or(1).into());
        output.save(format!("{border}{text:^width$}\n{border}"))?;
        Ok(format!("Painted {}.", output.name()))
    }

    /// Add a line to a poster that names its source. The page is not fetched.
    #[tool(destructive = false, open_world = false)]
    fn credit(&self, Credit { poster, source }: Credit) -> std::io::Result<()> {
        poster.save(format!("{}After {source}\n", poster.original().text()?))
    }

    /// List the posters in a folder.
    #[tool(read_only)]
    fn browse(&self, Browse { folder }: Browse) -> Result<String> {
        let names: Vec<_> = posters(&folder)?.iter().map(|poster| poster.name().to_owned()).collect();
        Ok(if names.is_empty() { "There are no posters here.".into() } else { names.join("\n") })
    }

    /// Count the lines of posters.
    #[tool(read_only)]
    fn measure(&self, Measure { paths }: Measure, context: &Context) -> Result<Measured> {
        let (mut lines, total) = (0, u32::try_from(paths.len())?);
        for (done, path) in (1..).zip(paths) {
            let posters = match path {
                Searchable::File(poster) => vec![poster],
                Searchable::Folder(folder) => posters(&folder)?,
            };
            for poster in posters {
                lines +=
                    BufReader::new(poster).split(b'\n').try_fold(0, |count, line| line.map(|_| count + 1))?;
            }
            context.progress(Progress::new(done, total));
        }
        Ok(Measured { lines })
    }

    /// Rename or discard a poster.
    #[tool(destructive, open_world = false)]
    fn tidy(&self, tidy: Tidy) -> std::io::Result<()> {
        match tidy {
            Tidy::Rename { from, to } => from.move_to(&to),
            Tidy::Discard { poster } => poster.delete(),
        }
    }

    /// Post a poster into a conversation.
    #[tool(destructive = false)]
    fn show(&self, Show { conversation, poster, message, reply }: Show) -> Result<(String, Post)> {
        let message = reply.map_or(message.clone(), |reply| format!("In reply to {}: {message}", reply.link));
        let filename = poster.name().rsplit('/').next().unwrap_or_default();
        let post = Post::new(message).attach(filename, "text/plain", poster.contents()?);
        Ok((format!("Showed {filename} in {conversation}."), post))
    }
}

fn posters(folder: &Folder) -> std::io::Result<Vec<ReadFile>> {
    let entries = folder.entries()?.into_iter();
    let posters = entries.filter(|entry| entry.kind == EntryKind::File && entry.name.ends_with(".txt"));
    posters.map(|entry| folder.file(&entry.name)).collect()
}
