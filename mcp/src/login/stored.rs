//! A login on the disk.

use std::{
    io::{self, Write},
    path::PathBuf,
    time::{SystemTime, UNIX_EPOCH},
};

use oauth2::TokenResponse;
use rmcp::transport::auth::StoredCredentials;
use serde::{Deserialize, Serialize};

use super::LoginError;

const VERSION: u32 = 1;
/// A token is renewed this many seconds before it lapses, or at half its life if that is later.
const MARGIN: u64 = 30;

#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    version: u32,
    /// The server that the tokens are for.
    pub url: String,
    pub redirect: String,
    pub client_secret: Option<String>,
    pub credentials: StoredCredentials,
}

impl Stored {
    pub fn new(
        url: &str,
        redirect: &str,
        client_secret: Option<String>,
        credentials: StoredCredentials,
    ) -> Self {
        Self {
            version: VERSION,
            url: url.to_owned(),
            redirect: redirect.to_owned(),
            client_secret,
            credentials,
        }
    }

    pub fn access_token(&self) -> String {
        let tokens = self.credentials.token_response.as_ref();
        tokens.map(|tokens| tokens.access_token().secret().clone()).unwrap_or_default()
    }

    pub fn is_due(&self) -> bool {
        self.age_and_life().is_some_and(|(age, life)| age + MARGIN.min(life / 2) >= life)
    }

    pub fn has_lapsed(&self) -> bool {
        self.age_and_life().is_some_and(|(age, life)| age >= life)
    }

    /// An authorization server may quote what it was sent.
    pub fn blot(&self, text: String) -> String {
        let tokens = self.credentials.token_response.iter();
        let refresh = tokens.clone().filter_map(|tokens| Some(tokens.refresh_token()?.secret()));
        let secrets =
            tokens.map(|tokens| tokens.access_token().secret()).chain(refresh).chain(&self.client_secret);
        secrets
            .filter(|secret| !secret.is_empty())
            .fold(text, |text, secret| text.replace(secret, "[secret]"))
    }

    fn age_and_life(&self) -> Option<(u64, u64)> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_secs();
        let life = self.credentials.token_response.as_ref()?.expires_in()?.as_secs();
        Some((now.saturating_sub(self.credentials.token_received_at?), life))
    }
}

pub(super) struct File(pub PathBuf);

impl File {
    pub fn read(&self) -> Result<Option<Stored>, LoginError> {
        let bytes = match std::fs::read(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(fault)?,
        };
        // serde's own error could quote a token.
        let stored = serde_json::from_slice::<Stored>(&bytes).ok().filter(|stored| stored.version == VERSION);
        let unreadable = "its stored login is damaged, or from a newer Noodle: run `noodle login` again";
        stored.map(Some).ok_or_else(|| LoginError(unreadable.into()))
    }

    /// Replaces it in one step, with a file that only this user can read.
    pub fn write(&self, stored: &Stored) -> Result<(), LoginError> {
        let write = || {
            let mut draft =
                tempfile::NamedTempFile::new_in(self.0.parent().ok_or(io::ErrorKind::InvalidInput)?)?;
            draft.write_all(&serde_json::to_vec_pretty(stored)?)?;
            draft.as_file().sync_all()?;
            draft.persist(&self.0).map(drop).map_err(|error| error.error)
        };
        write().map_err(fault)
    }

    pub fn remove(&self) -> Result<bool, LoginError> {
        if !self.0.try_exists().map_err(fault)? {
            return Ok(false);
        }
        let _no_renewal = take_lock(self.0.clone()).map_err(fault)?;
        std::fs::remove_file(&self.0).map(|()| true).map_err(fault)
    }

    /// Dropping the file lets go.
    pub async fn lock(&self) -> Result<std::fs::File, LoginError> {
        let path = self.0.clone();
        tokio::task::spawn_blocking(|| take_lock(path))
            .await
            .map_err(io::Error::other)
            .flatten()
            .map_err(fault)
    }
}

fn take_lock(mut path: PathBuf) -> io::Result<std::fs::File> {
    path.add_extension("lock");
    let file = std::fs::File::options().create(true).append(true).open(path)?;
    file.lock().map(|()| file)
}

fn fault(error: io::Error) -> LoginError {
    LoginError(format!("its stored login cannot be used: {error}"))
}
