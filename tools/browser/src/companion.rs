//! One browser, in the host: its Chromium, and the tabs of each bot that has it.

use std::sync::Arc;

use noodle::{Args, BotId, Channel, Companion, Declared, Result, Site};
use noodle_shared_address::Reach;
use noodle_shared_chromium::{
    Action, Answer, Chromium, Guests, Launcher, Network, Options, Owner, Tab, answer, failure, receive,
};
use serde::Deserialize;
use tokio::sync::Mutex;

use crate::{Request, proxy::Proxy};

const MAX_TABS: usize = 20;
const MAX_FILES: usize = 100;

#[derive(Args, Deserialize)]
pub struct Settings {
    #[serde(flatten)]
    reach: Reach,
    /// The width of a page in pixels. The default is 1280.
    #[schemars(range(min = 200, max = 4096))]
    width: Option<u16>,
    /// The height of a page in pixels. The default is 720.
    #[schemars(range(min = 200, max = 4096))]
    height: Option<u16>,
}

pub struct Keeper {
    resource: Declared,
    launcher: Launcher,
    chromium: Mutex<Option<Arc<Chromium>>>,
    owners: Guests<Owner>,
}

/// Closes a tab that was opened for a call, unless the call keeps it.
struct Trial(Option<Arc<Tab>>);

#[noodle::async_trait]
impl Companion for Keeper {
    async fn serve(self: Arc<Self>, bot: BotId, mut channel: Channel) {
        let owner = self.owners.admit(bot, || Owner::new(MAX_TABS));
        match receive(&mut channel).await {
            Ok(Request::Upload { tab, r#ref, files }) if files.len() <= MAX_FILES => {
                let staged = async {
                    let tab = owner.tab(tab)?;
                    Ok::<_, noodle::Error>((tab.stage(&files, &mut channel).await?, tab))
                };
                let staged = staged.await;
                let upload = async {
                    let (files, tab) = staged?;
                    tab.upload(&r#ref, files).await
                };
                answer(channel, upload).await;
            }
            request => answer(channel, async { self.run(&owner, request?).await }).await,
        }
    }

    async fn close(&self) {
        self.launcher.close().await;
    }
}

impl Keeper {
    pub fn new(site: Site) -> Self {
        let (resource, chromium, owners) = (site.resource.clone(), Mutex::default(), Guests::default());
        Self { resource, launcher: Launcher::new(site), chromium, owners }
    }

    async fn run(&self, owner: &Arc<Owner>, request: Request) -> Result<Answer> {
        match request {
            Request::Status => Ok(self.status(owner).await.into()),
            Request::Tabs => Ok(tabs(owner).await?.into()),
            Request::Open { url } => self.open(owner, url).await,
            Request::Act { tab: None, action: Action::Navigate(url) } if owner.tabs().is_empty() => {
                self.open(owner, Some(url)).await
            }
            Request::Act { tab, action } => owner.tab(tab)?.act(action).await,
            Request::Close { tab } => {
                let tab = owner.tab(tab)?;
                tab.close().await;
                Ok(format!("Closed tab {}.", tab.id()).into())
            }
            Request::Download { tab, r#ref, url } => {
                let mut trial = Trial(None);
                match (r#ref, url) {
                    (Some(_), Some(_)) => return Err(failure!("Give `ref` or `url`, not both.")),
                    (Some(reference), None) => owner.tab(tab)?.download_by_click(&reference).await?,
                    (None, Some(url)) => {
                        Tab::web_url(&url)?;
                        trial.0.insert(self.chromium().await?.open(owner).await?).download_url(&url).await?;
                    }
                    (None, None) => {}
                }
                owner.take_download().await
            }
            Request::Upload { .. } => Err(failure!("An upload may have at most {MAX_FILES} files.")),
        }
    }

    async fn open(&self, owner: &Arc<Owner>, url: Option<String>) -> Result<Answer> {
        url.as_deref().map(Tab::web_url).transpose()?;
        let tab = self.chromium().await?.open(owner).await?;
        let mut trial = Trial(Some(tab.clone()));
        let page = match url {
            Some(url) => tab.act(Action::Navigate(url)).await?,
            None => "empty".to_owned().into(),
        };
        trial.0 = None;
        owner.tab(Some(tab.id()))?;
        Ok(format!("Tab {}: {}", tab.id(), page.text()).into())
    }

    /// Starts it, unless it is running.
    async fn chromium(&self) -> Result<Arc<Chromium>> {
        let mut kept = self.chromium.lock().await;
        match kept.as_ref() {
            Some(chromium) if chromium.is_running() => return Ok(chromium.clone()),
            Some(chromium) => chromium.close().await,
            None => {}
        }
        let Settings { reach, width, height } = self.resource.parse()?;
        let options = Options {
            profile: "chromium".into(),
            is_lasting: true,
            network: Network::Proxied(Arc::new(Proxy::start(reach).await?)),
            size: (width.unwrap_or(1280), height.unwrap_or(720)),
        };
        Ok(kept.insert(self.launcher.launch(options).await?).clone())
    }

    async fn status(&self, owner: &Owner) -> String {
        let state = match self.chromium.lock().await.as_ref().filter(|chromium| chromium.is_running()) {
            Some(chromium) => format!("Running: {}.", chromium.description()),
            None => "Not running. `open` starts it.".into(),
        };
        let listed = self.resource.settings.get("allow").map_or("none".into(), ToString::to_string);
        format!("{state}\nYour tabs: {}.\nPrivate addresses that it may reach: {listed}.", owner.tabs().len())
    }
}

async fn tabs(owner: &Owner) -> Result<String> {
    let Ok(current) = owner.tab(None) else { return Ok("You have no tab open.".into()) };
    let mut lines = Vec::new();
    for tab in owner.tabs() {
        let mark = if tab.id() == current.id() { " (current)" } else { "" };
        lines.push(format!("Tab {}{mark}: {}", tab.id(), tab.describe().await?));
        lines.extend(tab.obstacle().map(|obstacle| format!("  {obstacle}")));
    }
    Ok(lines.join("\n"))
}

impl Drop for Trial {
    fn drop(&mut self) {
        self.0.iter().for_each(|tab| tab.discard());
    }
}
