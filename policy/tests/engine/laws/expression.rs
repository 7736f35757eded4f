//! Conditions on arguments of a given type. Many are ill-typed or unguarded on purpose.

use super::{
    dice::Dice,
    spec::{Fields, KEYS, Spec},
};

/// What can be said of `$` whatever its type; the checker has to tell which of them fit.
#[rustfmt::skip]
const TESTS: [&str; 40] = [
    "$ == 'mine'", "$ in ['mine', 'ada']", "$.startsWith('a')", "$.matches('^a.*[0-9i]$')", "$ < 'b'", "($ + 'x').endsWith('ex')",
    "$.split('/').exists(p, p == 'api')", "$.upperAscii().contains('A')", "size($) > 1", "string($) != '1'",
    "$ > 1", "1 >= $", "$ == 1.0", "$ + 1 == 2", "$ * 2 < 3", "$ / 2 == 1", "$ % 2 == 0", "-$ < 0", "$ in [0, 0.5]", "double($) / 2.0 > 0.4",
    "$", "!$", "($ ? 1 : 2) == 1", "$ == null", "$ != null && size($) > 0", "$ == []", "size($ + $) > 2", "'mine' in $", "'a' in $", "$.join() == ''",
    "$[?0].hasValue()", "$.?a.orValue('') == 'mine'", "$.?a.?b.orValue(0) > 0", "has($.b)", "[$, $][1] == $", "{'k': $}.k == $",
    "type($) == string && $ > 'b'", "type($) != int || $ % 2 == 0", "type($) == list ? size($) > 1 : $ == 1", "optional.of($).optMap(o, size(o)).orValue(0) > 1",
];

pub fn condition(dice: &mut Dice<'_>, variables: &[(String, &Spec)], depth: usize) -> String {
    let inner = |dice: &mut Dice<'_>| condition(dice, variables, depth - 1);
    match if depth == 0 { 0 } else { dice.below(10) } {
        6 => format!("({} && {})", inner(dice), inner(dice)),
        7 => format!("({} || {})", inner(dice), inner(dice)),
        8 => format!("!({})", inner(dice)),
        9 => format!("({} ? {} : {})", inner(dice), inner(dice), inner(dice)),
        _ => {
            let (name, spec) = dice.pick(variables);
            about(dice, name, spec, variables, depth)
        }
    }
}

/// Something about a value, or about one inside it.
fn about(
    dice: &mut Dice<'_>,
    path: &str,
    spec: &Spec,
    variables: &[(String, &Spec)],
    depth: usize,
) -> String {
    let guarded = |dice: &mut Dice<'_>, guard: String, test: String| match dice.below(6) {
        0..=2 => format!("({guard} && {test})"),
        3 => format!("(!({guard}) || {test})"),
        4 => format!("({guard} ? {test} : false)"),
        _ => test,
    };
    let field = |dice: &mut Dice<'_>, key: &str, spec: &Spec| {
        let (read, has) = if key.len() == 1 {
            (format!("{path}.{key}"), format!("has({path}.{key})"))
        } else {
            (format!("{path}[{key:?}]"), format!("{key:?} in {path}"))
        };
        let test = about(dice, &read, spec, variables, depth);
        guarded(dice, has, test)
    };
    let any_field = |dice: &mut Dice<'_>, fields: &Fields| {
        let (key, (spec, _)) = fields.iter().nth(dice.below(fields.len())).unwrap();
        field(dice, key, spec)
    };
    let suited = match spec {
        Spec::Text | Spec::Resource(_) | Spec::File => 0..10,
        Spec::Integer | Spec::Number => 9..20,
        Spec::Boolean => 20..23,
        _ => 23..40,
    };
    let variable = format!("v{}", variables.len());
    match spec {
        _ if dice.one_in(10) => format!("({})", dice.word(&TESTS).replace('$', path)),
        Spec::Object(fields) | Spec::Tree(fields) => any_field(dice, fields),
        Spec::Tagged(variants) => {
            let fields = dice.pick(variants);
            any_field(dice, fields)
        }
        Spec::Tuple(items) => {
            let index = dice.below(items.len());
            about(dice, &format!("{path}[{index}]"), &items[index], variables, depth)
        }
        Spec::Nullable(inner) => {
            let test = about(dice, path, inner, variables, depth);
            guarded(dice, format!("{path} != null"), test)
        }
        Spec::Untagged(branches) => {
            let branch = dice.pick(branches);
            let test = about(dice, path, branch, variables, depth);
            let guard = format!("type({path}) == {}", dice.word(&["map", "string", "int", "list"]));
            guarded(dice, guard, test)
        }
        Spec::Map(item) if dice.one_in(2) => {
            let key = dice.word(&KEYS);
            field(dice, key, item)
        }
        Spec::List(item) | Spec::Map(item) if depth > 0 => {
            let value =
                if matches!(spec, Spec::Map(_)) { format!("{path}[{variable}]") } else { variable.clone() };
            let body = condition(dice, &[variables, &[(value, item)]].concat(), depth - 1);
            let form = dice.word(&[
                "$.all(#)",
                "$.exists(#)",
                "$.exists_one(#)",
                "(size($.filter(#)) > 0)",
                "(true in $.map(#))",
            ]);
            form.replace('$', path).replace('#', &format!("{variable}, {body}"))
        }
        _ => format!("({})", dice.word(&TESTS[suited]).replace('$', path)),
    }
}

/// Tokens in any order.
pub fn soup(dice: &mut Dice<'_>) -> String {
    const TOKENS: &str = "args . .? a b c ( ) [ [? ] { } , : ? && || ! == != < >= + - * / % in has( size( type( int( string( url( host( \
        .all(v, .map(v, .filter(v, .optMap(v, v .orValue( .value() .or( optional.of( optional.none() .split( .join( .format( .substring( \
        .replace( .indexOf( .matches( .glob( skip( assigned( bot tool .name true null 0 1 2.5 1u 9223372036854775807 '' 'a' '%d' 'é' string map";
    let tokens: Vec<_> = TOKENS.split_whitespace().collect();
    dice.several(24, |dice| dice.word(&tokens)).join(" ")
}
