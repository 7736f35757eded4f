//! The functions that rewritten expressions call: exact where the interpreter rounds, and paid for first.
//!
//! Their names begin with `@`, which no source text can spell.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use cel_interpreter::{
    Context, Env, ExecutionError,
    common::{
        functions::Function,
        types::{CelList, CelMap, CelMapKey, CelOptional, CelString, DYN_TYPE},
        value::{CowVal, Val},
    },
    extensions,
};

use super::{
    Op,
    budget::{BYTES_PER_STEP, spend},
    lend::{boolean, number},
    scalar::Scalar,
    test::{self, read, wrong_type},
};
use crate::{address, kinds::Kinds, number::Number};

type Arguments<'b, 'v> = Vec<CowVal<'b, 'v>>;
type Outcome<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

/// The scope above every evaluation. It is borrowed, so threads share no counter.
pub(super) static ROOT: LazyLock<Context<'static, 'static>> = LazyLock::new(|| {
    let functions: [(&str, &[usize], Function); 17] = [
        ("==", &[2], |arguments| binary(&arguments, equal)),
        ("in", &[2], |arguments| binary(&arguments, is_in)),
        ("<", &[2], |arguments| binary(&arguments, |left, right| ordered(Op::Less, left, right))),
        ("<=", &[2], |arguments| binary(&arguments, |left, right| ordered(Op::LessOrEqual, left, right))),
        ("+", &[2], add),
        ("-", &[2], |arguments| arithmetic(&arguments, i128::checked_sub, |left, right| left - right)),
        ("*", &[2], |arguments| arithmetic(&arguments, i128::checked_mul, |left, right| left * right)),
        ("/", &[2], |arguments| arithmetic(&arguments, i128::checked_div, |left, right| left / right)),
        ("%", &[2], |arguments| arithmetic(&arguments, i128::checked_rem, |left, right| left % right)),
        ("find", &[2], find),
        ("copy", &[1], copy),
        ("items", &[1], items),
        ("host", &[1], |arguments| Ok(CowVal::owned(CelString::from(test::host(scalar(&arguments, 0))?)))),
        ("url", &[1], url),
        ("skip", &[2], skip),
        ("function", &[1, 2], |arguments| standard(arguments, false)),
        ("method", &[2, 3, 4, 5], |arguments| standard(arguments, true)),
    ];
    let mut env = Env::default();
    for (name, counts, function) in functions {
        for count in counts {
            // A function that failed to be declared is an evaluation error, which refuses.
            let takes: Vec<_> = (0..*count).map(|_| DYN_TYPE).collect();
            let _ = env.add_overload(&own(name), &format!("{name}/{count}"), takes, function);
        }
    }
    Context::with_env(Arc::new(env))
});

/// The name under which one of these functions is declared.
pub(super) fn own(name: &str) -> String {
    format!("@@{name}")
}

/// CEL's own functions. Most tools need none, so they are declared when the first is called.
static STANDARD: LazyLock<Env> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    let _ = env.add_extension(extensions::strings);
    env
});

fn scalar<'a>(arguments: &'a [CowVal<'_, '_>], index: usize) -> Scalar<'a> {
    arguments.get(index).map_or(Scalar::Null, |argument| Scalar::of(argument.as_ref()))
}

fn pair<'a, 'v>(arguments: &'a [CowVal<'_, 'v>]) -> Result<[&'a (dyn Val + 'v); 2], ExecutionError> {
    match arguments {
        [left, right] => Ok([left.as_ref(), right.as_ref()]),
        _ => Err(ExecutionError::invalid_argument_count(2, arguments.len())),
    }
}

fn binary<'b, 'v>(
    arguments: &[CowVal<'b, 'v>],
    holds: fn(&dyn Val, &dyn Val) -> Result<bool, ExecutionError>,
) -> Outcome<'b, 'v> {
    let [left, right] = pair(arguments)?;
    holds(left, right).map(boolean)
}

/// A list's items or a map's keys.
fn elements<'b, 'v>(
    value: &'b (dyn Val + 'v),
) -> Result<impl Iterator<Item = &'b (dyn Val + 'v)>, ExecutionError> {
    let mut elements = value.as_iterable().ok_or_else(|| wrong_type(Kinds::LIST, Scalar::of(value)))?.iter();
    Ok(std::iter::from_fn(move || elements.next()))
}

fn get<'b, 'v>(
    container: &'b (dyn Val + 'v),
    index: &dyn Val,
) -> Result<Option<CowVal<'b, 'v>>, ExecutionError> {
    match container.as_indexer().map(|indexer| indexer.get(index)) {
        Some(Ok(value)) => Ok(Some(value)),
        _ => spend(1).map(|()| None),
    }
}

fn inside<'b, 'v>(optional: &'b (dyn Val + 'v)) -> Option<&'b (dyn Val + 'v)> {
    optional.downcast_ref::<CelOptional<'_>>()?.inner()
}

fn equal(left: &dyn Val, right: &dyn Val) -> Result<bool, ExecutionError> {
    let scalars = [Scalar::of(left), Scalar::of(right)];
    spend(
        1 + scalars.map(|scalar| scalar.as_str().map_or(0, str::len)).into_iter().min().unwrap_or(0)
            / BYTES_PER_STEP,
    )?;
    let size = |value: &dyn Val| value.as_sizer().map(|sizer| sizer.size());
    match scalars {
        [left, right] if left != right => Ok(false),
        [Scalar::Other(Kinds::OPTIONAL), _] => match (inside(left), inside(right)) {
            (Some(left), Some(right)) => equal(left, right),
            (left, right) => Ok(left.is_none() && right.is_none()),
        },
        [Scalar::Other(_), _] if size(left) != size(right) => Ok(false),
        [Scalar::Other(Kinds::LIST), _] => {
            all(elements(left)?.zip(elements(right)?).map(|(left, right)| equal(left, right)))
        }
        [Scalar::Other(_), _] => all(elements(left)?.map(|key| match (get(left, key)?, get(right, key)?) {
            (Some(left), Some(right)) => equal(left.as_ref(), right.as_ref()),
            _ => Ok(false),
        })),
        _ => Ok(true),
    }
}

/// Stops at the first that is not true, since only what is compared is paid for.
fn all(mut answers: impl Iterator<Item = Result<bool, ExecutionError>>) -> Result<bool, ExecutionError> {
    answers.find(|answer| *answer != Ok(true)).unwrap_or(Ok(true))
}

fn is_in(value: &dyn Val, container: &dyn Val) -> Result<bool, ExecutionError> {
    if Scalar::of(container) == Scalar::Other(Kinds::MAP) {
        return Ok(get(container, value)?.is_some());
    }
    elements(container)?.map(|item| equal(value, item)).find(|found| *found != Ok(false)).unwrap_or(Ok(false))
}

fn ordered(op: Op, left: &dyn Val, right: &dyn Val) -> Result<bool, ExecutionError> {
    spend(Scalar::of(left).as_str().map_or(0, str::len) / BYTES_PER_STEP)?;
    test::compare(op, Scalar::of(left), Scalar::of(right))
}

/// Exact on two integers, and in floating point otherwise.
fn arithmetic<'b, 'v>(
    arguments: &[CowVal<'b, 'v>],
    on_integers: fn(i128, i128) -> Option<i128>,
    on_floats: fn(f64, f64) -> f64,
) -> Outcome<'b, 'v> {
    let result = match (scalar(arguments, 0), scalar(arguments, 1)) {
        (Scalar::Number(Number::Int(left)), Scalar::Number(Number::Int(right))) => {
            on_integers(left, right).map(Number::Int)
        }
        (Scalar::Number(left), Scalar::Number(right)) => {
            Some(Number::Float(on_floats(left.to_float(), right.to_float())))
        }
        (Scalar::Number(_), other) | (other, _) => return Err(wrong_type(Kinds::NUMBER, other)),
    };
    let result = result.and_then(number).map(CowVal::Owned);
    result.ok_or_else(|| ExecutionError::function_error("arithmetic", "overflow, or division by zero"))
}

fn add<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    let [left, right] = pair(&arguments)?;
    match (Scalar::of(left), Scalar::of(right)) {
        (left @ Scalar::String(_), right) => Ok(CowVal::owned(CelString::from(
            [read(left, BYTES_PER_STEP)?, read(right, BYTES_PER_STEP)?].concat(),
        ))),
        (Scalar::Other(Kinds::LIST), Scalar::Other(Kinds::LIST)) => {
            list(elements(left)?.chain(elements(right)?))
        }
        _ => arithmetic(&arguments, i128::checked_add, |left, right| left + right),
    }
}

fn list<'a, 'b, 'v: 'a>(items: impl Iterator<Item = &'a (dyn Val + 'v)>) -> Outcome<'b, 'v> {
    let items = items.map(|item| pay_for_copy(item).map(|()| item.clone_as_boxed()));
    Ok(CowVal::owned(CelList::from(items.collect::<Result<Vec<_>, _>>()?)))
}

/// What is lent costs nothing to copy. What an expression built costs its size.
fn pay_for_copy(value: &dyn Val) -> Result<(), ExecutionError> {
    let owned = value.downcast_ref::<CelString<'_>>().filter(|text| text.as_borrowed().is_none());
    spend(1 + owned.map_or(0, |text| text.inner().len() / BYTES_PER_STEP))?;
    if let Some(list) = value.downcast_ref::<CelList<'_>>() {
        list.inner().iter().try_for_each(|item| pay_for_copy(item.as_ref()))
    } else if let Some(map) = value.downcast_ref::<CelMap<'_>>() {
        map.inner()
            .iter()
            .try_for_each(|(key, value)| pay_for_copy(key.inner()).and(pay_for_copy(value.as_ref())))
    } else {
        inside(value).map_or(Ok(()), pay_for_copy)
    }
}

fn copy<'b, 'v>(mut arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    let value = arguments.pop().ok_or_else(|| ExecutionError::invalid_argument_count(1, 0))?;
    pay_for_copy(value.as_ref()).map(|()| value)
}

/// `container[?index]`, to which null is no value.
fn find<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    let [container, index] = pair(&arguments)?;
    let found = get(inside(container).unwrap_or(container), index)?
        .filter(|value| Scalar::of(value.as_ref()) != Scalar::Null);
    Ok(CowVal::owned(found.map_or_else(CelOptional::none, |value| CelOptional::of(value.into_owned()))))
}

/// An optional as a list of one item or none.
fn items<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    list(arguments.iter().filter_map(|optional| inside(optional.as_ref())))
}

fn skip<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    let [items, count] = pair(&arguments)?;
    let Scalar::Number(Number::Int(count)) = Scalar::of(count) else {
        return Err(wrong_type(Kinds::INT, Scalar::of(count)));
    };
    let mut items = elements(items)?;
    spend(items.by_ref().take(usize::try_from(count.max(0)).unwrap_or(usize::MAX)).count())?;
    list(items)
}

/// The fields of what `url` gives, besides `port`.
pub(super) const URL_PARTS: [&str; 7] = ["scheme", "user", "host", "origin", "path", "query", "fragment"];

fn url<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    spend(URL_PARTS.len() * 4)?;
    let url = address::parse(read(scalar(&arguments, 0), 4)?)
        .map_err(|error| ExecutionError::function_error("url", error))?;
    let parts = [
        url.scheme(),
        url.username(),
        &url.host_str().unwrap_or_default().to_ascii_lowercase(),
        &url.origin().ascii_serialization(),
        &address::plain_path(&url),
        url.query().unwrap_or_default(),
        url.fragment().unwrap_or_default(),
    ]
    .map(|part| Box::new(CelString::from(part.to_owned())) as Box<dyn Val>);
    let port =
        number(Number::Int(url.port_or_known_default().unwrap_or(0).into())).map(|port| ("port", port));
    let fields =
        URL_PARTS.into_iter().zip(parts).chain(port).map(|(name, value)| (CelMapKey::from(name), value));
    Ok(CowVal::owned(CelMap::from(fields.collect::<HashMap<_, _>>())))
}

/// Calls the function of CEL's that the first argument names.
fn standard<'b, 'v>(mut arguments: Arguments<'b, 'v>, method: bool) -> Outcome<'b, 'v> {
    let name = arguments.drain(..1).next();
    let name = name.as_ref().and_then(|name| Scalar::of(name.as_ref()).as_str()).unwrap_or_default();
    pay_for_call(name, &arguments)?;
    let function = STANDARD.function(name).and_then(|declared| declared.find_overload(method, &arguments));
    let function = function.ok_or_else(|| no_overload(name, &arguments))?;
    let result = function(arguments)?;
    match Scalar::of(result.as_ref()) {
        Scalar::Number(value) if name == "uint" => Ok(number(value).map_or(result, CowVal::Owned)),
        _ => Ok(result),
    }
}

/// CEL's functions take no integer above `int`, which is a fault of the value and not of its type.
fn no_overload(name: &str, arguments: &[CowVal<'_, '_>]) -> ExecutionError {
    let types: Vec<_> = arguments.iter().map(|argument| argument.get_type().name().to_owned()).collect();
    if types.iter().any(|name| name == "uint") {
        return ExecutionError::function_error(name, "the integer is out of range");
    }
    ExecutionError::no_such_overload(name, types)
}

/// Pays for the time that a call takes and the memory that its result may need.
fn pay_for_call(name: &str, arguments: &[CowVal<'_, '_>]) -> Result<(), ExecutionError> {
    let [text, part, new] = [0, 1, 2].map(|index| scalar(arguments, index).as_str().unwrap_or_default());
    spend(1 + (text.len() + part.len() + new.len()) / BYTES_PER_STEP)?;
    let list = |index: usize| {
        arguments.get(index).map(AsRef::as_ref).ok_or_else(|| wrong_type(Kinds::LIST, Scalar::Null))
    };
    match name {
        "replace" => spend(text.matches(part).count().saturating_mul(new.len() + 8) / BYTES_PER_STEP),
        "split" => spend(2 * text.matches(part).count()),
        "indexOf" | "lastIndexOf" => spend(text.len().saturating_mul(part.len() + 8) / BYTES_PER_STEP),
        "join" => pay_for_text(list(0)?, 1 + part.len() / BYTES_PER_STEP),
        "format" => pay_for_text(list(1)?, 8),
        _ => Ok(()),
    }
}

/// Pays for writing a value out, with this many steps for each thing in it.
fn pay_for_text(value: &dyn Val, each: usize) -> Result<(), ExecutionError> {
    let scalar = Scalar::of(value);
    spend(each + scalar.as_str().map_or(0, str::len) / BYTES_PER_STEP)?;
    if !scalar.kind().meets(Kinds::LIST | Kinds::MAP) {
        return Ok(());
    }
    elements(value)?.try_for_each(|element| {
        pay_for_text(element, each)?;
        let member = if scalar.kind() == Kinds::MAP { get(value, element)? } else { None };
        member.map_or(Ok(()), |member| pay_for_text(member.as_ref(), each))
    })
}
