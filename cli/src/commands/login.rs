//! `noodle login`.

use std::{
    io::{self, IsTerminal},
    net::Ipv4Addr,
    process::{Command, Stdio},
    time::Duration,
};

use axum::{Router, http::Uri};
use noodle_host::Problem;
use noodle_mcp::{LoginClient, LoginError, PendingLogin};
use noodle_schemas::visible;
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
};

use crate::{
    app::App,
    failure::{DONE, Outcome, REFUSED},
    output::{line, note},
};

const PATIENCE: Duration = Duration::from_secs(600);

/// Where the browser was sent, and where to put what it is then shown.
type Callback = (String, Option<oneshot::Sender<&'static str>>);

#[derive(clap::Args)]
pub struct Login {
    /// The connection
    name: String,
    /// The server's address, to sign in before `noodle add NAME --url URL`
    #[arg(long)]
    url: Option<String>,
    /// Only print the address to open
    #[arg(long)]
    no_browser: bool,
    /// Delete the stored tokens
    #[arg(long, conflicts_with_all = ["url", "no_browser"])]
    forget: bool,
}

impl Login {
    pub async fn run(self, app: &App, _as_json: bool) -> Outcome {
        let Self { name, url, no_browser, forget } = self;
        let file = app.layout.login_file(&name)?;
        if forget {
            let had = noodle_mcp::Login::new(&name, "", file)
                .forget()
                .map_err(|error| Problem::new(error.to_string()))?;
            line(format_args!("{name} {}.", if had { "is signed out" } else { "had no login" }));
            return Ok(DONE);
        }
        let wanted = app.config()?.sign_in(&name, url)?;
        app.layout.private("logins")?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, wanted.port)).await.map_err(|error| {
            Problem::new(format!("cannot listen on port {}: {error}", wanted.port))
                .help("change `oauth.port`")
        })?;
        let origin = format!("http://{}", listener.local_addr()?);
        let client =
            LoginClient { id: wanted.client_id, secret: wanted.client_secret, scopes: wanted.scopes };
        let sign_in = async {
            let pending = noodle_mcp::Login::new(&name, &wanted.url, file)
                .begin(client, &format!("{origin}/callback"))
                .await?;
            line(format_args!("To sign in to {name}, open:\n\n  {}\n", pending.address()));
            line(
                "If the browser is on another machine, paste here the address of the page that then fails to load.",
            );
            if !no_browser {
                open(pending.address());
            }
            finish(pending, callbacks(listener, origin)).await
        };
        let why = match tokio::time::timeout(PATIENCE, sign_in).await {
            Ok(Ok(())) => {
                line(format_args!("Signed in to {name}. Each bot that is granted it uses this login."));
                return Ok(DONE);
            }
            Ok(Err(error)) => error.to_string(),
            Err(_) => "nobody consented in ten minutes".into(),
        };
        note(format_args!("Not signed in to {name}: {}", visible(&why)));
        Ok(REFUSED)
    }
}

async fn finish(pending: PendingLogin, mut callbacks: mpsc::Receiver<Callback>) -> Result<(), LoginError> {
    loop {
        let Some((url, page)) = callbacks.recv().await else { return std::future::pending().await };
        if !pending.is_answered_by(&url) {
            if page.is_none() {
                note(
                    "That address is not from this login. It starts with http://127.0.0.1, and has `code` and `state`.",
                );
            }
            continue;
        }
        let outcome = pending.finish(&url).await;
        let text = if outcome.is_ok() {
            "Noodle is signed in. You can close this page."
        } else {
            "Noodle is not signed in. The terminal says why."
        };
        if page.is_some_and(|page| page.send(text).is_ok()) {
            // The page goes out before the program ends.
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        return outcome;
    }
}

/// From the browser, or pasted.
fn callbacks(listener: TcpListener, origin: String) -> mpsc::Receiver<Callback> {
    let (visits, callbacks) = mpsc::channel(1);
    let pasted = visits.clone();
    std::thread::spawn(move || {
        let lines = io::stdin().lines().map_while(Result::ok);
        lines
            .filter(|line| !line.trim().is_empty())
            .try_for_each(|line| pasted.blocking_send((line.trim().to_owned(), None)).ok())
    });
    let visit = async move |uri: Uri| {
        let (page, text) = oneshot::channel();
        drop(visits.send((format!("{origin}{uri}"), Some(page))).await);
        text.await.unwrap_or("This is not the login that Noodle waits for.")
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(visit)).into_future());
    callbacks
}

/// The address has been printed, so it does not matter if this fails.
fn open(address: &str) {
    let usual = io::stdout().is_terminal().then(|| "xdg-open".into());
    if let Some(browser) = std::env::var_os("BROWSER").or(usual) {
        drop(
            Command::new(browser)
                .arg(address)
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn(),
        );
    }
}
