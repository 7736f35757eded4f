//! Marks land where serde reads the value.

#![expect(dead_code, reason = "only the schemas of these types are used")]

use std::collections::{BTreeMap, HashMap};

use noodle::{Args, ReadFile, Resource, Value, WriteFile, json, schema_of};
use noodle_schemas::{Mark, view};
use serde::Deserialize;

/// Where a type's schema has marks, each as `POINTER KIND`.
fn marks<T: Args>() -> Vec<String> {
    fn find(value: &Value, at: &str) -> Vec<String> {
        let own = value.get("format").and_then(|_| Mark::of(value.as_object()?).unwrap());
        let own = own.map(|mark| match mark {
            Mark::Resource { kind } | Mark::Url { kind } => format!("{at} {kind}"),
            Mark::File(access) => format!("{at} {access}"),
            mark => format!("{at} {mark:?}"),
        });
        let fields = value.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value));
        let items =
            value.as_array().into_iter().flatten().enumerate().map(|(n, value)| (n.to_string(), value));
        own.into_iter()
            .chain(fields.chain(items).flat_map(|(key, value)| find(value, &format!("{at}/{key}"))))
            .collect()
    }
    let schema = schema_of::<T>();
    assert!(jsonschema::is_valid(&serde_json::from_str(noodle_schemas::META_SCHEMA).unwrap(), &schema));
    assert_eq!(view::violations(&view::schema(&schema)), [""; 0]);
    find(&schema, "")
}

#[derive(Args, Deserialize)]
struct Group {
    #[noodle(resource = "repo")]
    repo: String,
}

#[test]
fn a_schema_has_marks_checks_descriptions_and_limits() {
    /// Save a picture of a tab.
    #[derive(Args, Deserialize)]
    struct Screenshot {
        /// The browser to use.
        #[noodle(resource = "browser")]
        #[schemars(length(max = 9))]
        browser: Resource,
        #[noodle(file = "write")]
        output: WriteFile,
        #[noodle(check = "self != 3", message = "not 3", check = "self != 2")]
        #[schemars(range(min = 1, max = 4))]
        scale: Option<u8>,
    }
    assert_eq!(
        schema_of::<Screenshot>(),
        json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "description": "Save a picture of a tab.",
            "type": "object",
            "properties": {
                "browser": {
                    "description": "The browser to use.", "type": "string", "maxLength": 9,
                    "format": "noodle-resource", "noodle/kind": "browser",
                },
                "output": {"type": "string", "format": "noodle-file", "noodle/access": "write"},
                "scale": {
                    "type": ["integer", "null"], "format": "uint8", "minimum": 1, "maximum": 4,
                    "noodle/checks": [{"check": "self != 3", "message": "not 3"}, {"check": "self != 2"}],
                },
            },
            "required": ["browser", "output"],
        })
    );
}

#[test]
fn marks_follow_renames_into_lists_maps_and_newtypes() {
    #[derive(Args, Deserialize)]
    #[noodle(url = "site")]
    struct Page(String);
    #[derive(Args, Deserialize, PartialEq, Eq, Hash)]
    enum Side {
        Left,
    }
    #[derive(Args, Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Call {
        #[noodle(file = "read")]
        input_files: Vec<Vec<ReadFile>>,
        #[noodle(resource = "a")]
        #[serde(rename(deserialize = "in", serialize = "out"))]
        by_name: BTreeMap<String, Resource>,
        #[noodle(resource = "b")]
        sides: HashMap<Side, String>,
        page: Page,
        #[serde(flatten)]
        group: Group,
    }
    assert_eq!(
        marks::<Call>(),
        [
            "/properties/inputFiles/items/items read",
            "/properties/in/additionalProperties a",
            "/properties/sides/properties/Left b",
            "/properties/repo repo",
            "/$defs/Page site",
        ]
    );
    assert_eq!(schema_of::<Call>()["required"], json!(["inputFiles", "in", "sides", "page", "repo"]));
}

#[test]
fn marks_work_in_variants_and_recursive_and_generic_types() {
    #[derive(Args, Deserialize)]
    #[serde(tag = "t", content = "c", rename_all_fields = "UPPERCASE")]
    enum Step<T> {
        Say(#[noodle(conversation)] String),
        Open {
            #[noodle(conversation_link)]
            link: String,
        },
        All(Option<Vec<Option<Box<Self>>>>),
        Other(T),
    }
    assert_eq!(
        marks::<Step<Group>>(),
        [
            "/oneOf/0/properties/c Conversation",
            "/oneOf/1/properties/c/properties/LINK ConversationLink",
            "/$defs/Group/properties/repo repo",
        ]
    );
}

#[test]
fn a_group_may_be_optional_or_an_empty_list() {
    #[derive(Args, Deserialize)]
    struct Call {
        one: Option<Group>,
        #[serde(default)]
        many: Vec<Group>,
    }
    assert_eq!(marks::<Call>(), ["/$defs/Group/properties/repo repo"]);
    assert_eq!(schema_of::<Call>().get("required"), None);
}

#[test]
fn two_types_of_one_name_keep_their_own_marks() {
    type Marked = Group;
    {
        #[derive(Args, Deserialize)]
        struct Group {
            repo: String,
        }
        #[derive(Args, Deserialize)]
        struct Call {
            plain: Group,
            marked: Marked,
        }
        assert_eq!(marks::<Call>(), ["/$defs/Group2/properties/repo repo"]);
    }
}

#[test]
fn flattening_keeps_every_check_and_reference() {
    #[derive(Args, Deserialize)]
    #[noodle(check = "self.a > 0")]
    struct A {
        a: u8,
    }
    #[derive(Args, Deserialize)]
    #[noodle(check = "self.b > 0")]
    struct B {
        b: u8,
    }
    #[derive(Args, Deserialize)]
    #[noodle(check = "self.a < self.b")]
    struct Checked {
        #[serde(flatten)]
        a: A,
        #[serde(flatten)]
        b: B,
    }
    let checks = ["self.a > 0", "self.b > 0", "self.a < self.b"].map(|check| json!({"check": check}));
    assert_eq!(schema_of::<Checked>()["noodle/checks"], json!(checks));

    #[derive(Args, Deserialize)]
    struct Wrap<T>(T);
    #[derive(Args, Deserialize)]
    struct Wrapped {
        #[serde(flatten)]
        a: Wrap<A>,
        #[serde(flatten)]
        group: Wrap<Group>,
    }
    assert_eq!(schema_of::<Wrapped>()["allOf"], json!([{"$ref": "#/$defs/A"}, {"$ref": "#/$defs/Group"}]));
}

#[test]
fn overrides_and_foreign_types_work_beside_marks() {
    #[derive(Args, Deserialize)]
    #[serde(from = "Group")]
    struct Converted(std::time::Instant);
    impl From<Group> for Converted {
        fn from(_: Group) -> Self {
            Self(std::time::Instant::now())
        }
    }
    #[derive(Args, Deserialize)]
    struct Call {
        #[schemars(with = "String", extend("x-vendor" = 1))]
        #[noodle(check = "self != '::1'")]
        address: std::net::IpAddr,
        #[serde(skip)]
        cache: Option<std::fs::File>,
        #[serde(alias = "n")]
        count: u8,
        converted: Converted,
    }
    assert_eq!(marks::<Call>(), ["/$defs/Converted/properties/repo repo"]);
    assert_eq!(
        schema_of::<Call>()["properties"]["address"],
        json!({"type": "string", "x-vendor": 1, "noodle/checks": [{"check": "self != '::1'"}]})
    );
}

#[test]
fn a_handle_in_a_schema_from_schemars_alone_does_not_load() {
    for schema in [schemars::schema_for!(Resource), schemars::schema_for!(ReadFile)] {
        assert!(Mark::of(schema.as_object().unwrap()).is_err());
    }
}
