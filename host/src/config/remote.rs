//! A connection's `oauth`, `resources` and `prompts`.

mod passing;

use std::{collections::BTreeSet, path::PathBuf};

pub use passing::{Passed, PassedEntry, PassedTable};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::{
    Config,
    secrets::{Expander, only_variable, written_out_at},
};
use crate::{Layout, Problem, Target};

/// A connection's `oauth`: what `noodle login` needs where it cannot find that out.
#[derive(Debug, Default, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OAuthSettings {
    /// A client that you have registered, or the URL of its metadata. Without one, Noodle registers itself.
    #[schemars(with = "Option<String>")]
    client_id: Option<Spanned<String>>,
    /// That client's secret, as `${NAME}`.
    #[schemars(with = "Option<String>")]
    pub(super) client_secret: Option<Spanned<String>>,
    /// What to ask for. By default, what the server names.
    scopes: Vec<String>,
    /// The port of the redirect, `http://127.0.0.1:PORT/callback`. By default, any that is free.
    port: u16,
}

/// What a login is made with, secrets filled in.
#[derive(Default)]
pub struct SignIn {
    /// The server's address.
    pub url: String,
    /// The client that the operator registered.
    pub client_id: Option<String>,
    /// Its secret.
    pub client_secret: Option<String>,
    /// What to ask for.
    pub scopes: Vec<String>,
    /// The port of the redirect, or 0 for any.
    pub port: u16,
}

impl Layout {
    /// Where a connection's login is kept.
    ///
    /// # Errors
    /// When no connection can have this name.
    pub fn login_file(&self, connection: &str) -> Result<PathBuf, Problem> {
        connection.parse::<noodle_schemas::ProviderId>().map_err(|error| Problem::new(error.to_string()))?;
        Ok(self.state().join("logins").join(format!("{connection}.json")))
    }
}

impl Config {
    /// How to sign in to a connection or, given its `url`, to one that is yet to be added.
    ///
    /// # Errors
    /// When it is unknown or takes no login, or a secret is missing.
    pub fn sign_in(&self, name: &str, url: Option<String>) -> Result<SignIn, Problem> {
        let Some(terms) = self.terms.get(name) else {
            let unknown = Problem::new(format!("there is no connection `{name}`"));
            let unknown =
                unknown.help(format!("to sign in before you add it: noodle login {name} --url URL"));
            return url.map(|url| SignIn { url, ..SignIn::default() }).ok_or(unknown);
        };
        let mut values =
            Expander { layout: self.layout(), workspace: None, secrets: BTreeSet::new(), files: Vec::new() };
        let unusable = |why: String| Problem::new(format!("cannot sign in to `{name}`: {why}"));
        let table = terms.table();
        if !table.takes_login() {
            return Err(unusable(
                "a login is for a server at a `url`, with no Authorization among its `headers`".into(),
            ));
        }
        let own = match Target::new(self, terms, None, &mut values).map_err(unusable)? {
            Target::Url { url: own, .. } if url.is_none_or(|url| url == own) => own,
            _ => return Err(unusable("it has another `url`".into()).help("leave --url out")),
        };
        let OAuthSettings { client_id, client_secret, scopes, port } =
            table.oauth.clone().map(Spanned::into_inner).unwrap_or_default();
        let mut expand = |text: Option<Spanned<String>>| {
            text.map(|text| values.expand("", text.get_ref())).transpose().map_err(unusable)
        };
        Ok(SignIn {
            url: own,
            client_id: expand(client_id)?,
            client_secret: expand(client_secret)?,
            scopes,
            port,
        })
    }

    pub(super) fn remote_problems(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        for (name, table) in &self.file.connections {
            problems.extend(self.terms.get(name.get_ref()).and_then(|terms| self.passing(terms).err()));
            let Some(place) = &table.oauth else { continue };
            let oauth = place.get_ref();
            if !table.takes_login() {
                problems.push(
                    self.at(place, "`oauth` goes with `url`, and with no Authorization among the `headers`"),
                );
            }
            match &oauth.client_secret {
                Some(secret) if only_variable(secret.get_ref()).is_none() => {
                    problems.push(written_out_at(&self.source, secret.span()))
                }
                Some(_) if oauth.client_id.is_none() => {
                    problems.push(self.at(place, "`client_secret` goes with `client_id`"))
                }
                _ => {}
            }
        }
        problems
    }
}

impl super::Connection {
    pub(crate) fn takes_login(&self) -> bool {
        self.url.is_some() && !self.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"))
    }
}
