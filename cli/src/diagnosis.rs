//! What this machine or the configuration lacks for the bundled tools.

use noodle::{Manifest, Need, hosting::find_program};
use noodle_host::config::Config;
use noodle_sandbox::{Sandbox, can_confine_extensions};

use crate::app::App;

/// The programs that Noodle itself may run: each one's name, Debian package and use.
const PROGRAMS: [[&str; 3]; 2] =
    [["git", "git", "`noodle diff` of revisions"], ["ssh", "openssh-client", "remote computers"]];

/// Warnings for `noodle check`.
pub fn warnings(app: &App, config: &Config) -> Vec<String> {
    let (providers, mut warnings) = (config.own_providers(&app.providers), Vec::new());
    let mut extensions = Vec::new();
    for provider in &providers {
        let manifest = provider.manifest();
        warnings.extend(missing_programs(&manifest).chain(undeclared(config, &manifest)));
        extensions.extend(provider.is_confined().then_some(manifest.id));
    }
    for [name, package, purpose] in PROGRAMS {
        let install = Some(format!("apt install {package}"));
        let manifest =
            Manifest { install, ..Manifest::new(purpose, "").needing(Need::Program(name.into()), "") };
        warnings.extend(missing_programs(&manifest));
    }
    if let Some(error) = can_confine_extensions().err().filter(|_| !extensions.is_empty()) {
        warnings.push(format!("{} will not start: {error}", extensions.join(", ")));
    }
    if let Err(error) = Sandbox::default().command("/bin/sh".as_ref(), &[]) {
        warnings
            .push(format!("`noodle run`, sandboxed servers, browsers and computers will not start: {error}"));
    }
    warnings
}

fn missing_programs(manifest: &Manifest) -> impl Iterator<Item = String> {
    let programs = manifest.needs.keys().filter(|need| need.program_names().next().is_some());
    programs
        .filter_map(|need| find_program(manifest, need).err())
        .map(|error| format!("{}: {error}", manifest.id))
}

fn undeclared(config: &Config, manifest: &Manifest) -> Vec<String> {
    let Some(kind) = manifest.resources.as_ref().map(|own| &own.kind) else { return Vec::new() };
    let is_declared = |id: &str| {
        config
            .declared(kind)
            .any(|own| own == id || (config.ignores_case(kind) && own.eq_ignore_ascii_case(id)))
    };
    let mut warnings = Vec::new();
    for bot in config.bots() {
        let assigned = config.permissions(bot).and_then(|profile| profile.assignments.get(kind));
        for id in
            assigned.iter().flat_map(|ids| ids.entries()).filter(|id| !id.contains('*') && !is_declared(id))
        {
            let key = toml_edit::Key::new(id);
            warnings.push(format!(
                "{bot} has the {kind} {id}, which is not declared: add [resources.{kind}.{key}]"
            ));
        }
    }
    warnings
}
