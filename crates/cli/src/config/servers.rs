//! The file of MCP servers.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use host::McpOptions;

use super::{Config, read, usual_folder};
use crate::environment::variable;

#[derive(Default)]
pub struct Servers {
    pub options: McpOptions,
    pub path: Option<PathBuf>,
    pub warnings: Vec<String>,
    /// The variables that it takes secrets from.
    pub variables: Vec<String>,
}

impl Config {
    /// A file that was named must exist. The usual one need not, and one in a workspace is never looked for.
    pub fn servers(&self, named: Option<&Path>) -> Result<Servers> {
        let mut servers = Servers::default();
        servers
            .options
            .browser_command
            .clone_from(&self.mcp.browser_command);
        let usual = usual_folder()
            .map(|folder| folder.join("mcp.json"))
            .filter(|path| path.exists());
        let Some(path) = named.map(std::path::absolute).transpose()?.or(usual) else {
            return Ok(servers);
        };
        let used = RefCell::new(Vec::new());
        let lookup = |name: &str| {
            used.borrow_mut()
                .extend(mcp::names_a_secret(name).then(|| name.to_owned()));
            variable(name)
        };
        let parsed = mcp::parse(&read(&path)?, path.parent().unwrap_or(&path), &lookup);
        let parsed = parsed
            .map_err(|error| anyhow!("The MCP file {} has a mistake. {error}", path.display()))?;
        servers.options.servers = parsed.servers;
        let warnings = parsed
            .warnings
            .iter()
            .map(|warning| format!("{}: {warning}", path.display()))
            .collect();
        Ok(Servers {
            warnings,
            variables: used.take(),
            path: Some(path),
            ..servers
        })
    }
}
