//! All the servers' tools at one moment, under names that every provider takes.

use std::collections::HashMap;
use std::sync::OnceLock;

use protocol::{ToolDefinition, ToolKind, shorten};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::search::Index;

const NAME_BYTES: usize = 64;
const DESCRIPTION_CHARS: usize = 4000;

/// A tool as its server lists it.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub server: String,
    pub name: String,
    pub description: String,
    pub schema: Map<String, Value>,
}

#[derive(Default)]
pub struct Catalog {
    listed: Vec<Listed>,
    /// In the same order.
    definitions: Vec<ToolDefinition>,
    places: HashMap<String, usize>,
    /// Built by the first search.
    index: OnceLock<Index>,
}

impl Catalog {
    pub fn new(tools: impl IntoIterator<Item = Listed>) -> Self {
        let mut catalog = Self::default();
        for tool in tools {
            let definition = tool.define();
            if !catalog.places.contains_key(&definition.name) {
                catalog
                    .places
                    .insert(definition.name.clone(), catalog.listed.len());
                catalog.listed.push(tool);
                catalog.definitions.push(definition);
            }
        }
        catalog
    }

    pub fn definitions(&self) -> &[ToolDefinition] {
        &self.definitions
    }

    /// By the name that the model knows.
    pub fn find(&self, name: &str) -> Option<&Listed> {
        self.places.get(name).map(|place| &self.listed[*place])
    }

    pub fn of<'a>(&'a self, server: &'a str) -> impl Iterator<Item = &'a ToolDefinition> {
        self.listed
            .iter()
            .zip(&self.definitions)
            .filter(move |(tool, _)| tool.server == server)
            .map(|(_, definition)| definition)
    }

    /// The best first.
    pub fn search(&self, query: &str, count: usize) -> Vec<&ToolDefinition> {
        let mut places = self
            .index
            .get_or_init(|| Index::new(&self.listed))
            .search(query, count);
        if let Some(exact) = self.places.get(query.trim()) {
            places.retain(|place| place != exact);
            places.insert(0, *exact);
        }
        places
            .into_iter()
            .take(count)
            .map(|place| &self.definitions[place])
            .collect()
    }
}

impl Listed {
    fn define(&self) -> ToolDefinition {
        // Some providers insist on both.
        let mut schema = self.schema.clone();
        schema.insert("type".to_owned(), "object".into());
        schema.entry("properties").or_insert(Map::new().into());
        schema.remove("$schema");
        let description = shorten(&self.description, DESCRIPTION_CHARS);
        ToolDefinition {
            name: wire_name(&self.server, &self.name),
            kind: ToolKind::Mcp.into(),
            description,
            schema: Value::from(schema).to_string(),
            ..ToolDefinition::default()
        }
    }
}

/// A name that had to change, or that two pairs could share, ends in a hash of the real pair. So it depends on no other
/// tool, and what the user has allowed never passes to another one.
fn wire_name(server: &str, tool: &str) -> String {
    let plain = format!("mcp__{server}__{tool}");
    let legal = with_legal_signs(&plain);
    if legal == plain
        && plain.len() <= NAME_BYTES
        && !server.contains("__")
        && !server.ends_with('_')
    {
        return plain;
    }
    let hash: String = Sha256::digest(format!("{server}\0{tool}"))[..4]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    format!("{}_{hash}", &legal[..legal.len().min(NAME_BYTES - 9)])
}

/// What the names of a server's tools start with.
pub fn name_prefix(server: &str) -> String {
    with_legal_signs(&format!("mcp__{server}__"))
        .chars()
        .take(NAME_BYTES - 9)
        .collect()
}

fn with_legal_signs(name: &str) -> String {
    name.replace(
        |c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_',
        "_",
    )
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn illegal_and_clashing_names_become_legal_and_distinct() {
        let (long, longer) = ("x".repeat(70), "x".repeat(71));
        let pairs = [
            ("a", "b__c"),
            ("a__b", "c"),
            ("a_", "c"),
            ("a", "_c"),
            ("a", "b.c"),
            ("a", "b/c"),
            ("a", "b_c"),
            ("天", "气"),
            ("天", "空"),
            ("a", &long),
            ("a", &longer),
        ];
        let names: HashSet<String> = pairs
            .iter()
            .map(|(server, tool)| wire_name(server, tool))
            .collect();
        assert!(names.len() == pairs.len() && names.contains("mcp__a__b_c"));
        assert!(names.iter().all(|name| {
            name.len() <= 64
                && name
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        }));
    }
}
