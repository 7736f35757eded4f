//! The open applets. Each has a Chromium and a profile of its own, for each bot, so brokers seldom want the same one.

use std::{
    path::PathBuf,
    sync::{Arc, Weak},
    time::Duration,
};

use noodle::{BotId, Channel, Companion, Folder, Result, Site};
use noodle_shared_chromium::{
    Action, Answer, Chromium, Guests, Launcher, Network, Options, Owner, Tab, answer, failure, quoted,
    receive,
};
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use crate::{
    Name, Request, Task,
    files::{Files, Server},
    log,
    manifest::Manifest,
    shelf,
};

/// When a bot opens one more, the one that it used longest ago is closed.
const MAX_OPEN: usize = 4;
/// How long a page runs after it has loaded, for errors that come with its first timers and frames.
const TRIAL: Duration = Duration::from_millis(200);

/// The folders of the calls under way. A handle cannot cross a channel, and the provider is in this process.
#[derive(Default)]
pub struct Folders(Mutex<Vec<(BotId, Weak<Folder>)>>);

pub struct Keeper {
    state: PathBuf,
    launcher: Launcher,
    folders: Arc<Folders>,
    desks: Guests<Desk>,
}

/// One bot's open applets, the one that it used last at the end.
type Desk = tokio::sync::Mutex<Vec<Arc<Running>>>;

struct Running {
    name: Name,
    server: Arc<Server>,
    chromium: Arc<Chromium>,
    tab: Arc<Tab>,
    owner: Arc<Owner>,
}

impl Folders {
    /// The companion finds the folder for as long as the result is kept.
    pub fn lend(&self, bot: &BotId, folder: Folder) -> Arc<Folder> {
        let (folder, mut all) = (Arc::new(folder), self.0.lock());
        all.retain(|(_, folder)| folder.strong_count() > 0);
        all.push((bot.clone(), Arc::downgrade(&folder)));
        folder
    }

    fn find(&self, bot: &BotId, name: &str) -> Result<Folder> {
        let all = self.0.lock();
        let mut own = all.iter().rev().filter(|(owner, _)| owner == bot).filter_map(|(_, own)| own.upgrade());
        own.find(|folder| folder.name() == name)
            .map(Arc::unwrap_or_clone)
            .ok_or_else(|| failure!("The call has ended."))
    }
}

#[noodle::async_trait]
impl Companion for Keeper {
    async fn serve(self: Arc<Self>, bot: BotId, mut channel: Channel) {
        let (desk, request) = (self.desks.admit(bot.clone(), Desk::default), receive(&mut channel).await);
        answer(channel, async { self.run(&bot, &desk, request?).await }).await;
    }

    async fn close(&self) {
        self.launcher.close().await;
    }
}

impl Keeper {
    pub fn new(site: Site, folders: Arc<Folders>) -> Self {
        Self {
            state: site.resource.folder.clone(),
            launcher: Launcher::new(site),
            folders,
            desks: Guests::default(),
        }
    }

    async fn run(&self, bot: &BotId, desk: &Desk, Request { applet: name, task }: Request) -> Result<Answer> {
        let text = match task {
            Task::Validate => self.validate(bot, &name).await?,
            Task::Present { conversation } => self.present(bot, &name, conversation).await?,
            Task::Open => self.open(bot, desk, &name).await?.status().await?,
            Task::Restart => {
                close(desk, &name).await;
                self.open(bot, desk, &name).await?.status().await?
            }
            Task::Close => if close(desk, &name).await { "Closed." } else { "It was not open." }.into(),
            Task::Status => match find(desk, &name).await {
                Some(running) => running.status().await?,
                None => "Not open.".into(),
            },
            Task::Logs { after } => {
                let running =
                    find(desk, &name).await.ok_or_else(|| failure!("It is not open. Call `open`."))?;
                let entries = running.tab.log().into_iter().filter(|entry| entry.number > after);
                let text = log::lines(entries, &running.server, true);
                if text.is_empty() { "Nothing has been logged.".into() } else { text }
            }
            Task::Act(action) => return self.open(bot, desk, &name).await?.tab.act(action).await,
        };
        Ok(text.into())
    }

    async fn open(&self, bot: &BotId, desk: &Desk, name: &Name) -> Result<Arc<Running>> {
        let mut open = desk.lock().await;
        let found = open.extract_if(.., |running| running.name == *name).next();
        let running = match found {
            Some(running) if running.is_alive() => {
                // The handle of this call has the workspace's hidden paths as they are now.
                if let Name::Folder(path) = name {
                    running.server.replace(Files::Folder(self.folders.find(bot, path)?));
                }
                running
            }
            dead => {
                if let Some(dead) = dead {
                    dead.chromium.close().await;
                }
                Arc::new(self.start(bot, name, true).await?)
            }
        };
        open.push(running.clone());
        if open.len() > MAX_OPEN {
            open.remove(0);
        }
        Ok(running)
    }

    async fn start(&self, bot: &BotId, name: &Name, is_lasting: bool) -> Result<Running> {
        let (files, manifest) = self.read(bot, name).await?;
        let id = match name {
            Name::Folder(path) => shelf::id(&[bot.as_str(), path]),
            Name::Link { conversation, link } => shelf::id(&[bot.as_str(), conversation, link]),
        };
        let server = Arc::new(Server::new(&id, files)?);
        let profile = format!("{bot}-{}", if is_lasting { &id } else { "trial" });
        let options =
            Options { profile, is_lasting, network: Network::Served(server.clone()), size: manifest.size() };
        let (chromium, owner) = (self.launcher.launch(options).await?, Arc::new(Owner::new(1)));
        let tab = chromium.open(&owner).await?;
        tab.act(Action::Navigate(server.url_of(&manifest.entry).into())).await?;
        Ok(Running { name: name.clone(), server, chromium, tab, owner })
    }

    async fn read(&self, bot: &BotId, name: &Name) -> Result<(Files, Manifest)> {
        let (state, folders, bot, name) =
            (self.state.clone(), self.folders.clone(), bot.clone(), name.clone());
        let read = move || {
            let files = match name {
                Name::Folder(path) => Files::Folder(folders.find(&bot, &path)?),
                Name::Link { conversation, link } => shelf::load(&state, &conversation, &link)?,
            };
            Manifest::of(&files).map(|manifest| (files, manifest))
        };
        spawn_blocking(read).await?
    }

    async fn validate(&self, bot: &BotId, name: &Name) -> Result<String> {
        let running = self.start(bot, name, false).await?;
        tokio::time::sleep(TRIAL).await;
        let errors = log::lines(running.tab.log().into_iter().filter(log::is_error), &running.server, false);
        match errors.as_str() {
            "" if running.is_alive() => Ok("Valid: its first page loads with no error.".into()),
            "" => Err(failure!("Its first page crashed or closed.")),
            _ => Err(failure!("{errors}")),
        }
    }

    /// Stores the copy, and gives the title.
    async fn present(&self, bot: &BotId, name: &Name, conversation: String) -> Result<String> {
        let (Files::Folder(folder), manifest) = self.read(bot, name).await? else {
            return Err(failure!("Only an applet in your workspace can be presented."));
        };
        let (state, link) = (self.state.clone(), shelf::link(bot, folder.name(), &conversation));
        spawn_blocking(move || shelf::store(&state, &conversation, &link, &folder)).await??;
        Ok(format!("The applet {}", quoted(&manifest.title, 100)))
    }
}

impl Running {
    fn is_alive(&self) -> bool {
        self.chromium.is_running() && !self.tab.has_crashed() && !self.owner.tabs().is_empty()
    }

    async fn status(&self) -> Result<String> {
        if !self.is_alive() {
            return Ok("It has crashed or closed. `logs` may say why, and `open` starts it again.".into());
        }
        let errors = self.tab.log().iter().filter(|entry| log::is_error(entry)).count();
        let waiting = self.tab.obstacle().map(|obstacle| format!("\n{obstacle}")).unwrap_or_default();
        Ok(format!("Open: {}\nErrors in `logs`: {errors}.{waiting}", self.tab.describe().await?))
    }
}

async fn find(desk: &Desk, name: &Name) -> Option<Arc<Running>> {
    desk.lock().await.iter().find(|running| running.name == *name).cloned()
}

/// Tells whether it was open.
async fn close(desk: &Desk, name: &Name) -> bool {
    let mut open = desk.lock().await;
    let Some(running) = open.extract_if(.., |running| running.name == *name).next() else { return false };
    running.tab.close().await;
    running.chromium.close().await;
    true
}
