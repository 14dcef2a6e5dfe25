//! The lists that `ExitPlanMode` and `AmendPlan` take, in the shapes that models really send.

use protocol::Uses;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::terms::TermsError;

#[derive(Deserialize)]
#[serde(untagged, expecting = "files and checks must be arrays of strings")]
pub(super) enum List {
    Entries(Vec<String>),
    /// Some models send the array's JSON as a string, and some a line for each entry.
    Text(String),
}

// The model is shown this type's schema, and the argument is read with `read_uses`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct UsesArgument {
    /// Host names to reach, such as example.org or *.example.org.
    #[schemars(with = "Option<Vec<String>>")]
    domains: Option<List>,
    /// Ports of services that the user already runs on this machine, at 127.0.0.1.
    #[schemars(with = "Option<Vec<u16>>")]
    ports: Option<Value>,
    /// Exact command lines that cannot work in the sandbox.
    #[schemars(with = "Option<Vec<String>>")]
    commands: Option<List>,
}

/// Returns the entries of a list that may have been left out.
pub(super) fn entries(list: Option<List>) -> Vec<String> {
    match list {
        None => Vec::new(),
        Some(List::Entries(entries)) => entries,
        Some(List::Text(text)) => serde_json::from_str(&text)
            .unwrap_or_else(|_| text.lines().map(str::to_owned).collect()),
    }
}

/// Reads `uses`, which may also come as a string of its JSON, or as anything empty. The entries
/// have yet to be tidied.
pub(super) fn read_uses(argument: Option<Value>) -> Result<Uses, TermsError> {
    let value = match argument.unwrap_or_default() {
        Value::String(text) if text.trim().is_empty() => Value::Null,
        Value::String(text) => serde_json::from_str(&text).map_err(|_| TermsError::BadUses)?,
        value => value,
    };
    let uses: UsesArgument = match value {
        Value::Null => return Ok(Uses::default()),
        Value::Array(entries) if entries.is_empty() => return Ok(Uses::default()),
        Value::Object(_) => serde_json::from_value(value).map_err(|_| TermsError::BadUses)?,
        _ => return Err(TermsError::BadUses),
    };

    let domains = entries(uses.domains);
    let domains = domains.iter().flat_map(|entry| entry.split(','));
    Ok(Uses {
        domains: domains.map(str::to_owned).collect(),
        ports: read_ports(&uses.ports.unwrap_or_default())?,
        commands: entries(uses.commands),
    })
}

/// Ports come as numbers or as strings of them, in an array or not. All of those are numbers
/// between punctuation.
fn read_ports(ports: &Value) -> Result<Vec<u32>, TermsError> {
    let text = match ports {
        Value::Null => return Ok(Vec::new()),
        Value::String(text) => text.clone(),
        value => value.to_string(),
    };

    let mut numbers = Vec::new();
    for entry in text.split(['[', ']', ',', '"', '\n']).map(str::trim) {
        if entry.is_empty() {
            continue;
        }
        // Some providers write every number as a float.
        let digits = entry.strip_suffix(".0").unwrap_or(entry);
        let number = digits.parse();
        numbers.push(number.map_err(|_| TermsError::BadPort(entry.to_owned()))?);
    }
    Ok(numbers)
}
