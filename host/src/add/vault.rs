//! Moves the secrets of one new connection into the state, and leaves `${NAME}` in their places.

use heck::ToShoutySnakeCase;

use crate::{Layout, Problem, config::secrets};

pub(super) struct Vault<'a> {
    layout: &'a Layout,
    connection: &'a str,
    new_names: Vec<String>,
}

impl<'a> Vault<'a> {
    pub fn new(layout: &'a Layout, connection: &'a str) -> Self {
        Self { layout, connection, new_names: Vec::new() }
    }

    /// `name` is the variable, header or flag that the text is the value of.
    pub fn move_secrets(&mut self, name: &str, text: &str) -> Result<String, Problem> {
        let (mut kept, mut done) = (String::new(), 0);
        for place in secrets::find(name, text) {
            let variable = self.store(name, text.get(place.clone()).unwrap_or_default())?;
            kept.extend([text.get(done..place.start).unwrap_or_default(), "${", &variable, "}"]);
            done = place.end;
        }
        Ok(kept + text.get(done..).unwrap_or_default())
    }

    /// Takes the first name that has this value or none. A variable of that name would be read in its place.
    fn store(&mut self, name: &str, value: &str) -> Result<String, Problem> {
        let name: String = name.chars().filter(char::is_ascii).collect();
        let (own, name) = (self.connection.to_shouty_snake_case(), name.to_shouty_snake_case());
        let name =
            name.strip_prefix(&format!("{own}_")).unwrap_or(if name.is_empty() { "SECRET" } else { &name });
        let mut variable = format!("{own}_{name}");
        for number in 2.. {
            let is_shadowed = std::env::var_os(&variable).is_some_and(|set| set != value);
            if !is_shadowed && secrets::path(self.layout, &variable).symlink_metadata().is_err() {
                secrets::store(self.layout, &variable, value)?;
                self.new_names.push(variable.clone());
                break;
            }
            if !is_shadowed && secrets::stored(self.layout, &variable).is_some_and(|stored| stored == value) {
                break;
            }
            variable = format!("{own}_{name}_{number}");
        }
        Ok(variable)
    }

    /// The names that were not in the state before.
    pub fn into_new_names(self) -> Vec<String> {
        self.new_names
    }
}

pub(super) fn discard(layout: &Layout, names: &[String]) -> Result<(), Problem> {
    let mut paths = names.iter().map(|name| secrets::path(layout, name));
    paths.try_for_each(|path| std::fs::remove_file(&path).map_err(|error| Problem::io(&path, &error)))
}
