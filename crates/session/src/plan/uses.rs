//! The domains, ports and commands that a plan uses: tidied, or refused with the cause.

use std::net::Ipv6Addr;

use i18n::Message;
use policy::is_host_name;
use protocol::Uses;
use protocol::limits::{DOMAINS, PORTS, UNCONFINED_COMMANDS};
use url::Host;

use super::terms::TermsError;

/// The user has to read a command whole before they tick it.
pub(super) const COMMAND_BYTES: usize = 2000;

/// With no more than options, each of these runs whatever it is given.
#[rustfmt::skip]
const SHELLS: [&str; 16] = [
    "sh", "bash", "dash", "zsh", "fish", "ksh", "csh", "tcsh", "pwsh", "$SHELL", "sudo", "su",
    "doas", "env", "exec", "eval",
];

/// Returns each entry once, in the form in which it is matched. Blank entries are left out.
pub(super) fn tidy(uses: &Uses, own_ports: &[u16]) -> Result<Uses, TermsError> {
    let mut tidied = Uses::default();
    for domain in filled(&uses.domains) {
        add(&mut tidied.domains, tidy_domain(domain)?, DOMAINS)?;
    }
    for port in &uses.ports {
        check_port(*port, own_ports)?;
        add(&mut tidied.ports, *port, PORTS)?;
    }
    for command in filled(&uses.commands) {
        check_command(command)?;
        add(
            &mut tidied.commands,
            command.to_owned(),
            UNCONFINED_COMMANDS,
        )?;
    }
    Ok(tidied)
}

/// Refuses a plan whose lists have grown too long together.
pub(super) fn check_counts(uses: &Uses) -> Result<(), TermsError> {
    if uses.domains.len() > DOMAINS
        || uses.ports.len() > PORTS
        || uses.commands.len() > UNCONFINED_COMMANDS
    {
        return Err(TermsError::TooManyUses);
    }
    Ok(())
}

fn filled(entries: &[String]) -> impl Iterator<Item = &str> {
    let entries = entries.iter().map(|entry| entry.trim());
    entries.filter(|entry| !entry.is_empty())
}

fn add<T: PartialEq>(list: &mut Vec<T>, entry: T, most: usize) -> Result<(), TermsError> {
    if list.contains(&entry) {
        return Ok(());
    }
    if list.len() == most {
        return Err(TermsError::TooManyUses);
    }
    list.push(entry);
    Ok(())
}

/// Holds a domain from elsewhere to a plan's rules, and returns it as it is matched.
pub fn checked_domain(entry: &str) -> Result<String, Message> {
    tidy_domain(entry.trim()).map_err(|error| Message::from(&error))
}

/// Returns a domain as a URL would spell it: in lower case and in ASCII. It has no final dot.
fn tidy_domain(entry: &str) -> Result<String, TermsError> {
    if entry.chars().all(|sign| sign == '*' || sign == '.') && entry.contains('*') {
        return Err(TermsError::DomainTooWide(entry.to_owned()));
    }

    let malformed = || TermsError::BadDomain(entry.to_owned());
    let Some(parent) = entry.strip_prefix("*.") else {
        let host = parse_host(entry).ok_or_else(malformed)?;
        return Ok(host.to_string());
    };
    let Some(Host::Domain(parent)) = parse_host(parent) else {
        return Err(malformed());
    };
    if is_open_to_anyone(&parent) {
        return Err(TermsError::DomainTooWide(entry.to_owned()));
    }
    Ok(format!("*.{parent}"))
}

fn parse_host(text: &str) -> Option<Host> {
    if let Ok(address) = text.parse::<Ipv6Addr>() {
        return Some(Host::Ipv6(address));
    }
    // The parser would decode escapes, which no name needs.
    if text.contains('%') {
        return None;
    }
    let host = Host::parse(text.strip_suffix('.').unwrap_or(text)).ok()?;
    is_host_name(&host.to_string()).then_some(host)
}

/// Says whether anyone can register a name under this one, as under `com` or `co.uk`.
///
/// The list's private part is not counted, since it has the download hosts of code forges.
fn is_open_to_anyone(name: &str) -> bool {
    let is_public_suffix = psl::suffix(name.as_bytes()).is_some_and(|suffix| {
        suffix.typ() == Some(psl::Type::Icann) && suffix.as_bytes() == name.as_bytes()
    });
    is_public_suffix || !name.contains('.')
}

fn check_port(port: u32, own_ports: &[u16]) -> Result<(), TermsError> {
    match u16::try_from(port) {
        Ok(0) | Err(_) => Err(TermsError::BadPort(port.to_string())),
        Ok(port) if own_ports.contains(&port) => Err(TermsError::OwnPort(port)),
        Ok(_) => Ok(()),
    }
}

fn check_command(command: &str) -> Result<(), TermsError> {
    if command.len() > COMMAND_BYTES || command.chars().any(is_hidden) {
        return Err(TermsError::BadCommand(command.to_owned()));
    }

    let words: Vec<&str> = command.split_whitespace().collect();
    // A line is matched letter for letter, so one that is meant as a pattern would match nothing.
    let is_wildcard = |word: &&str| word.chars().all(|sign| sign == '*') || word.ends_with(":*");
    let is_pattern =
        words.first().is_some_and(is_wildcard) || words.last().is_some_and(is_wildcard);
    let is_bare_shell = words.iter().all(|word| {
        let program = word.rsplit('/').next().unwrap_or_default();
        word.starts_with('-') || SHELLS.contains(&program)
    });
    if is_pattern || is_bare_shell {
        return Err(TermsError::CommandTooWide(command.to_owned()));
    }
    Ok(())
}

/// Says whether a card would show a character as nothing or as a plain space, or would reorder the
/// text around it. The ranges are Unicode's default ignorable code points, and a few that are drawn
/// blank.
fn is_hidden(character: char) -> bool {
    let is_invisible = matches!(
        character,
        '\u{ad}'
            | '\u{34f}'
            | '\u{61c}'
            | '\u{115f}'..='\u{1160}'
            | '\u{17b4}'..='\u{17b5}'
            | '\u{180b}'..='\u{180f}'
            | '\u{200b}'..='\u{200f}'
            | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}'
            | '\u{2800}'
            | '\u{3164}'
            | '\u{fe00}'..='\u{fe0f}'
            | '\u{feff}'
            | '\u{ffa0}'
            | '\u{fff0}'..='\u{fffc}'
            | '\u{1bca0}'..='\u{1bca3}'
            | '\u{1d173}'..='\u{1d17a}'
            | '\u{e0000}'..='\u{e0fff}'
    );
    is_invisible || character.is_control() || (character.is_whitespace() && character != ' ')
}
