//! Makes the JSON Schema of a tool's arguments.
//!
//! Every request to the model carries the schemas, and providers accept different parts of the
//! standard. So a schema is cut down to types, descriptions and what is required.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

const UNWANTED_KEYWORDS: [&str; 6] = [
    "title",
    "format",
    "minimum",
    "maximum",
    "default",
    "additionalProperties",
];

pub(crate) fn schema_of<T: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft07().with_transform(RecursiveTransform(simplify));
    settings.meta_schema = None;
    settings.inline_subschemas = true;

    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    // The type's own doc comment is for programmers. The tool has a description of its own.
    schema.remove("description");
    schema.to_value()
}

fn simplify(schema: &mut Schema) {
    for keyword in UNWANTED_KEYWORDS {
        schema.remove(keyword);
    }

    // An optional argument is one that is left out, so the model need not hear of `null`.
    if let Some(Value::Array(types)) = schema.get("type")
        && let [only, null] = types.as_slice()
        && null == "null"
    {
        schema.insert("type".to_owned(), only.clone());
    }

    // A doc comment's line breaks only keep the source narrow.
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// This is not for the model.
    #[derive(JsonSchema)]
    #[allow(dead_code)]
    struct Arguments {
        /// Two
        /// lines.
        title: String,
        limit: Option<usize>,
    }

    #[test]
    fn a_schema_has_only_types_descriptions_and_what_is_required() {
        let expected = json!({
            "type": "object",
            "properties": {
                "title": {"type": "string", "description": "Two lines."},
                "limit": {"type": "integer"},
            },
            "required": ["title"],
        });
        assert_eq!(schema_of::<Arguments>(), expected);
    }
}
