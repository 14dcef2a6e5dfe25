//! What a tool declares about itself.

use protocol::{
    Call, Sharing, ToolCallers, ToolDefinition, ToolEffect, ToolKind, ToolModes, ToolRules,
};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::schema::schema_of;

/// A tool's declaration.
///
/// No field has a default, so a tool that does not say what it can change does not compile:
///
/// ```compile_fail,E0063
/// # use protocol::{Sharing, ToolCallers, ToolKind, ToolModes};
/// countersign_policy::ToolSpec {
///     name: "Tidy",
///     description: "Tidy up.",
///     kind: ToolKind::Other,
///     modes: ToolModes::Both,
///     callers: ToolCallers::AnyAgent,
///     sharing: Sharing::Redacted,
/// };
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ToolSpec {
    /// The name that the model calls it by.
    pub name: &'static str,
    /// What the model is told about it.
    pub description: &'static str,
    /// How the app draws a call's row. `Other` suits a tool that is like none of the rest.
    pub kind: ToolKind,
    /// What a call can change. This decides whether it asks, and whether checkpoints surround it.
    pub effect: ToolEffect,
    /// Whether it is offered while planning, while working, or both.
    pub modes: ToolModes,
    /// Whether subagents may call it.
    pub callers: ToolCallers,
    /// How much of a call an export shows when tools are left out.
    pub sharing: Sharing,
}

impl ToolSpec {
    /// Describes the tool for the model, with the JSON Schema of `Arguments`.
    ///
    /// The doc comments of that type's fields become the descriptions that the model reads.
    pub fn definition<Arguments: JsonSchema>(&self) -> ToolDefinition {
        ToolDefinition {
            name: self.name.to_owned(),
            description: self.description.to_owned(),
            schema: schema_of::<Arguments>().to_string(),
            kind: self.kind.into(),
            sharing: self.sharing.into(),
            rules: Some(self.rules()),
        }
    }

    /// Returns the part of the declaration that is logged with each call.
    pub fn rules(&self) -> ToolRules {
        ToolRules {
            effect: self.effect.into(),
            modes: self.modes.into(),
            callers: self.callers.into(),
        }
    }
}

/// A call's arguments do not fit its tool. The text is for the model.
#[derive(Debug, thiserror::Error)]
#[error("Bad arguments for {tool}: {cause}.")]
pub struct BadArguments {
    tool: String,
    cause: serde_json::Error,
}

/// Reads a call's JSON arguments.
pub fn parse_arguments<T: DeserializeOwned>(call: &Call) -> Result<T, BadArguments> {
    serde_json::from_str(&call.arguments).map_err(|cause| BadArguments {
        tool: call.name.clone(),
        cause,
    })
}
