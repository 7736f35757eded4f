//! Arguments that have been normalized and validated, and the decisions about them.

use std::{collections::HashMap, path::Path, sync::Arc};

use noodle::Arguments;
use noodle_policy::{Decision, Named};
use noodle_schemas::{Access, BotId, Mark, Refusal, RefusalCode};
use serde_json::Value;

use super::{Gathered, find};
use crate::{Broker, CatalogTool, Host, Profile, Workspace, workspace::Changes};

/// Each costs system calls, on a thread that other calls share.
const MAX_PATHS: usize = 4096;

/// Where arguments come from.
pub(crate) enum Given {
    ByCaller(Value),
    /// From an earlier [`Checked`].
    Again(Value),
}

pub(crate) struct Checked {
    pub bot: BotId,
    pub tool: Arc<CatalogTool>,
    pub arguments: Arc<Value>,
    pub named: Vec<Named>,
    /// Each marked path, and whether it is inside the workspace.
    pub paths: HashMap<String, bool>,
    /// The workspace that the paths were resolved in, if there are any.
    pub workspace: Option<Workspace>,
    pub approved: bool,
}

impl Checked {
    pub fn normalize_and_validate(
        bot: BotId,
        tool: &Arc<CatalogTool>,
        profile: &Profile,
        arguments: Given,
        mut on_refused_path: impl FnMut(&str),
    ) -> Result<Self, Refusal> {
        Self::prepare(bot, tool, profile, arguments, |workspace, path, access| {
            if access == Access::Write && path.ends_with('/') && !tool.loaded.takes_paths {
                let message =
                    "A new path cannot end in `/`. Give the whole new name, not the folder to put it in.";
                return Err(Refusal::new(RefusalCode::File, message));
            }
            workspace.resolve(path, access).inspect_err(|_| on_refused_path(path))
        })
    }

    fn prepare(
        bot: BotId,
        tool: &Arc<CatalogTool>,
        profile: &Profile,
        arguments: Given,
        mut resolve: impl FnMut(&Workspace, &str, Access) -> Result<Option<String>, Refusal>,
    ) -> Result<Self, Refusal> {
        let (mut paths, mut count) = (HashMap::new(), 0);
        let mut resolve = |path: &str, access| {
            count += 1;
            if count > MAX_PATHS {
                let message = format!("A call may name at most {MAX_PATHS} paths. Split it.");
                return Err(Refusal::new(RefusalCode::TooLarge, message));
            }
            let resolved = profile
                .workspace
                .as_ref()
                .map(|workspace| resolve(workspace, path, access))
                .transpose()?
                .flatten();
            let is_inside = resolved.is_some();
            let path = resolved.unwrap_or_else(|| path.to_owned());
            *paths.entry(path.clone()).or_insert(true) &= is_inside;
            Ok(path)
        };
        let prepared = match arguments {
            Given::ByCaller(arguments) => tool.policy().prepare(arguments, &mut resolve)?,
            Given::Again(arguments) => tool.policy().prepare_again(arguments, &mut resolve)?,
        };
        let (arguments, named) = prepared.into_parts();
        let workspace = profile.workspace.as_ref().filter(|_| !paths.is_empty()).cloned();
        Ok(Self {
            bot,
            tool: tool.clone(),
            arguments: Arc::new(arguments),
            named,
            paths,
            workspace,
            approved: false,
        })
    }

    pub async fn decide(&self, host: &dyn Host, profile: &Profile) -> Result<Decision, Refusal> {
        let facts = Gathered::for_call(host, profile, self).await?;
        Ok(self.tool.policy().decide(self.bot.as_str(), &self.arguments, &facts))
    }

    /// Decides on the bot, tools and rules as they are now, and gives the profile that allowed it.
    pub async fn decide_again(&self, broker: &Broker) -> Result<Arc<Profile>, Refusal> {
        let profile = broker.profile(&self.bot).await?;
        let tool = find(broker, &profile, self.tool.path())?;
        self.check_workspace(&profile)?;
        let decision = if Arc::ptr_eq(&tool.loaded, &self.tool.loaded) {
            self.decide(broker.host(), &profile).await?
        } else {
            // New rules may read defaults, and new marks may name other arguments. A path that the call has
            // already resolved stays as it is, since the call itself may have changed what is there.
            let arguments = Given::Again(Value::clone(&self.arguments));
            let anew =
                Self::prepare(self.bot.clone(), tool, &profile, arguments, |workspace, path, access| {
                    if self.paths.get(path) == Some(&true) {
                        Ok(Some(path.to_owned()))
                    } else {
                        workspace.resolve(path, access)
                    }
                })?;
            anew.decide(broker.host(), &profile).await?
        };
        match decision {
            Decision::Allow => Ok(profile),
            Decision::Ask { .. } if self.approved => Ok(profile),
            Decision::Ask { check, message } => {
                Err(Refusal::new(RefusalCode::Denied, format!("The call now needs approval: {message}"))
                    .by(check))
            }
            Decision::Deny(refusal) => Err(refusal),
        }
    }

    fn check_workspace(&self, profile: &Profile) -> Result<(), Refusal> {
        let Some(before) = &self.workspace else { return Ok(()) };
        let Some(now) = profile.workspace.as_ref().filter(|now| now.is_at(before)) else {
            return Err(Refusal::new(RefusalCode::OutsideWorkspace, "Your workspace has changed."));
        };
        if now == before {
            return Ok(());
        }
        self.files().try_for_each(|(access, path, pointer)| {
            let is_folder = now.dir().is_dir(path);
            // What the tool has read below a folder is not known, so any change to what is hidden counts.
            if is_folder && !now.hides_as(before) {
                return Err(
                    Refusal::new(RefusalCode::Hidden, "What is hidden from you has changed.").at(pointer)
                );
            }
            now.admit(path, access, is_folder).map_err(|refusal| refusal.at(pointer))
        })
    }

    /// Makes what the provider gets: the checked arguments, with a handle for each path.
    pub fn open(&self) -> Result<(Arguments, Changes), Refusal> {
        let files: Vec<_> = self.files().collect();
        // The checks have said this already, but nothing may open on their word alone.
        if let Some((.., pointer)) = files.iter().find(|(_, path, _)| self.paths.get(*path) != Some(&true)) {
            return Err(
                Refusal::new(RefusalCode::OutsideWorkspace, "Use a path inside your workspace.").at(*pointer)
            );
        }
        let mut arguments = self.arguments.clone();
        let (changes, handles) = match &self.workspace {
            Some(workspace) if self.tool.loaded.takes_paths => {
                for (_, path, pointer) in files {
                    let unusable =
                        || Refusal::new(RefusalCode::File, "This path cannot be passed on.").at(pointer);
                    let absolute =
                        if path == "." { workspace.path().to_owned() } else { workspace.path().join(path) };
                    let place = Arc::make_mut(&mut arguments).pointer_mut(pointer).ok_or_else(unusable)?;
                    *place = absolute.to_str().ok_or_else(unusable)?.into();
                }
                Default::default()
            }
            Some(workspace) => Changes::open(workspace, &files)?,
            None => Default::default(),
        };
        Ok((noodle::hosting::arguments(arguments, handles), changes))
    }

    /// The access, resolved path and pointer of each file argument.
    fn files(&self) -> impl Iterator<Item = (Access, &str, &str)> {
        self.named.iter().filter_map(|named| match named.mark {
            Mark::File(access) => Some((access, named.value.as_str(), named.pointer.as_str())),
            _ => None,
        })
    }

    /// How many descriptors it may hold while it runs.
    pub fn handles(&self) -> u32 {
        if self.tool.loaded.takes_paths {
            0
        } else {
            self.files().take(Workspace::MAX_HANDLES).count() as u32
        }
    }

    /// The folder that its paths are in, if it has any.
    pub fn place(&self) -> Option<&Path> {
        self.workspace.as_ref().map(Workspace::path)
    }

    /// The distinct values that have this mark.
    pub fn values_of(&self, mark: &Mark) -> Vec<&str> {
        let mut values: Vec<_> =
            self.named.iter().filter(|named| named.mark == *mark).map(|named| named.value.as_str()).collect();
        values.sort_unstable();
        values.dedup();
        values
    }
}
