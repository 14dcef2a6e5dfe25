//! Prepares a plan's access for its cards: the lists, their text in the editor, and what the report
//! can say of their use.
//!
//! A *server* here is a domain, or a port of the host's own loopback.

use protocol::{AccessRecord, Contact, SandboxKind, Uses, matches_domain};

/// A port of the host's loopback is written after this.
const LOOPBACK_PREFIX: &str = "127.0.0.1:";

/// A record lists at most this many of the commands that ran outside the sandbox.
const MAX_UNCONFINED: usize = 50;

/// Returns the domains, and then the ports as addresses.
pub fn servers(uses: &Uses) -> Vec<String> {
    let mut servers = uses.domains.clone();
    for port in &uses.ports {
        servers.push(format!("{LOOPBACK_PREFIX}{port}"));
    }
    servers
}

/// Ticks a command, or takes its tick away.
pub fn toggle_tick(ticked: &mut Vec<String>, command: &str) {
    if let Some(position) = ticked.iter().position(|other| other == command) {
        ticked.remove(position);
    } else {
        ticked.push(command.to_owned());
    }
}

/// A plan's access as the editor's two fields hold it, with one entry to a line.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UsesText {
    pub servers: String,
    pub commands: String,
}

impl UsesText {
    /// Returns the text of `uses`. That is this text if it says the same, so that a blank line or
    /// the order of the lines does not change while the user types.
    pub fn showing(self, uses: &Uses) -> Self {
        if self.to_uses() == *uses {
            return self;
        }
        Self {
            servers: servers(uses).join("\n"),
            commands: uses.commands.join("\n"),
        }
    }

    /// Reads the text. A line that names no port counts as a domain, and the host judges it.
    pub fn to_uses(&self) -> Uses {
        let mut uses = Uses::default();
        for line in entries(&self.servers) {
            match port_of(line) {
                Some(port) => uses.ports.push(port),
                None => uses.domains.push(line.to_owned()),
            }
        }
        uses.commands
            .extend(entries(&self.commands).map(str::to_owned));
        uses
    }
}

fn entries(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

/// Reads `127.0.0.1:5432`, `localhost:5432` or `5432`.
fn port_of(line: &str) -> Option<u32> {
    let number = line
        .strip_prefix(LOOPBACK_PREFIX)
        .or(line.strip_prefix("localhost:"))
        .unwrap_or(line);
    number.parse().ok()
}

/// Which of a session's connections pass through the host, and so are in its record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coverage {
    All,
    /// Commands share the host's network, so whatever does not use the proxy is not seen.
    DomainsOnly,
    /// The agent's commands run in no sandbox of the host's.
    Partial,
}

impl Coverage {
    /// Returns what the host sees of the commands that it runs with this engine.
    pub fn of(sandbox: SandboxKind) -> Self {
        match sandbox {
            SandboxKind::Bubblewrap => Self::All,
            SandboxKind::Landlock | SandboxKind::Seatbelt => Self::DomainsOnly,
            SandboxKind::None => Self::Partial,
        }
    }
}

/// What a report says of a plan's access. It claims only what the record supports.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AccessSummary {
    pub contacted: Vec<String>,
    pub refused: Vec<String>,
    /// These servers and commands were granted, and are known not to have been needed.
    pub unused: Vec<String>,
    /// These commands ran outside the sandbox.
    pub unconfined: Vec<String>,
    /// Whether other servers than those that are listed may have been contacted.
    pub is_incomplete: bool,
    /// Whether that is because an outside agent worked with no sandbox.
    pub has_unconfined_agent: bool,
}

impl AccessSummary {
    /// Returns `None` if nothing was granted, contacted or run outside the sandbox.
    pub fn of(record: &AccessRecord, coverage: Coverage) -> Option<Self> {
        if record.is_empty() {
            return None;
        }
        let coverage = if record.has_unconfined_agent {
            Coverage::Partial
        } else {
            coverage
        };
        let granted = record.granted.clone().unwrap_or_default();

        Some(Self {
            contacted: names(record, |contact| !contact.is_refused),
            refused: names(record, |contact| contact.is_refused),
            unused: unused(granted, record, coverage),
            unconfined: record.unconfined.clone(),
            is_incomplete: record.has_more_contacts
                || !record.unconfined.is_empty()
                || coverage != Coverage::All,
            has_unconfined_agent: record.has_unconfined_agent,
        })
    }
}

/// Names some of the contacts. The web's two ports on one domain make one name.
fn names(record: &AccessRecord, is_wanted: fn(&Contact) -> bool) -> Vec<String> {
    let mut names = Vec::new();
    for contact in record.contacts.iter().filter(|contact| is_wanted(contact)) {
        let name = contact.to_string();
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

fn unused(mut granted: Uses, record: &AccessRecord, coverage: Coverage) -> Vec<String> {
    let contacts = &record.contacts;
    let has_every_domain = coverage != Coverage::Partial && !record.has_more_contacts;
    let has_every_port = has_every_domain && coverage == Coverage::All;
    let has_every_command =
        coverage != Coverage::Partial && record.unconfined.len() < MAX_UNCONFINED;

    granted.domains.retain(|pattern| {
        let is_named = |contact: &Contact| matches_domain(pattern, &contact.domain);
        has_every_domain && !contacts.iter().any(is_named)
    });
    granted.ports.retain(|port| {
        let is_named = |contact: &Contact| contact.domain.is_empty() && contact.port == *port;
        has_every_port && !contacts.iter().any(is_named)
    });
    granted.commands.retain(|command| {
        let has_run = record.unconfined.iter().any(|ran| stands_for(ran, command));
        has_every_command && !has_run
    });

    let mut unused = servers(&granted);
    unused.append(&mut granted.commands);
    unused
}

/// Says whether a command of the record, which may be shortened, stands for this one.
fn stands_for(recorded: &str, command: &str) -> bool {
    let start = recorded.strip_suffix('…');
    recorded == command || start.is_some_and(|start| command.starts_with(start))
}
