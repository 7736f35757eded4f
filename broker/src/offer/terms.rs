//! Which of a server's resources and prompts a bot may have. No I/O.

use std::time::Duration;

use noodle_policy::{IdSet, ToolPattern};
use noodle_schemas::Object;

use super::OfferError;
use crate::Profile;

const MAX_URI_BYTES: usize = 8192;
const MAX_ID_BYTES: usize = 256;

/// What passes of one server's resources and prompts.
#[derive(Debug, Clone, PartialEq)]
pub struct Terms {
    /// A resource passes if one of these allows it.
    pub resources: Vec<UriPattern>,
    /// A prompt is held to the first of these that names it.
    pub prompts: Vec<PromptTerms>,
    /// Whether its tools have marks. Then nothing is completed.
    pub is_marked: bool,
    /// Whether one of those is on a path. Then no `file:` URI passes, since only a tool's paths are checked.
    pub marks_paths: bool,
    /// Whether its prompts are named `SERVER__PROMPT`.
    pub prefix: bool,
    /// How long it may take to answer.
    pub timeout: Duration,
}

/// A kind of resource that must be assigned.
#[derive(Debug, Clone, PartialEq)]
pub struct Kind {
    /// Its name.
    pub name: String,
    /// Whether its ids match in any case.
    pub ignore_case: bool,
}

/// URIs, in which `*` is any text and `{KIND}` is an id that the bot was assigned.
#[derive(Debug, Clone, PartialEq)]
pub struct UriPattern {
    written: String,
    /// The text before the first `*` or `{`.
    start: String,
    kind: Option<Kind>,
    rest: String,
}

/// Prompts, and the arguments that they may be given.
#[derive(Debug, Clone, PartialEq)]
pub struct PromptTerms {
    /// Their name, in which `*` is any text.
    pub name: String,
    /// The kind of an id that must be assigned, and the arguments that are its parts.
    pub mark: Option<(Kind, Vec<String>)>,
    /// Whether they take arguments at all.
    pub takes_arguments: bool,
}

impl Terms {
    /// What the record keeps of a URI that the bot may read: the rest of it may hold a secret.
    pub(super) fn resource(&self, profile: &Profile, uri: &str) -> Option<Vec<String>> {
        if uri.len() > MAX_URI_BYTES || self.keeps_back(uri) {
            return None;
        }
        self.resources.iter().find_map(|pattern| pattern.allows(profile, uri))
    }

    /// Whether some URI of the template could pass. Its fixed start may itself name something.
    pub(super) fn shows_template(&self, profile: &Profile, template: &str) -> bool {
        let fixed = template.split('{').next().unwrap_or_default();
        let could_pass = |pattern: &UriPattern| {
            pattern.start.starts_with(fixed) || pattern.allows(profile, fixed).is_some()
        };
        !self.keeps_back(template) && self.resources.iter().any(could_pass)
    }

    pub(super) fn prompt(&self, name: &str) -> Option<&PromptTerms> {
        self.prompts.iter().find(|terms| fits(&terms.name, name))
    }

    pub(super) fn passes_any_uri(&self) -> bool {
        self.resources.iter().any(|pattern| pattern.written == "*")
    }

    fn keeps_back(&self, uri: &str) -> bool {
        let scheme = uri.split_once(':').map(|(scheme, _)| scheme);
        let is_other = |scheme: &str| {
            scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
                && !scheme.eq_ignore_ascii_case("file")
        };
        self.marks_paths && !scheme.is_some_and(is_other)
    }
}

impl UriPattern {
    /// Reads a pattern. `ignores_case` is asked about its kind, if it has one.
    ///
    /// # Errors
    /// When `{KIND}` is where it would not bound the URI.
    pub fn new(written: &str, ignores_case: impl FnOnce(&str) -> bool) -> Result<Self, &'static str> {
        let (start, rest) = written.split_at(written.find(['*', '{']).unwrap_or(written.len()));
        let (name, rest) = match rest.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
            Some((name, rest)) => (Some(name), rest),
            None => (None, rest),
        };
        if rest.contains(['{', '}']) || name == Some("") {
            return Err("a URI has at most one `{KIND}`, and no `*` before it");
        }
        if name.is_some() && !(rest.is_empty() || rest.starts_with('/')) {
            return Err("`{KIND}` is followed by `/`, or ends the URI");
        }
        let kind = name.map(|name| Kind { name: name.to_owned(), ignore_case: ignores_case(name) });
        Ok(Self { written: written.to_owned(), start: start.to_owned(), kind, rest: rest.to_owned() })
    }

    /// The kind that it bounds.
    pub fn kind(&self) -> Option<&str> {
        self.kind.as_ref().map(|kind| kind.name.as_str())
    }

    /// Whether it stands for URIs without number, and no assignment bounds them.
    pub fn is_open(&self) -> bool {
        self.kind.is_none() && !self.rest.is_empty()
    }

    fn allows(&self, profile: &Profile, uri: &str) -> Option<Vec<String>> {
        let rest = uri.strip_prefix(&self.start)?;
        if self.written != "*" && could_lead_elsewhere(rest) {
            return None;
        }
        let named = format!("resource:{}", self.written);
        let Some(kind) = &self.kind else { return fits(&self.rest, rest).then(|| vec![named]) };
        // A query could name another id.
        if rest.contains(['?', '#']) && !self.rest.contains(['?', '#']) {
            return None;
        }
        let ends = rest.match_indices('/').map(|(end, _)| end).chain([rest.len()]);
        let mut splits = ends.take_while(|end| *end <= MAX_ID_BYTES).map(|end| rest.split_at(end));
        let (id, _) = splits.find(|(id, after)| fits(&self.rest, after) && kind.is_assigned(profile, id))?;
        Some(vec![named, format!("{}:{id}", kind.name)])
    }
}

impl PromptTerms {
    /// What the record keeps of a request that may be made.
    pub(super) fn check(
        &self,
        profile: &Profile,
        name: &str,
        arguments: &Object,
    ) -> Result<Vec<String>, OfferError> {
        let refuse = |why: String| Err(OfferError::Refused(why));
        let named =
            format!("prompt:{}", name.get(..name.floor_char_boundary(MAX_ID_BYTES)).unwrap_or_default());
        if !self.takes_arguments && !arguments.is_empty() {
            return refuse("This prompt may be given no arguments here.".into());
        }
        let Some((kind, keys)) = &self.mark else { return Ok(vec![named]) };
        let mut parts = Vec::new();
        for key in keys {
            // Some servers read keys without regard to case.
            let is_alone = arguments
                .keys()
                .filter(|own| own.to_uppercase().to_lowercase() == key.to_lowercase())
                .count()
                == 1;
            match arguments.get(key).and_then(|value| value.as_str()) {
                Some(part) if is_alone && (keys.len() == 1 || !part.contains('/')) => parts.push(part),
                _ => return refuse(format!("Give `{key}` once, as text that names your {}.", kind.name)),
            }
        }
        let id = parts.join("/");
        if !kind.is_assigned(profile, &id) {
            return refuse(format!("That {} is not assigned to you.", kind.name));
        }
        Ok(vec![named, format!("{}:{id}", kind.name)])
    }
}

impl Kind {
    fn is_assigned(&self, profile: &Profile, id: &str) -> bool {
        let covers = if self.ignore_case { IdSet::contains_in_any_case } else { IdSet::contains };
        profile.assignments.get(&self.name).is_some_and(|ids| covers(ids, id))
    }
}

fn fits(pattern: &str, text: &str) -> bool {
    ToolPattern::new(&format!("server/{pattern}")).matches("server", text)
}

/// Whether a server that decodes or tidies this part of a URI might end up above it.
fn could_lead_elsewhere(part: &str) -> bool {
    let lower = part.to_ascii_lowercase();
    part.contains(|c: char| c.is_control() || c == '\\')
        || ["%2e", "%2f", "%5c", "%25", "%0"].iter().any(|escape| lower.contains(escape))
        || lower.replace("%20", " ").split(['/', '?', '#', ';']).any(|segment| segment.trim() == "..")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(patterns: &[&str], marks_paths: bool) -> Terms {
        let resources =
            patterns.iter().map(|pattern| UriPattern::new(pattern, |kind| kind == "repo").unwrap()).collect();
        Terms {
            resources,
            prompts: Vec::new(),
            is_marked: true,
            marks_paths,
            prefix: true,
            timeout: Duration::MAX,
        }
    }

    #[test]
    fn a_uri_passes_only_within_its_pattern_and_the_assignments() {
        let profile = Profile::default().assign("repo", ["Acme/api", "acme/docs-*"]).assign("team", ["red"]);
        let terms =
            terms(&["repo://{repo}/contents/*", "team://{team}", "docs://guide/*", "about://"], false);
        for (uri, passes) in [
            ("repo://acme/api/contents/src/a%20b.rs", true),
            ("repo://ACME/docs-web/contents/a", true),
            ("team://red", true),
            ("docs://guide/a?page=2", true),
            ("about://", true),
            ("about://more", false),
            ("team://Red", false),
            ("team://red/x", false),
            ("team://redder", false),
            ("repo://acme/api-secret/contents/a", false),
            ("repo://acme/other/contents/acme/api/contents/a", false),
            ("repo://acme/api/issues/1", false),
            ("repo://acme/api/contents/../../other/contents/a", false),
            ("repo://acme/api/contents/%2E%2e/a", false),
            ("repo://acme/api/contents/%252e%252e/a", false),
            ("repo://acme/api/contents/..%2fa", false),
            ("repo://acme/api/contents/.\t./a", false),
            ("repo://acme/api/contents/..\\a", false),
            ("repo://acme/api/contents/a?repo=other", false),
            ("docs://guide/..;/secret", false),
        ] {
            assert_eq!(terms.resource(&profile, uri).is_some(), passes, "{uri}");
        }
        for (template, is_shown) in [
            ("repo://{owner}/{repo}/contents{/path*}", true),
            ("repo://acme/other/contents/{path}", false),
            ("docs://guide/x/{page}", true),
            ("user://{id}", false),
        ] {
            assert_eq!(terms.shows_template(&profile, template), is_shown, "{template}");
        }
    }

    #[test]
    fn no_file_passes_beside_a_path_mark() {
        for (uri, passes) in [
            ("file:///a", false),
            ("FILE:/a", false),
            (" file:///a", false),
            ("/a", false),
            ("/a:b", false),
            ("docs://a", true),
        ] {
            assert_eq!(terms(&["*"], true).resource(&Profile::default(), uri).is_some(), passes, "{uri}");
        }
    }

    #[test]
    fn a_kind_that_would_not_bound_the_uri_is_an_error() {
        for pattern in ["a://*/{repo}", "a://{repo}*", "a://{owner}/{repo}", "a://{repo", "a://{}"] {
            assert!(UriPattern::new(pattern, |_| false).is_err(), "{pattern}");
        }
    }
}
