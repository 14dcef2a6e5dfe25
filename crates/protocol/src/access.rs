//! Reads the access that a plan uses, and the record of what it has contacted.

use std::fmt;

use crate::{AccessRecord, Contact, Uses};

/// The domain pattern that stands for every domain.
pub const ANY_DOMAIN: &str = "*";

/// Says whether a pattern names a domain. Both must be in lower case.
///
/// `*.example.com` names every domain under `example.com`, and not that domain itself.
pub fn matches_domain(pattern: &str, domain: &str) -> bool {
    match pattern.strip_prefix('*') {
        Some(suffix) => domain.ends_with(suffix),
        None => pattern == domain,
    }
}

impl Uses {
    pub fn is_empty(&self) -> bool {
        self.domains.is_empty() && self.ports.is_empty() && self.commands.is_empty()
    }

    /// Says whether one of the domains, or one of their patterns, names `domain`.
    pub fn has_domain(&self, domain: &str) -> bool {
        self.domains
            .iter()
            .any(|pattern| matches_domain(pattern, domain))
    }

    pub fn has_port(&self, port: u16) -> bool {
        self.ports.contains(&u32::from(port))
    }

    /// Says whether this very command line is listed. Only white space around it may differ.
    pub fn has_command(&self, command: &str) -> bool {
        // To a shell, any other kind of space is a part of the program's name.
        let command = command.trim_matches([' ', '\t', '\n']);
        self.commands.iter().any(|listed| listed == command)
    }

    /// Adds the entries of `more` that are not listed yet.
    pub fn extend(&mut self, more: &Self) {
        add_missing(&mut self.domains, &more.domains);
        add_missing(&mut self.ports, &more.ports);
        add_missing(&mut self.commands, &more.commands);
    }

    /// Returns a line for each entry, as plain text shows it.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = self.domains.clone();
        for port in &self.ports {
            lines.push(format!("127.0.0.1:{port}"));
        }
        for command in &self.commands {
            lines.push(format!("outside the sandbox: {command}"));
        }
        lines
    }
}

fn add_missing<T: Clone + PartialEq>(list: &mut Vec<T>, more: &[T]) {
    for entry in more {
        if !list.contains(entry) {
            list.push(entry.clone());
        }
    }
}

impl Contact {
    /// Makes the record of a connection to a domain.
    pub fn with_domain(domain: impl Into<String>, port: u16) -> Self {
        Self {
            domain: domain.into(),
            port: port.into(),
            is_refused: false,
        }
    }

    /// Makes the record of a connection to a port of the host's own loopback.
    pub fn with_host_port(port: u16) -> Self {
        Self::with_domain("", port)
    }
}

/// The web's own two ports go without saying.
impl fmt::Display for Contact {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.domain.as_str(), self.port) {
            ("", port) => write!(formatter, "127.0.0.1:{port}"),
            (domain, 80 | 443) => formatter.write_str(domain),
            (domain, port) => write!(formatter, "{domain}:{port}"),
        }
    }
}

impl AccessRecord {
    /// Says whether nothing was granted, contacted or run outside the sandbox.
    pub fn is_empty(&self) -> bool {
        self.granted.as_ref().is_none_or(Uses::is_empty)
            && self.contacts.is_empty()
            && self.unconfined.is_empty()
            && !self.has_unconfined_agent
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_names_no_neighbour() {
        assert!(matches_domain("example.com", "example.com"));
        assert!(!matches_domain("example.com", "www.example.com"));
        assert!(matches_domain("*.example.com", "a.b.example.com"));
        assert!(!matches_domain("*.example.com", "example.com"));
        assert!(!matches_domain("*.example.com", "badexample.com"));
        assert!(!matches_domain("*.example.com", "a.example.com.test"));
        assert!(matches_domain(ANY_DOMAIN, "example.org"));
    }
}
