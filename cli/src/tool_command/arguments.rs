//! From flags to arguments, by the tool's schema.

use clap::{Arg, ArgAction, Command, error::ErrorKind};
use noodle::Value;
use noodle_broker::{
    CatalogTool,
    flags::{Flag, FlagKind},
};
use noodle_schemas::Object;

use super::Terminal;
use crate::output::indented;

/// The arguments, and whether `--json` was given. Help comes as an error that is not for standard error.
pub async fn parse(
    name: &str,
    tool: &CatalogTool,
    words: &[&String],
    terminal: &dyn Terminal,
) -> Result<(Value, bool), clap::Error> {
    let flags = Flag::of(tool.view());
    // Most calls want no help, and writing it is most of the work.
    let quick = command(name, tool, &flags, false).try_get_matches_from(words);
    let mut matches = quick.or_else(|_| command(name, tool, &flags, true).try_get_matches_from(words))?;
    let wrong = |message: String| command(name, tool, &flags, true).error(ErrorKind::InvalidValue, message);
    let mut arguments: Object = match matches.get_one::<String>("input").map(String::as_str) {
        None => Ok(Object::new()),
        Some("-") => serde_json::from_slice(&terminal.input().await?),
        Some(text) => serde_json::from_str(text),
    }
    .map_err(|error| {
        wrong(format!(
            "--input takes a JSON object of at most 16 MiB: {}",
            error.to_string().chars().take(200).collect::<String>()
        ))
    })?;
    for flag in &flags {
        let Some(mut values) = matches.remove_many::<Value>(&flag.name) else { continue };
        let value = match values.next() {
            // An array may also come whole, which is the only way to give an empty one.
            Some(Value::Array(whole))
                if flag.repeats && values.len() == 0 && flag.value_schema().get("items").is_none() =>
            {
                whole.into()
            }
            first if flag.repeats => first.into_iter().chain(values).collect(),
            only => only.unwrap_or_default(),
        };
        if arguments.insert(flag.parameter.to_owned(), value).is_some() {
            return Err(wrong(format!(
                "`{}` is given both in --input and as --{}",
                flag.parameter, flag.name
            )));
        }
    }
    Ok((arguments.into(), matches.get_flag("json")))
}

fn command(name: &str, tool: &CatalogTool, flags: &[Flag<'_>], with_help: bool) -> Command {
    let argument = |flag: &Flag<'_>| {
        let kind = flag.kind;
        let mut arg = Arg::new(flag.name.clone())
            .long(flag.name.clone())
            .value_name(kind.placeholder())
            .value_parser(move |text: &str| kind.read(text));
        arg = arg.action(if flag.repeats { ArgAction::Append } else { ArgAction::Set });
        arg = if kind == FlagKind::Boolean {
            arg.num_args(0..=1).default_missing_value("true")
        } else {
            arg.allow_hyphen_values(true)
        };
        // The parameter's own spelling works too, unless it is another flag's.
        let is_word = flag.parameter.starts_with(|c: char| c.is_ascii_alphabetic())
            && flag.parameter.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        if is_word && !flag.name.starts_with("arg-") && flags.iter().all(|other| other.name != flag.parameter)
        {
            arg = arg.alias(flag.parameter.to_owned());
        }
        if flag.required && !flag.repeats {
            arg = arg.required_unless_present("input");
        }
        if with_help { arg.help(indented(&flag.help(), "")) } else { arg }
    };
    let command = Command::new("tool")
        .no_binary_name(true)
        .args(flags.iter().map(argument))
        .arg(
            Arg::new("input")
                .long("input")
                .value_name("JSON")
                .help("Arguments as one JSON object; `-` reads it from standard input"),
        )
        .arg(Arg::new("json").long("json").action(ArgAction::SetTrue).help("Print the whole result as JSON"));
    if !with_help {
        return command;
    }
    let required: String = flags
        .iter()
        .filter(|flag| flag.required)
        .map(|flag| format!(" --{} {}", flag.name, flag.kind.placeholder()))
        .collect();
    let usage = format!("{name} {} {}{required} [OPTIONS]", tool.manifest().id, tool.command_name());
    command.about(indented(&tool.declared().description, "")).override_usage(usage)
}
