//! What every confined process is denied, agent or server.

use std::{collections::BTreeMap, ffi::OsString, io, sync::Arc};

use noodle_broker::Workspace;
use noodle_host::Layout;
use noodle_sandbox::{CERTIFICATE_VARIABLES, PROXY_VARIABLES, Rescan, Reserved, Sandbox};

/// A sandbox in which the state is hidden, the configuration is read-only, no other workspace shows, and its own has its hidden and
/// protected paths. Blocks.
pub fn sandbox(layout: &Layout, workspace: Option<(&Workspace, bool)>) -> io::Result<Sandbox> {
    let state = layout.private("")?;
    let mounts = |(workspace, writable): (&Workspace, bool)| {
        let survey = workspace.survey()?;
        let reserved = survey
            .reserved
            .into_iter()
            .filter(|_| writable)
            .map(|(path, is_folder)| Reserved { path, is_folder })
            .collect();
        let root = workspace.path().to_owned();
        Ok::<_, io::Error>(noodle_sandbox::Workspace {
            root,
            writable,
            hidden: survey.hidden,
            protected: survey.protected,
            reserved,
        })
    };
    // The whole folder, unless a workspace lies in it, since a file alone would be replaced by each edit.
    let folder = layout.folder().canonicalize()?;
    let read_only = match workspace {
        Some((workspace, _)) if workspace.path().starts_with(&folder) => {
            vec![layout.file().to_owned(), layout.snapshots()]
        }
        _ => vec![folder, layout.file().canonicalize()?],
    };
    let read_only = read_only.into_iter().filter(|path| path.exists()).collect();
    Ok(Sandbox {
        workspace: workspace.map(mounts).transpose()?,
        rescan: workspace
            .map(|(workspace, _)| workspace.clone())
            .map(|workspace| rescan(move || Some(workspace.clone()))),
        hide: vec![state],
        veil: noodle_host::config::workspace_folders(layout)
            .map_err(|problem| io::Error::other(problem.to_string()))?,
        read_only,
        ..Sandbox::default()
    })
}

/// Finds the hidden paths of whatever workspace is current.
pub fn rescan(current: impl Fn() -> Option<Workspace> + Send + Sync + 'static) -> Rescan {
    Rescan(Arc::new(move || {
        current().and_then(|workspace| workspace.survey().ok()).unwrap_or_default().hidden
    }))
}

/// The variables that any program needs, and those that are named, from this process's environment.
pub fn environment<'a>(named: impl IntoIterator<Item = &'a str>) -> BTreeMap<OsString, OsString> {
    let basics = ["HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "PATH", "TZ", "USER"];
    let names = basics.into_iter().chain(CERTIFICATE_VARIABLES).chain(PROXY_VARIABLES).chain(named);
    names.filter_map(|name| Some((name.into(), std::env::var_os(name)?))).collect()
}
