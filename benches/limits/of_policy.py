"""Arguments, schemas and rules."""

from rig import KIB, MIB, Client, Json, Limit, Project, Seen, compact, message, nested, tool, unless

REPO = {"type": "string", "format": "noodle-resource", "noodle/kind": "repo"}


def written(project: Project, size: int, *command: str) -> Seen:
    content = "x" * (size - len(compact({"path": "a", "content": ""})))
    arguments = {"path": "a", "content": content}
    if command:
        answer = project.run(*command, "files", "write", "--input", "-", stdin=compact(arguments))
    else:
        answer = project.call("files__write", arguments)
    return unless(answer.ok and (project.root / "a").read_text() == content, answer)


def by_mcp(project: Project, size: int) -> Seen:
    return written(project, size)


def by_command(project: Project, size: int) -> Seen:
    return written(project, size, "tool")


def by_messenger(project: Project, size: int) -> Seen:
    return written(project, size, "run", "--", "messenger", "tool")


def from_a_client(project: Project, size: int) -> Seen:
    line = compact(message("tools/call", {"name": "files__list", "arguments": {"path": "."}}, 9))
    return Client(project).exchange(line[:-1].ljust(size - 1) + "}").unless_it_has("stderr")


def passes(project: Project, schema: Json, arguments: Json, keys: str = "") -> Seen:
    """Whether a server with this schema gets the call. If not, also what `noodle check` says."""
    assigned = 'assigned = { repo = ["r"], site = ["example.org"] }'
    project.connect({"tools": [tool(schema)]}, f"declared = true\nunmarked = ['*']\n{keys}", assigned)
    seen = project.call("s__t", arguments).unless_it_has("got ")
    return seen and f"{seen} {project.run('check')}"


def argument_levels(project: Project, levels: int) -> Seen:
    return passes(project, {}, nested(levels, "a", {}))


def filled_defaults(project: Project, size: int) -> Seen:
    checks = [{"check": "self.text != ''", "message": "Not empty."}]
    text = {"type": "string", "default": "x" * (64 * KIB - 64)}
    items = {"type": "object", "properties": {"text": text}, "noodle/checks": checks}
    schema = {"properties": {"all": {"type": "array", "items": items}}}
    return passes(project, schema, {"all": [{}] * (size // (64 * KIB))})


def url_bytes(project: Project, size: int) -> Seen:
    url = {"type": "string", "format": "noodle-url", "noodle/kind": "site"}
    schema = {"properties": {"url": url}, "required": ["url"]}
    return passes(project, schema, {"url": "https://example.org/".ljust(size, "x")})


def schema_bytes(project: Project, size: int) -> Seen:
    empty = compact({"type": "object", "description": ""})
    return passes(project, {"description": "x" * (size - len(empty))}, {})


def schema_levels(project: Project, levels: int) -> Seen:
    return passes(project, nested(levels, "additionalProperties", {}), {})


def chain(project: Project, length: int) -> Seen:
    # The root is one, and each link two: a definition, and the reference in it.
    links, odd = divmod(length - 2, 2)
    steps: Json = {str(n): {"properties": {"a": {"$ref": f"#/$defs/{n + 1}"}}} for n in range(links)}
    steps[str(links)] = {"properties": {"a": {"type": "string"}}} if odd else {"type": "object"}
    return passes(project, {"$ref": "#/$defs/0", "$defs": steps}, {})


def subschemas(project: Project, count: int) -> Seen:
    return passes(
        project, {"properties": {"a": {"anyOf": [{"const": n} for n in range(count - 1)]}}}, {"a": 7}
    )


def union_levels(project: Project, levels: int) -> Seen:
    schema: Json = {"type": "integer"}
    for _ in range(levels - 1):
        schema = {"anyOf": [schema, {"type": "null"}]}
    return passes(project, {"properties": {"a": schema}}, {"a": 7})


def checks(project: Project, count: int) -> Seen:
    names = [f"p{n}" for n in range(count)]
    schema = {"properties": dict.fromkeys(names, REPO), "required": names}
    return passes(project, schema, dict.fromkeys(names, "r"))


def kind_name(project: Project, length: int) -> Seen:
    schema = {"properties": {"a": {**REPO, "noodle/kind": "k" * length}}, "required": ["a"]}
    saved = project.write("tools.json", compact([tool(schema)]))
    return project.run("compile", str(saved)).unless_it_has(f'assigned("{"k" * length}"')


def denies(project: Project, condition: str, content: str = "a") -> Seen:
    rule = f'name = "r"\ntools = ["files/write"]\nmessage = "It applies."\ndeny = {compact(condition)}'
    project.configure(f"[[rules]]\n{rule}")
    arguments = compact({"path": "a", "content": content})
    answer = project.run("tool", "files", "write", "--input", "-", stdin=arguments)
    return unless(answer.text.startswith("It applies."), answer)


def rule_bytes(project: Project, size: int) -> Seen:
    return denies(project, "args.content != '".ljust(size - 1, "x") + "'")


def rule_levels(project: Project, levels: int) -> Seen:
    return denies(project, "bot" + " + 'a'" * (levels - 2) + " != ''")


def rule_operators(project: Project, count: int) -> Seen:
    return denies(project, "1==1" + "&&1==1" * (count // 2 - 1) + "&&true" * (1 + count % 2))


def pattern_bytes(project: Project, size: int) -> Seen:
    return denies(project, f"args.content.matches('^{'a' * (size - 1)}')", "a" * size)


def compiled_pattern(project: Project, size: int) -> Seen:
    # A letter takes 32 bytes.
    return denies(project, f"!args.content.matches('(?:b{{32}}){{{size // KIB}}}')")


def glob_groups(project: Project, count: int) -> Seen:
    return denies(project, f"args.content.glob('{'{a,b}' * count}')", "a" * count)


def id_parts(project: Project, count: int) -> Seen:
    return denies(project, f"!assigned('repo'{', args.content' * count})")


def repeats(project: Project, count: int) -> Seen:
    restless = "".join(f"{n:b}" for n in range(100_000))
    return denies(project, "!args.content.matches('1[01]{320}[^01]')", restless[: count // 5])


def steps(project: Project, count: int) -> Seen:
    reads = "args.content.contains('b') || " * (count // 100_000)
    return denies(project, f"{reads}true", "a" * 6_400_000)


def linted_rules(project: Project, count: int) -> Seen:
    conditions = [f"args.path == '{max(n, 1)}'" for n in range(count)]
    rules = (
        f'[[rules]]\nname = "r{n}"\ntools = ["files/list"]\ndeny = "{own}"'
        for n, own in enumerate(conditions)
    )
    project.configure("\n".join(rules))
    return project.run("check").unless_it_has("decides nothing")


def held_calls(project: Project, count: int) -> Seen:
    project.configure('[[rules]]\nname = "r"\ntools = ["files/write"]\nask = "true"')
    client = Client(project)
    answers = [client.call("files__write", {"path": str(n), "content": ""}) for n in range(count)]
    return unless(all("It is held as" in answer.text for answer in answers), answers[-1])


LIMITS = [
    Limit("policy", "arguments | 16 MiB", 16 * MIB, by_mcp, "16 MiB"),
    Limit("policy", "arguments | 16 MiB", 16 * MIB, by_command, "16 MiB"),
    Limit("policy", "arguments | 16 MiB", 16 * MIB, by_messenger, "16 MiB", needs="bwrap"),
    Limit("embedding", "a whole MCP message, 64 MiB", 64 * MIB, from_a_client, "64 MiB"),
    Limit("policy", "arguments | 16 MiB and 64 levels", 64, argument_levels, "64 levels"),
    Limit("policy", "16 MiB more for filled defaults", 16 * MIB, filled_defaults, "16 MiB", step=64 * KIB),
    Limit("policy", "a URL | 64 KiB", 64 * KIB, url_bytes, "64 KiB"),
    Limit("policy", "a schema | 1 MiB", MIB, schema_bytes, "1 MiB"),
    Limit("policy", "123 levels", 123, schema_levels, "levels deep"),
    Limit("policy", "a chain of 1,024", 1024, chain, "1024 subschemas"),
    Limit("policy", "2,048 subschemas", 2048, subschemas, "2048 subschemas"),
    Limit("policy", "subschemas, 32 levels", 32, union_levels, "32 levels"),
    Limit("policy", "checks from one schema | 1,024", 1024, checks, "1024 places"),
    Limit("marks", "A kind is 1 to 64 letters", 64, kind_name, "64"),
    Limit("policy", "an expression | 16 KiB", 16 * KIB, rule_bytes, "16 KiB"),
    Limit("policy", "an expression | 16 KiB, 32 levels", 32, rule_levels, "32 levels"),
    Limit("policy", "2,048 operators", 2048, rule_operators, "2048 operators"),
    Limit("policy", "a pattern | 4 KiB", 4 * KIB, pattern_bytes, "4 KiB"),
    Limit("policy", "1 MiB compiled", 1000 * KIB, compiled_pattern, "limit of 1048576", step=50 * KIB),
    Limit("policy", "64 `{…}` groups", 64, glob_groups, "64 groups"),
    Limit("policy", "composite id | 8", 8, id_parts, "argument"),
    Limit("policy", "once for each repeat", 100_000, repeats, "5000000 steps", step=5_000_000),
    Limit("policy", "5,000,000 steps", 4_900_000, steps, "5000000 steps", step=200_000),
    Limit("reviewing", "more than 200 rules", 200, linted_rules, "loads, with 201 rules"),
    Limit("approvals", "At most 20 calls wait", 20, held_calls, "20 of yours"),
]
