//! Signs in to a remote server by OAuth, and keeps the token fresh. rmcp speaks the protocol.

mod stored;

use std::{error::Error, path::PathBuf, sync::Arc, time::Duration};

use reqwest::Url;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialStore,
    InMemoryCredentialStore, OAuthClientConfig,
};
use stored::{File, Stored};

const RENEWAL_TIMEOUT: Duration = Duration::from_secs(30);

/// The operator's login to one server, in a file that any number of processes share.
#[derive(Clone)]
pub struct Login(Arc<Shared>);

struct Shared {
    name: String,
    url: String,
    file: File,
    /// Held while the token is renewed. It has the latest failure, which those who waited for it share.
    renewal: tokio::sync::Mutex<Option<(std::time::Instant, LoginError)>>,
}

/// Who Noodle says that it is.
#[derive(Default)]
pub struct LoginClient {
    /// A client that the authorization server knows, or the URL of a client's metadata. Without one, Noodle registers.
    pub id: Option<String>,
    /// That client's secret.
    pub secret: Option<String>,
    /// What to ask for. By default, what the server names.
    pub scopes: Vec<String>,
}

/// A login that waits for a person to consent.
pub struct PendingLogin {
    login: Login,
    session: AuthorizationSession,
    received: InMemoryCredentialStore,
    client_secret: Option<String>,
}

/// Why a login could not be made or used. It holds no token.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct LoginError(String);

impl Login {
    /// The login of the connection `name` to this server. The file's folder should be private.
    pub fn new(name: &str, url: &str, file: PathBuf) -> Self {
        let (name, url, renewal) = (name.to_owned(), url.to_owned(), tokio::sync::Mutex::default());
        Self(Arc::new(Shared { name, url, file: File(file), renewal }))
    }

    /// The server's address.
    pub fn url(&self) -> &str {
        &self.0.url
    }

    /// Finds the authorization server and registers with it if need be.
    ///
    /// # Errors
    /// When the server has no OAuth, or it is not safe to use.
    pub async fn begin(&self, client: LoginClient, redirect: &str) -> Result<PendingLogin, LoginError> {
        let (mut manager, received) = self.discover().await?;
        let scopes = if client.scopes.is_empty() { manager.select_scopes(None, &[]) } else { client.scopes };
        let (id, client_secret) = match client.id {
            Some(id) => (id, client.secret),
            None => {
                let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
                let registered =
                    manager.register_client("Noodle", redirect, &scopes).await.map_err(|error| {
                        LoginError(format!("{error}. Register a client yourself, and set `oauth.client_id`"))
                    })?;
                (registered.client_id, registered.client_secret)
            }
        };
        let mut request =
            AuthorizationRequest::new(redirect).with_scopes(scopes).with_preregistered_client(id);
        request.client_secret.clone_from(&client_secret);
        let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;
        Ok(PendingLogin { login: self.clone(), session, received, client_secret })
    }

    /// Forgets the tokens. Tells whether there were any. Blocks.
    ///
    /// # Errors
    /// When the file cannot be removed.
    pub fn forget(&self) -> Result<bool, LoginError> {
        self.0.file.remove()
    }

    /// The access token, if there is a login. It is renewed first if it is about to lapse, or is the `rejected` one.
    pub(crate) async fn token(&self, rejected: Option<&str>) -> Result<Option<String>, LoginError> {
        let Some(stored) = self.stored()? else { return Ok(None) };
        let token = stored.access_token();
        let is_rejected = rejected == Some(&token);
        if !is_rejected && !stored.is_due() {
            return Ok(Some(token));
        }
        // In a task of its own: a refresh token may work only once, so its successor must be stored even if the call is cancelled.
        let renewed = tokio::spawn(self.clone().renew(token.clone())).await;
        match renewed.map_err(|error| LoginError(error.to_string()))? {
            Err(_) if !is_rejected && !stored.has_lapsed() => Ok(Some(token)),
            renewed => renewed,
        }
    }

    /// A token that was given for another address is never sent to this one.
    fn stored(&self) -> Result<Option<Stored>, LoginError> {
        Ok(self.0.file.read()?.filter(|stored| stored.url == self.0.url))
    }

    async fn renew(self, old: String) -> Result<Option<String>, LoginError> {
        let asked = std::time::Instant::now();
        let mut failure = self.0.renewal.lock().await;
        if let Some((_, error)) = failure.as_ref().filter(|(time, _)| *time > asked) {
            return Err(error.clone());
        }
        let _across_processes = self.0.file.lock().await?;
        let Some(mut stored) = self.stored()? else { return Ok(None) };
        if stored.access_token() == old {
            let refreshed = tokio::time::timeout(RENEWAL_TIMEOUT, self.refresh(&mut stored)).await;
            if let Err(why) =
                refreshed.unwrap_or(Err(LoginError("its authorization server does not answer".into())))
            {
                let (name, why) = (&self.0.name, stored.blot(why.0));
                let error =
                    LoginError(format!("its login cannot be renewed ({why}): run `noodle login {name}`"));
                *failure = Some((std::time::Instant::now(), error.clone()));
                return Err(error);
            }
            self.0.file.write(&stored)?;
        }
        Ok(Some(stored.access_token()))
    }

    async fn refresh(&self, stored: &mut Stored) -> Result<(), LoginError> {
        let (mut manager, store) = self.discover().await?;
        store.save(stored.credentials.clone()).await?;
        let mut client = OAuthClientConfig::new(&stored.credentials.client_id, &stored.redirect);
        client.client_secret.clone_from(&stored.client_secret);
        manager.configure_client(client)?;
        // It sends the refresh token only to the authorization server that issued it.
        manager.refresh_token().await?;
        stored.credentials = store.load().await?.ok_or(AuthError::AuthorizationRequired)?;
        Ok(())
    }

    async fn discover(&self) -> Result<(AuthorizationManager, InMemoryCredentialStore), LoginError> {
        must_be_private(&self.0.url)?;
        let (mut manager, store) =
            (AuthorizationManager::new(self.url()).await?, InMemoryCredentialStore::new());
        let found = manager.resolve_metadata().await?;
        if !found.source.is_discovered() {
            return Err(LoginError(
                "the server names no authorization server, so it does not use OAuth or cannot be reached"
                    .into(),
            ));
        }
        must_be_private(&found.metadata.authorization_endpoint)?;
        must_be_private(&found.metadata.token_endpoint)?;
        found.metadata.registration_endpoint.as_deref().map_or(Ok(()), must_be_private)?;
        manager.set_metadata(found.metadata);
        manager.set_credential_store(store.clone());
        Ok((manager, store))
    }
}

impl PendingLogin {
    /// Where the person consents.
    pub fn address(&self) -> &str {
        self.session.get_authorization_url()
    }

    /// Whether the browser was sent to this URL for this login, and not by someone else's page.
    pub fn is_answered_by(&self, callback: &str) -> bool {
        parameter(callback, "state").is_some_and(|state| Some(state) == parameter(self.address(), "state"))
    }

    /// Trades the code in the URL that the browser was sent to for tokens, and stores them.
    ///
    /// # Errors
    /// When the person or the authorization server said no.
    pub async fn finish(self, callback: &str) -> Result<(), LoginError> {
        if let Some(error) = parameter(callback, "error") {
            let why = parameter(callback, "error_description").unwrap_or(error);
            return Err(LoginError(format!("the authorization server said no: {why}")));
        }
        self.session.handle_callback_url(callback).await?;
        let credentials = self.received.load().await?.ok_or(AuthError::AuthorizationRequired)?;
        let Shared { url, file, .. } = &*self.login.0;
        let stored = Stored::new(url, &self.session.redirect_uri, self.client_secret, credentials);
        let _no_renewal = file.lock().await?;
        file.write(&stored)
    }
}

fn parameter(url: &str, name: &str) -> Option<String> {
    Some(Url::parse(url).ok()?.query_pairs().find(|(key, _)| key == name)?.1.into_owned())
}

fn must_be_private(url: &str) -> Result<(), LoginError> {
    let url = Url::parse(url).map_err(|error| LoginError(format!("an address is malformed: {error}")))?;
    let host = url.host_str().unwrap_or_default();
    let is_local = host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
    match url.scheme() {
        "https" => Ok(()),
        "http" if is_local => Ok(()),
        scheme => {
            Err(LoginError(format!("{scheme}://{host} is not https, so tokens would travel in the clear")))
        }
    }
}

impl From<AuthError> for LoginError {
    fn from(error: AuthError) -> Self {
        let deepest = std::iter::successors(error.source(), |cause| (*cause).source()).last();
        Self(deepest.map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}")))
    }
}
