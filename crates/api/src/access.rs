//! What a plan may use beyond its workspace, and what it really contacted.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The address at which commands reach the listed ports of the host's own loopback.
const HOST_LOOPBACK: &str = "127.0.0.1";

/// Access beyond the workspace.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct Uses {
    /// The domains that commands, checks and `WebFetch` may reach. `*.NAME` stands for every name
    /// under NAME.
    pub domains: Vec<String>,
    /// The ports of the host's own loopback that commands and checks may reach, at 127.0.0.1.
    pub ports: Vec<u32>,
    /// The exact command lines that run outside the sandbox.
    pub commands: Vec<String>,
}

impl From<protocol::Uses> for Uses {
    fn from(uses: protocol::Uses) -> Self {
        Self {
            domains: uses.domains,
            ports: uses.ports,
            commands: uses.commands,
        }
    }
}

impl From<&Uses> for protocol::Uses {
    fn from(uses: &Uses) -> Self {
        Self {
            domains: uses.domains.clone(),
            ports: uses.ports.clone(),
            commands: uses.commands.clone(),
        }
    }
}

/// What a plan was granted, and what it used.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AccessRecord {
    /// What the user granted to the plan, with the approval or later.
    pub granted: Uses,
    /// The servers that were reached, in the order of first contact.
    pub contacted: Vec<Server>,
    /// The servers to which a connection was refused.
    pub refused: Vec<Server>,
    /// Whether more servers were contacted or refused than the 200 that are listed.
    pub truncated: bool,
    /// The first 50 commands that ran outside the sandbox, shortened. What they contacted is not
    /// known.
    pub unconfined: Vec<String>,
    /// Present, and true, if an outside agent worked with no sandbox. What it contacted is not known.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unconfined_agent: bool,
}

impl From<protocol::AccessRecord> for AccessRecord {
    fn from(record: protocol::AccessRecord) -> Self {
        let mut contacted = Vec::new();
        let mut refused = Vec::new();
        for contact in record.contacts {
            if contact.is_refused {
                refused.push(contact.into());
            } else {
                contacted.push(contact.into());
            }
        }

        Self {
            granted: record.granted.unwrap_or_default().into(),
            contacted,
            refused,
            truncated: record.has_more_contacts,
            unconfined: record.unconfined,
            unconfined_agent: record.has_unconfined_agent,
        }
    }
}

/// The other end of a connection.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct Server {
    /// A name or an address. It is `127.0.0.1` for a port of the host's own loopback.
    pub domain: String,
    pub port: u32,
}

impl From<protocol::Contact> for Server {
    fn from(contact: protocol::Contact) -> Self {
        let domain = if contact.domain.is_empty() {
            HOST_LOOPBACK.to_owned()
        } else {
            contact.domain
        };
        Self {
            domain,
            port: contact.port,
        }
    }
}

impl From<&Server> for protocol::Contact {
    fn from(server: &Server) -> Self {
        Self {
            domain: server.domain.clone(),
            port: server.port,
            is_refused: false,
        }
    }
}
