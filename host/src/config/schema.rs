//! The JSON Schema of `noodle.toml`, made from the types that read it.

use noodle::{ComputerSettings, Manifest};
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::File;

/// The schema for editors, with the settings and resources of these providers.
pub fn json_schema(providers: &[Manifest]) -> Value {
    // Draft 7 is what the editors' TOML support reads.
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<File>().to_value();
    let settings = providers.iter().filter_map(|own| Some((&own.id, own.settings.clone()?)));
    let kinds = providers.iter().filter_map(|own| own.resources.as_ref());
    let resources =
        kinds.map(|own| (&own.kind, json!({"type": "object", "additionalProperties": own.settings})));
    let closed = |properties: Value| json!({"properties": properties, "additionalProperties": false});
    let parts = [
        ("/properties/providers", closed(settings.collect())),
        ("/properties/resources", closed(resources.collect())),
        ("/definitions/Bot/properties/computer", noodle::settings_schema::<ComputerSettings>()),
    ];
    for (pointer, part) in parts {
        if let (Some(Value::Object(place)), Value::Object(part)) = (schema.pointer_mut(pointer), part) {
            place.extend(part);
        }
    }
    // TOML has no null, so a default of null would be offered and then refused.
    noodle_schemas::each_schema(&mut schema, |own| {
        own.retain(|key, value| key != "default" || !value.is_null())
    });
    schema
}
