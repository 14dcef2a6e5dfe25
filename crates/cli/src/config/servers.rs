//! The file of MCP servers.

use std::cell::RefCell;
use std::path::{self, Path, PathBuf};

use anyhow::{Result, anyhow};
use host::McpOptions;

use super::{Config, default_file, read_file};
use crate::environment::variable;

/// What the file of MCP servers and the config file's `[mcp]` table say.
#[derive(Default)]
pub struct McpConfig {
    pub options: McpOptions,
    /// The file of servers, if there is one.
    pub path: Option<PathBuf>,
    pub warnings: Vec<String>,
    /// The names of the variables that the file takes secrets from.
    pub secret_variables: Vec<String>,
}

impl Config {
    /// Reads the file that `--mcp-config` names, which must exist, or else the default one, which
    /// need not. One in a workspace is never looked for.
    pub fn load_mcp(&self, named: Option<&Path>) -> Result<McpConfig> {
        let mut config = McpConfig::default();
        config.options.browser_command = self.mcp.browser_command.clone();

        let path = match named {
            Some(path) => Some(path::absolute(path)?),
            None => default_file("mcp.json"),
        };
        let Some(path) = path else {
            return Ok(config);
        };

        let secret_variables = RefCell::new(Vec::new());
        let look_up = |name: &str| {
            if mcp::names_a_secret(name) {
                secret_variables.borrow_mut().push(name.to_owned());
            }
            variable(name)
        };
        let text = read_file(&path)?;
        let folder = path.parent().unwrap_or(&path);
        let parsed = mcp::parse(&text, folder, &look_up)
            .map_err(|error| anyhow!("The MCP file {} has a mistake. {error}", path.display()))?;

        config.options.servers = parsed.servers;
        for warning in &parsed.warnings {
            let warning = format!("{}: {warning}", path.display());
            config.warnings.push(warning);
        }
        config.secret_variables = secret_variables.into_inner();
        config.path = Some(path);
        Ok(config)
    }
}
