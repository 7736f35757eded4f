//! What this machine or the configuration lacks for the bundled tools.

use noodle_host::config::Config;

use crate::app::App;

/// Warnings for `noodle check`.
pub fn warnings(app: &App, config: &Config) -> Vec<String> {
    let mut warnings = Vec::new();
    for manifest in config.own_providers(&app.providers).iter().map(|provider| provider.manifest()) {
        let programs = manifest.needs.keys().filter(|need| need.program_names().next().is_some());
        let missing = programs.filter_map(|need| noodle::hosting::find_program(&manifest, need).err());
        warnings.extend(missing.map(|error| format!("{}: {error}", manifest.id)));
    }
    warnings
}
