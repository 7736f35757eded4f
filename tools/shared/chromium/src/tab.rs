//! One page, and how an action on it ends: with its result, a dialog, a crash or a timeout.

mod capture;
mod element;
mod files;
mod input;
mod keys;
mod log;
mod navigation;
mod outline;
mod script;
mod state;
mod tree;

use std::{
    sync::{Arc, OnceLock, Weak},
    time::Duration,
};

use chromiumoxide_cdp::cdp::{
    browser_protocol::{
        page::{BringToFrontParams, HandleJavaScriptDialogParams, StopLoadingParams},
        target::{CloseTargetParams, GetTargetInfoParams, TargetInfo},
    },
    js_protocol::runtime::{EvaluateParams, TerminateExecutionParams},
};
pub use log::Entry;
use noodle::Result;
use parking_lot::Mutex;
use tokio::{sync::watch, time::timeout};

use crate::{
    Action, Answer, Owner, action::Dialog, chromium::Engine, failure, pipe::Session, quoted, shortened,
};
use state::State;

/// How long a page gets to run the simplest script.
const PULSE: Duration = Duration::from_secs(2);

/// A page with its frames.
pub struct Tab {
    engine: Arc<Engine>,
    pub(crate) session: Session,
    /// Also the id of its main frame.
    pub(crate) target: String,
    owner: OnceLock<(Weak<Owner>, u32)>,
    state: watch::Sender<State>,
    references: Mutex<element::References>,
    unread: Mutex<Option<outline::Outline>>,
    /// There is one pointer and one focus, so actions take turns.
    turn: tokio::sync::Mutex<()>,
}

impl Tab {
    pub(crate) fn new(engine: Arc<Engine>, session: Session, target: String) -> Arc<Self> {
        let (owner, state, references, unread, turn) = Default::default();
        Arc::new(Self { engine, session, target, owner, state, references, unread, turn })
    }

    /// Its number among its owner's tabs.
    pub fn id(&self) -> u32 {
        self.owner.get().map_or(0, |(_, id)| *id)
    }

    /// Whether its page has crashed, and has not been loaded again.
    pub fn has_crashed(&self) -> bool {
        self.state.borrow().has_crashed
    }

    /// Why its page cannot answer, such as a dialog, if it cannot.
    pub fn obstacle(&self) -> Option<String> {
        self.state.borrow().obstacle()
    }

    /// Its title and URL.
    ///
    /// # Errors
    /// When it has closed, or Chromium hangs.
    pub async fn describe(&self) -> Result<String> {
        let page = self.page().await?;
        let status = self.state.borrow().status.filter(|status| *status >= 400);
        let status = status.map(|status| format!(" (HTTP {status})")).unwrap_or_default();
        Ok(format!("{} {}{status}", quoted(&page.title, 200), shortened(&page.url, 500)))
    }

    /// Chromium answers this itself, whatever the page is doing.
    async fn page(&self) -> Result<TargetInfo> {
        let answer =
            self.engine.session.call(GetTargetInfoParams { target_id: Some(self.target.clone().into()) });
        self.engine.check_pulse().await?;
        Ok(answer.await?.target_info)
    }

    /// Closes it, without asking the page.
    pub async fn close(&self) {
        self.discard();
        if timeout(PULSE, self.until(|state| state.has_ended)).await.is_err() {
            let _ = self.engine.check_pulse().await;
        }
    }

    /// Carries out an action.
    ///
    /// # Errors
    /// When it cannot be done, with what the bot can do about that.
    pub async fn act(&self, action: Action) -> Result<Answer> {
        let (patience, has_effects) = (action.patience(), action.has_effects());
        let _turn = match action {
            Action::Wait(_) => None,
            _ => Some(self.turn.lock().await),
        };
        if !matches!(action, Action::Inspect(_)) {
            *self.unread.lock() = None;
        }
        match &action {
            Action::Dialog(dialog) => self.answer_dialog(dialog).await?,
            Action::Navigate(_) | Action::Reload => self.state.send_modify(|state| state.has_crashed = false),
            _ => {}
        }
        let work = async {
            Ok(match action {
                Action::Screenshot(screenshot) => return self.screenshot(screenshot).await,
                Action::Navigate(url) => self.navigate(&url).await?,
                Action::Back => self.travel(-1).await?,
                Action::Forward => self.travel(1).await?,
                Action::Reload => self.reload().await?,
                Action::Inspect(inspect) => self.inspect(inspect).await?,
                Action::Click(click) => self.click(click).await?,
                Action::Hover(hover) => self.hover(hover).await?,
                Action::Fill(fill) => self.fill(fill).await?,
                Action::Select(select) => self.select(select).await?,
                Action::Key(key) => self.key(key).await?,
                Action::Scroll(scroll) => self.scroll(scroll).await?,
                Action::Wait(wait) => self.wait(wait).await?,
                Action::Eval(eval) => self.eval(eval).await?,
                Action::Dialog(_) => self.settle(self.mark()?, None, "Answered.").await?,
            }
            .into())
        };
        self.watch_over(patience, has_effects, work).await
    }

    /// Runs work on the page until something stops the page from answering.
    async fn watch_over(
        &self,
        patience: Duration,
        has_effects: bool,
        work: impl Future<Output = Result<Answer>>,
    ) -> Result<Answer> {
        if let Some(obstacle) = self.obstacle() {
            return Err(failure!("{obstacle}"));
        }
        // A tab behind one that it opened is drawn only once a second.
        self.session.tell(BringToFrontParams::default());
        tokio::select! {
            biased;
            () = self.until(|state| state.obstacle().is_some()) => {
                let state = self.state.borrow();
                let obstacle = state.obstacle().unwrap_or_default();
                // A click that opens a dialog or closes its tab has worked.
                let has_worked = has_effects && !state.has_crashed;
                if has_worked { Ok(obstacle.into()) } else { Err(failure!("{obstacle}")) }
            }
            outcome = timeout(patience, work) => match outcome {
                Ok(outcome) => outcome,
                Err(_) => Err(failure!("That took over {} seconds. {}", patience.as_secs_f64(), self.recover().await?)),
            },
        }
    }

    /// Gets a stuck page going again, by the mildest means that works, and says what it took.
    async fn recover(&self) -> Result<&'static str> {
        self.engine.check_pulse().await?;
        let is_loading = self.state.borrow().loading.contains_key(&self.target);
        if is_loading {
            self.session.tell(StopLoadingParams::default());
        }
        let stuck = self.stuck_sessions().await;
        if stuck.is_empty() {
            return Ok(if is_loading {
                "The page was still loading, and was stopped."
            } else {
                "The page still works."
            });
        }
        let tabs = self.owner().map(|owner| owner.tabs()).unwrap_or_default();
        if tabs.iter().any(|tab| tab.state.borrow().dialog.is_some()) {
            return Ok("A dialog in another of your tabs may be holding this one. `tabs` shows it.");
        }
        stuck.iter().for_each(|session| session.tell(TerminateExecutionParams::default()));
        if self.stuck_sessions().await.is_empty() {
            return Ok("A script that kept the page busy was stopped.");
        }
        self.close().await;
        Ok("The page no longer answered, and was closed. Open it again.")
    }

    async fn stuck_sessions(&self) -> Vec<Session> {
        let mut sessions = Vec::from_iter(self.state.borrow().sessions.values().cloned());
        let pulses = sessions.iter().map(|session| timeout(PULSE, session.call(EvaluateParams::new("0"))));
        let mut pulses = futures_util::future::join_all(pulses).await.into_iter();
        sessions.retain(|_| pulses.next().is_some_and(|pulse| pulse.is_err()));
        sessions
    }

    async fn answer_dialog(&self, Dialog { accept, text }: &Dialog) -> Result<()> {
        let Some(number) = self.state.borrow().dialog.as_ref().map(|dialog| dialog.opened) else {
            return Err(failure!("No dialog is open."));
        };
        self.session.tell(HandleJavaScriptDialogParams { accept: *accept, prompt_text: text.clone() });
        let closed = self
            .until(|state| state.has_ended || state.dialog.as_ref().is_none_or(|own| own.opened != number));
        if timeout(PULSE, closed).await.is_err() {
            self.engine.check_pulse().await?;
        }
        Ok(())
    }

    async fn until(&self, holds: impl Fn(&State) -> bool) {
        let _ = self.state.subscribe().wait_for(holds).await;
    }

    pub(crate) fn owner(&self) -> Option<Arc<Owner>> {
        self.owner.get()?.0.upgrade()
    }

    fn present_owner(&self) -> Result<Arc<Owner>> {
        self.owner().ok_or_else(|| failure!("The page has closed."))
    }

    pub(crate) fn belong_to(&self, owner: &Arc<Owner>, id: u32) {
        self.owner.get_or_init(|| (Arc::downgrade(owner), id));
    }

    /// Closes it, and does not wait.
    pub fn discard(&self) {
        if let Some(owner) = self.owner() {
            owner.forget(self.id(), false);
        }
        self.engine.session.tell(CloseTargetParams::new(self.target.clone()));
    }

    pub(crate) fn end(&self, was_lost: bool) {
        if let Some(owner) = self.owner() {
            owner.forget(self.id(), was_lost);
        }
        self.state.send_modify(|state| (state.has_ended, state.has_crashed) = (true, was_lost));
    }
}
