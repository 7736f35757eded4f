//! Starts Chromium on a companion's machine, and stays with it until it has ended.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use chromiumoxide_cdp::cdp::browser_protocol::browser::{CloseParams, GetVersionParams};
use noodle::{Command, Control, Process, Result, Site};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, BufReader},
    net::unix::pipe::{Receiver, Sender},
    sync::{RwLock, mpsc},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Chromium, Network, failure,
    pipe::{self, Pipe, Session},
    profile::Profile,
    transfer::Transfers,
};

const STARTING: Duration = Duration::from_secs(45);
/// Within the five seconds that a companion has to close.
const CLOSING: Duration = Duration::from_secs(4);

/// Says where the disk is on the machine, and gives Chromium the two streams as its DevTools pipe.
const SCRIPT: &str = r#"printf '%s\0' "$PWD"; exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#;

const FLAGS: [&str; 29] = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--password-store=basic",
    "--deny-permission-prompts",
    "--hide-scrollbars",
    "--mute-audio",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-component-extensions-with-background-pages",
    "--disable-default-apps",
    "--disable-field-trial-config",
    // Every tab behaves as if it were in front, and a page that is left is gone.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-back-forward-cache",
    "--allow-pre-commit-input",
    // No traffic of its own. Three services have no switch, and get a name that never resolves.
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--gaia-url=https://off.invalid",
    "--gcm-checkin-url=https://off.invalid",
    "--component-updater=url-source=https://off.invalid",
    "--disable-print-preview",
    "--disable-features=AimEnabled,AutofillServerCommunication,DestroyProfileOnBrowserClose,\
     HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,\
     PaintHolding,PreconnectToSearch,PreloadTopChromeWebUI,ProcessPerSiteUpToMainFrameThreshold,RenderDocument,\
     Translate,WebRtcHideLocalIpsWithMdns,WebUIOmniboxAimPopup,WebUIOmniboxPopup",
];

/// What Chromium prints as root, and where the system gives it no user namespace.
const NO_SANDBOX: [&str; 3] = ["without --no-sandbox", "No usable sandbox", "SUID sandbox helper"];

/// Starts a companion's Chromiums, and closes them all with it.
pub struct Launcher {
    site: Site,
    closing: CancellationToken,
    /// Each Chromium holds it to read.
    running: Arc<RwLock<()>>,
    can_sandbox: AtomicBool,
}

/// What one Chromium is for.
pub struct Options {
    /// The name of its folder on the disk.
    pub profile: String,
    /// Whether it finds what the last one of that name stored.
    pub is_lasting: bool,
    /// What its pages reach.
    pub network: Network,
    /// The width and height of its pages.
    pub size: (u16, u16),
}

/// A Chromium that has answered.
struct Started {
    session: Session,
    version: String,
    home: String,
    output: BufReader<Receiver>,
    control: Control,
}

impl Launcher {
    /// Starts nothing yet.
    pub fn new(site: Site) -> Self {
        Self { site, closing: CancellationToken::new(), running: Arc::default(), can_sandbox: true.into() }
    }

    /// Starts one. It closes when it is dropped, and when it has no page and another broker wants its profile.
    ///
    /// # Errors
    /// When another broker keeps the profile, or Chromium does not start.
    pub async fn launch(&self, options: Options) -> Result<Arc<Chromium>> {
        let running = self.running.clone().read_owned().await;
        let profile = Profile::lock(&self.site, &options.profile).await?;
        let folder = profile.prepare(&self.site.disk, &options.profile, options.is_lasting)?;
        let mut is_sandboxed = self.can_sandbox.load(Ordering::Relaxed);
        let mut started = self.start(&options, is_sandboxed).await;
        let lacks_sandbox =
            |error: &noodle::Error| NO_SANDBOX.iter().any(|sign| error.to_string().contains(sign));
        if is_sandboxed && started.as_ref().is_err_and(lacks_sandbox) {
            is_sandboxed = false;
            self.can_sandbox.store(false, Ordering::Relaxed);
            started = self.start(&options, false).await;
        }
        let Started { session, version, home, output, control } = started?;
        let transfers = Transfers::new(folder, format!("{home}/{}/transfers", options.profile));
        let description =
            format!("{version}, its own sandbox {}", if is_sandboxed { "on" } else { "unavailable" });
        let chromium = Chromium::new(session, options, transfers, description, self.closing.child_token());
        let engine = chromium.engine.clone();
        tokio::spawn(async move {
            supervise(&engine, output, control, &profile).await;
            drop((profile, running));
            engine.ended.cancel();
        });
        chromium.engine.prepare().await?;
        Ok(chromium)
    }

    /// Closes them all, letting each store what it has.
    pub async fn close(&self) {
        self.closing.cancel();
        drop(self.running.write().await);
    }

    async fn start(&self, options: &Options, is_sandboxed: bool) -> Result<Started> {
        let words = ["sh", "-c", SCRIPT, &self.site.program.to_string_lossy()].map(str::to_owned);
        let words = (words.into_iter().chain(FLAGS.map(str::to_owned)).chain(options.network.flags()))
            .chain([format!("--user-data-dir={}/profile", options.profile)])
            .chain((!is_sandboxed).then(|| "--no-sandbox".into()));
        let Process { stdin, stdout, stderr, control } =
            self.site.computer.spawn(Command::new(words)).await?;
        let (session, outgoing) = Pipe::open();
        tokio::spawn(write(outgoing, stdin));
        let complaints = tokio::spawn(first_words(stderr));
        let mut output = BufReader::with_capacity(256 << 10, stdout);
        let version = session.call(GetVersionParams::default());
        let greeting = async {
            let home = String::from_utf8(pipe::read(&mut output).await?)?;
            while session.pipe.deliver(pipe::read(&mut output).await?).is_some() {}
            Ok::<_, noodle::Error>((home, version.await?.product))
        };
        if let Ok(Ok((home, version))) = timeout(STARTING, greeting).await {
            return Ok(Started { session, version, home, output, control });
        }
        drop(control);
        let said = timeout(CLOSING, complaints).await.ok().and_then(Result::ok).unwrap_or_default();
        Err(failure!("Chromium did not start. It said:\n{}", said.trim()))
    }
}

/// Returns when Chromium has gone, so that its profile is free.
async fn supervise(
    engine: &Arc<crate::chromium::Engine>,
    mut output: BufReader<Receiver>,
    mut control: Control,
    profile: &Profile,
) {
    let mut reading = pin!(async {
        while let Ok(message) = pipe::read(&mut output).await {
            engine.receive(message);
        }
    });
    let closing = async {
        while engine.closing.run_until_cancelled(sleep(Duration::from_millis(250))).await.is_some() {
            if engine.is_idle() && profile.is_wanted() {
                engine.closing.cancel();
            }
        }
        engine.session.tell(CloseParams::default());
        sleep(CLOSING).await;
    };
    let mut is_read = false;
    tokio::select! {
        // The pipe closes before Chromium has finished writing.
        () = async { (&mut reading).await; is_read = true; sleep(CLOSING).await } => {}
        _ = control.wait() => {}
        () = closing => {}
        () = engine.hung.cancelled() => {}
    }
    drop(control);
    engine.end();
    if !is_read {
        let _ = timeout(CLOSING, reading).await;
    }
}

async fn write(mut outgoing: mpsc::UnboundedReceiver<Vec<u8>>, mut input: Sender) {
    while let Some(message) = outgoing.recv().await
        && input.write_all(&message).await.is_ok()
    {}
}

/// Reads a stream to its end, and keeps its start.
async fn first_words(mut stream: Receiver) -> String {
    let mut start = Vec::new();
    let _ = (&mut stream).take(2000).read_to_end(&mut start).await;
    let _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
    String::from_utf8_lossy(&start).into_owned()
}
