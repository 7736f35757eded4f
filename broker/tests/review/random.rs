//! Random policies, changes to them, and calls.

use fastrand::Rng;
use noodle::{Value, json};

use crate::world::World;

const TOOLS: [&str; 2] = ["a", "b"];
const BOTS: [&str; 2] = ["ann", "bob"];
const PARAMETERS: [&str; 11] =
    ["repo", "n", "ratio", "mode", "branch", "force", "tags", "options", "path", "target", "page"];
const IDS: [&str; 9] =
    ["acme/api", "acme/web", "Acme/API", "acme/*", "acme/a*", "*/api", "*/*", "acme/*i", "other/x"];
const PATHS: [&str; 7] = ["secrets/", "secrets/a.txt", "*.txt", "!secrets/a.txt", "!*.txt", "!.env", "docs"];
const PATTERNS: [&str; 5] = ["p", "p/a", "p/b", "p/*", "*/a"];
const MODES: [&str; 4] = ["read", "write", "admin", "none"];
const BRANCHES: [&str; 6] = ["main", "dev", "release/1", "release/2", "rel", "fix.lock"];

/// What was changed. The first five are everyday changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edit {
    Assignment,
    Bound,
    Values,
    NewRule,
    RuleLiteral,
    Rule,
    Schema,
    Mark,
    Annotation,
    Bot,
}

pub struct Random(pub Rng);

impl Random {
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, odds: u8) -> bool {
        self.0.u8(..odds) == 0
    }

    fn some<T: Clone>(&mut self, choices: &[T], most: usize) -> Vec<T> {
        let mut all = choices.to_vec();
        self.0.shuffle(&mut all);
        all.truncate(self.0.usize(..=most));
        all
    }

    fn maybe(&mut self, value: Value) -> Value {
        if self.0.bool() { value } else { Value::Null }
    }

    pub fn world(&mut self) -> World {
        let is_connection = self.0.bool();
        let mut world = World(json!({"connection": is_connection, "tools": {}, "bots": {}}));
        for tool in TOOLS {
            let mut names = self.some(&PARAMETERS, 6);
            names.extend(["n", "mode", "repo", "branch", "target"]);
            let properties: Value = names.iter().map(|name| (*name, self.parameter(name))).collect();
            let required: Vec<_> =
                PARAMETERS.into_iter().filter(|own| names.contains(own) && self.one_in(4)).collect();
            let schema = json!({"type": "object", "properties": properties, "required": required});
            world = world
                .with(&json!({"tools": {tool: {"inputSchema": schema, "annotations": self.annotations()}}}));
        }
        for bot in BOTS {
            let assigned = json!({"repo": self.some(&IDS, 3), "site": self.some(&["docs.rs", "*.rs"], 2)});
            world = world
                .with(&json!({"bots": {bot: {"workspace": "..", "grants": ["p"], "assigned": assigned}}}));
        }
        let rules = self.some(&[Edit::NewRule; 5], 5);
        for edit in [&[Edit::Mark; 4][..], &rules, &self.some(&[Edit::Bot, Edit::Schema], 2)].concat() {
            world = Some(self.edit(&world, edit)).filter(|own| own.catalog().is_some()).unwrap_or(world);
        }
        world
    }

    fn annotations(&mut self) -> Value {
        json!({"readOnlyHint": self.one_in(3), "destructiveHint": self.0.bool()})
    }

    fn parameter(&mut self, name: &str) -> Value {
        let text = json!({"type": "string"});
        let variant = |tag: &str, key: &str, schema: Value| json!({"type": "object", "properties": {"kind": {"const": tag}, key: schema}, "required": ["kind", key]});
        let closed = |key: &str, most: u8| json!({"type": "object", "properties": {key: {"maximum": most}}, "required": [key], "additionalProperties": false});
        match name {
            "n" => {
                json!({"type": "integer", "minimum": self.maybe(json!(2)), "maximum": self.maybe(json!(6)), "default": self.maybe(json!(5))})
            }
            "ratio" => {
                json!({"type": self.pick(&[json!("number"), json!(["number", "null"]), json!(["integer", "string"])])})
            }
            "mode" => json!({"type": "string", "enum": MODES[..self.0.usize(2..=4)]}),
            "branch" => json!({"type": "string", "default": self.maybe(json!("main"))}),
            "force" => json!({"type": "boolean", "default": self.maybe(json!(true))}),
            "tags" => json!({"type": "array", "items": text, "maxItems": self.maybe(json!(2))}),
            "options" => {
                json!({"type": "object", "properties": {"depth": {"type": "integer"}, "label": text}})
            }
            "target" => {
                let repo = json!({"type": "string", "format": "noodle-resource", "noodle/kind": "repo"});
                let branches = [
                    variant("repo", "id", repo),
                    variant("count", "id", json!({"type": "integer", "maximum": self.0.u8(3..7)})),
                    json!({"type": "integer", "maximum": self.0.u8(3..7)}),
                    json!({"type": "integer", "minimum": self.0.u8(3..7)}),
                    json!({"type": "object", "properties": {"id": text}}),
                    closed("id", self.0.u8(3..7)),
                    closed("kind", 0),
                    text,
                ];
                json!({self.pick(&["anyOf", "oneOf"]): Vec::from_iter(self.some(&branches, 3).into_iter().chain([json!({"type": "null"})]))})
            }
            _ => text,
        }
    }

    fn comparison(&mut self) -> String {
        let (order, number) = (self.pick(&["<", "<=", ">", ">=", "==", "!="]), self.0.u8(1..9));
        let (branch, branches) = (self.pick(&BRANCHES), json!(self.some(&BRANCHES, 3)));
        let guarded = |key: &str, test: String| format!("(has(args.{key}) && {test})");
        match self.0.u8(..21) {
            0..=3 => guarded("n", format!("args.n {order} {number}")),
            4 => guarded("ratio", format!("type(args.ratio) == double && args.ratio {order} {number}.5")),
            5 => guarded("mode", format!("args.mode in {}", json!(self.some(&MODES[..2], 2)))),
            6 => guarded("branch", format!("args.branch == {branch:?}")),
            7 => guarded("branch", format!("args.branch in {branches}")),
            8 => guarded(
                "branch",
                format!("args.branch.{}({branch:?})", self.pick(&["startsWith", "endsWith", "contains"])),
            ),
            9 => guarded("force", "args.force".into()),
            10 => guarded("tags", format!("size(args.tags) {order} {}", number % 4)),
            11 => guarded("tags", format!("args.tags.exists(tag, tag == {branch:?})")),
            12 => {
                guarded("options", format!("has(args.options.depth) && args.options.depth {order} {number}"))
            }
            13 => guarded("repo", "assigned(\"repo\", args.repo)".into()),
            14 => guarded("repo", "args.repo == \"acme/api\"".into()),
            15 => guarded("branch", format!("int(args.branch) {order} {number}")),
            16 => guarded("page", "host(args.page) == \"docs.rs\"".into()),
            17 => format!("has(args.{})", self.pick(&PARAMETERS)),
            18 => format!("args.?branch.orValue(\"dev\") == {branch:?}"),
            19 => self
                .pick(&["tool.read_only", "tool.destructive", "tool.name == \"a\"", "bot == \"ann\""])
                .into(),
            _ => format!("size(args) {order} {}", number % 4),
        }
    }

    fn condition(&mut self, depth: u8) -> String {
        match self.0.u8(..if depth == 0 { 1 } else { 9 }) {
            0..=3 => self.comparison(),
            4 => format!("!({})", self.condition(depth - 1)),
            5 | 6 => format!("({} && {})", self.condition(depth - 1), self.condition(depth - 1)),
            7 => format!("({} || {})", self.condition(depth - 1), self.condition(depth - 1)),
            _ => format!("({} ? {} : {})", self.comparison(), self.comparison(), self.comparison()),
        }
    }

    fn key(&mut self, table: &Value) -> String {
        let keys: Vec<_> = table.as_object().into_iter().flatten().map(|(key, _)| key.clone()).collect();
        if keys.is_empty() { String::new() } else { self.pick(&keys) }
    }

    pub fn edit(&mut self, world: &World, edit: Edit) -> World {
        let (tool, bot, rule) = (self.pick(&TOOLS), self.pick(&BOTS), self.key(&world.0["rules"]));
        let schema = &world.0["tools"][tool]["inputSchema"];
        let in_schema = |patch: Value| json!({"tools": {tool: {"inputSchema": patch}}});
        let of = |name: &str, patch: Value| in_schema(json!({"properties": {name: patch}}));
        let (number, effect) = (json!(self.0.u8(1..9)), self.pick(&["deny", "ask", "allow"]));
        let condition = world.0["rules"][&rule]["condition"].as_str().unwrap_or_default();
        world.with(&match edit {
            Edit::Assignment => json!({"bots": {bot: {"assigned": {"repo": self.some(&IDS, 3)}}}}),
            Edit::Bound => {
                let keyword = self.pick(&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]);
                of("n", json!({keyword: if self.one_in(4) { Value::Null } else { number }}))
            }
            Edit::Values => of("mode", json!({"enum": Vec::from_iter(self.some(&MODES[1..], 3).into_iter().chain(["read"]))})),
            Edit::NewRule => {
                let (name, condition) = (format!("r{}", self.0.u32(..)), self.condition(2));
                json!({"rules": {name: {"tools": [self.pick(&PATTERNS)], "effect": effect, "condition": condition}}})
            }
            Edit::RuleLiteral | Edit::Rule if rule.is_empty() => json!({}),
            Edit::RuleLiteral => {
                let (mut edited, digit) = (condition.to_owned(), condition.find(|own: char| own.is_ascii_digit()));
                match digit.filter(|at| condition[..*at].ends_with(' ')) {
                    Some(at) => edited.replace_range(at..=at, &number.to_string()),
                    None => edited = edited.replacen("args.branch in [\"", "args.branch in [\"dev\", \"", 1),
                }
                json!({"rules": {rule: {"condition": edited}}})
            }
            Edit::Rule => json!({"rules": {rule: match self.0.u8(..7) {
                0 => Value::Null,
                1 => json!({"effect": effect}),
                2 => json!({"tools": [self.pick(&PATTERNS)]}),
                3 => json!({"bots": self.maybe(json!([bot]))}),
                4 => json!({"condition": self.condition(2)}),
                _ => json!({"condition": format!("{condition} {} {}", self.pick(&["&&", "||"]), self.comparison())}),
            }}}),
            Edit::Schema => {
                let (name, present) = (self.pick(&PARAMETERS), self.key(&schema["properties"]));
                let open = self.pick(&[json!(true), json!(false), json!({"type": "string"}), Value::Null]);
                match self.0.u8(..13) {
                    10.. => {
                        let (mut target, other) = (schema["properties"]["target"].clone(), self.parameter("target"));
                        let first = |union: &Value| union.as_object()?.values().next()?.get(0).cloned();
                        let branches = target.as_object_mut().and_then(|own| own.values_mut().next()?.as_array_mut());
                        let Some(branches) = branches else { return world.with(&of("target", other)) };
                        match self.0.u8(..3) {
                            0 => branches[0] = first(&other).unwrap(),
                            1 if branches.len() > 1 => drop(branches.remove(0)),
                            _ => branches[0]["maximum"] = number,
                        }
                        of("target", target)
                    }
                    0 => of(&present, Value::Null),
                    1 | 2 => return world.with(&of(name, Value::Null)).with(&of(name, self.parameter(name))),
                    3 => in_schema(json!({"required": self.some(&[&present, name, "n"], 1)})),
                    4 => in_schema(json!({"additionalProperties": open})),
                    5 => of("options", json!({"additionalProperties": open, "properties": self.maybe(json!({}))})),
                    6 => of("branch", json!({"default": self.pick(&[json!("main"), json!("dev"), Value::Null])})),
                    7 => of("branch", json!({self.pick(&["minLength", "maxLength"]): self.maybe(number)})),
                    8 => of("branch", json!({"pattern": self.pick(&[json!("^re"), json!("^rel"), Value::Null])})),
                    _ => of("n", json!({"not": self.maybe(json!({"maximum": number}))})),
                }
            }
            Edit::Mark => self.mark(world, tool),
            Edit::Annotation => json!({"tools": {tool: {"annotations": self.annotations()}}}),
            Edit::Bot => match self.0.u8(..7) {
                0 | 1 => json!({"bots": {bot: {self.pick(&["without", "read_only"]): self.some(&PATTERNS, 1)}}}),
                2..=4 => json!({"bots": {bot: {self.pick(&["hidden", "protected"]): self.some(&PATHS, 3)}}}),
                5 => json!({"bots": {bot: {"grants": self.some(&["p"], 1), "workspace": self.maybe(json!(".."))}}}),
                _ => json!({"ignore_case": self.some(&["repo"], 1)}),
            },
        })
    }

    fn mark(&mut self, world: &World, tool: &str) -> Value {
        let (name, mark) = match self.0.u8(..4) {
            0 => (
                "repo",
                json!({"format": "noodle-resource", "noodle/kind": self.pick(&["repo", "repo", "site"])}),
            ),
            1 => ("page", json!({"format": "noodle-url", "noodle/kind": "site"})),
            2 => ("path", json!({"format": "noodle-file", "noodle/access": self.pick(&["read", "write"])})),
            _ => (
                "n",
                json!({"noodle/checks": [{"check": format!("self {} {}", self.pick(&["<", ">"]), self.0.u8(1..9))}]}),
            ),
        };
        let schema = &world.0["tools"][tool]["inputSchema"];
        let is_dropped = self.one_in(3);
        if world.0["connection"] == true && name != "n" {
            let overlay = json!({"mark": mark, "at": [format!("/{name}")], "optional": self.0.bool()});
            return json!({"marks": {tool: {name: if is_dropped { Value::Null } else { overlay }}}});
        }
        let mut required = schema["required"].as_array().unwrap().clone();
        required.extend(Some(json!(name)).filter(|own| name != "n" && !required.contains(own)));
        let keys = mark.as_object().unwrap().iter();
        let mut patch: Value =
            keys.map(|(key, own)| (key, if is_dropped { Value::Null } else { own.clone() })).collect();
        patch["type"] = json!(if name == "n" { "integer" } else { "string" });
        json!({"tools": {tool: {"inputSchema": {"properties": {name: patch}, "required": required}}}})
    }

    /// Who calls which tool with what. Most arguments suit the tool as it is in `world`.
    pub fn call(&mut self, world: &World) -> (&'static str, &'static str, Value) {
        let tool = self.pick(&TOOLS);
        let schema = &world.0["tools"][tool]["inputSchema"];
        let mut arguments = json!({});
        for name in PARAMETERS.into_iter().chain(["extra", "Repo"]) {
            let is_required = schema["required"].as_array().unwrap().contains(&json!(name));
            let is_declared = schema["properties"].get(name).is_some();
            if if is_required { !self.one_in(12) } else { self.one_in(if is_declared { 2 } else { 40 }) } {
                arguments[name] = self.value(name);
            }
        }
        (self.pick(&BOTS), tool, arguments)
    }

    fn value(&mut self, name: &str) -> Value {
        let number = self.0.u8(..10);
        match name {
            _ if self.one_in(25) => {
                self.pick(&[Value::Null, json!("5"), json!(5), json!(true), json!({"x": 1})])
            }
            "repo" => json!(self.pick(&[
                "acme/api", "acme/api", "acme/web", "Acme/API", "acme/API", "other/x", "x/api", "docs.rs"
            ])),
            "n" => json!(number),
            "ratio" => {
                self.pick(&[json!(number), json!(f64::from(number) + 0.5), json!(f64::from(number) + 0.25)])
            }
            "mode" => json!(self.pick(&MODES)),
            "branch" if self.one_in(4) => json!(number.to_string()),
            "branch" => json!(self.pick(&BRANCHES)),
            "force" => json!(self.0.bool()),
            "tags" => json!(self.some(&BRANCHES, 3)),
            "options" => self.pick(&[
                json!({}),
                json!({"depth": number}),
                json!({"depth": number}),
                json!({"other": "x"}),
            ]),
            "path" => json!(self.pick(&[
                "a.txt",
                "b",
                "secrets/a.txt",
                "secrets/b",
                ".env",
                "docs/x",
                "../x",
                ".git/config"
            ])),
            "page" => {
                json!(self.pick(&["https://docs.rs/", "https://lib.rs/", "https://example.com/", "nowhere"]))
            }
            "target" => {
                let (kind, id) = (
                    self.pick(&["repo", "count"]),
                    self.pick(&[json!(number), json!("acme/api"), json!("z")]),
                );
                self.pick(&[json!(number), json!("text"), json!({"kind": kind, "id": id}), json!({"id": id})])
            }
            _ => json!("text"),
        }
    }
}
