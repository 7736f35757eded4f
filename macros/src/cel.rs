//! Finds the mistakes in an author's CEL that can be seen without its schema.

use cel_interpreter::parser::PrattParser;

const MAX_BYTES: usize = 4096;
const MAX_DEPTH: u16 = 32;
/// Macros are built without optimization, and the parser recurses; the compiler's own stack is not ours to use.
const STACK_BYTES: usize = 256 << 20;

pub fn check(source: &str) -> Result<(), String> {
    if source.len() > MAX_BYTES {
        return Err(format!("this check is over {MAX_BYTES} bytes: split it into several"));
    }
    std::thread::scope(|scope| {
        let parser =
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || parse(source));
        let parser = parser.map_err(|error| format!("cannot start the CEL parser: {error}"))?;
        parser.join().unwrap_or_else(|_| Err("this is not valid CEL".into()))
    })
}

fn parse(source: &str) -> Result<(), String> {
    let parser = PrattParser::new().enable_optional_syntax(true).enable_ident_escape_syntax(true);
    let expression = parser.max_recursion_depth(MAX_DEPTH).parse(source).map_err(|errors| {
        let first = errors.errors.first();
        let detail = first.map(|error| format!(", at character {}: {}", error.pos.1.max(1), error.msg));
        format!("this is not valid CEL{}", detail.unwrap_or_default())
    })?;
    let references = expression.references();
    if ["self", "args", "bot", "tool"].iter().any(|name| references.has_variable(name)) {
        Ok(())
    } else {
        Err("this check does not look at the value, which is called `self`: for example `self >= 1`".into())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_the_engine_reads_is_valid() {
        for source in ["self.?limit.orValue(0) < 5", "self[?0].hasValue()", "self.`dry-run`"] {
            assert_eq!(super::check(source), Ok(()));
        }
    }

    #[test]
    fn nesting_of_any_kind_gives_an_answer() {
        for (open, close) in
            [("(", ")"), ("[", "]"), ("!", ""), ("-", ""), ("", ".a"), ("", "+1"), ("a?b:", "")]
        {
            for count in [800, 2000, 100_000] {
                let source = format!("{}a{}", open.repeat(count), close.repeat(count));
                assert!(super::check(&source).is_err());
            }
        }
    }
}
