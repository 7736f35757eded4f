//! Reads git's configuration, as git does, for what it has git run or include.

/// The hooks folder, file monitor and included files that it names, from the top of the repository.
pub(super) fn paths(configuration: &str) -> Vec<String> {
    let (mut lines, mut paths) = (configuration.lines(), Vec::new());
    while let Some(line) = lines.next() {
        let setting = line.split_once('=').filter(|_| !line.trim_start().starts_with(['#', ';']));
        let Some((key, rest)) = setting else { continue };
        let value = value(rest, &mut lines);
        // A key may follow its section on one line.
        paths.extend(match key.rsplit(']').next().unwrap_or(key).trim().to_ascii_lowercase().as_str() {
            "hookspath" => Some(value),
            "fsmonitor" => shlex::Shlex::new(&value).next().filter(|program| program.contains('/')),
            "path" => Some(std::path::Path::new(".git").join(value).to_string_lossy().into_owned()),
            _ => None,
        });
    }
    paths
}

/// What follows `=`, without quotes or a comment. After a backslash at the end, it goes on in the next line.
fn value<'t>(rest: &'t str, lines: &mut impl Iterator<Item = &'t str>) -> String {
    let (mut characters, mut value, mut is_quoted) = (rest.chars(), String::new(), false);
    while let Some(character) = characters.next() {
        match character {
            '"' => is_quoted = !is_quoted,
            '#' | ';' if !is_quoted => break,
            '\\' => match characters.next() {
                Some(escaped) => value.push(escaped),
                None => characters = lines.next().unwrap_or_default().chars(),
            },
            _ => value.push(character),
        }
    }
    value.trim().to_owned()
}
