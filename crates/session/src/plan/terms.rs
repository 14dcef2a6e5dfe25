//! A plan's text, files, checks and access, as a model or a user wrote them: tidied, or refused
//! with the cause.

use std::path::{Component, Path};

use i18n::{Message, message};
use protocol::limits::{CHECKS, DOMAINS, FILES, MESSAGE_BYTES, PORTS, UNCONFINED_COMMANDS};
use protocol::{Terms, sanitize, shorten};

use super::uses;

const PATH_BYTES: usize = 1000;
const CHECK_BYTES: usize = 10_000;
const QUOTED_CHARS: usize = 200;

#[derive(Debug, thiserror::Error)]
#[error("{}", Message::from(self))]
pub(crate) enum TermsError {
    BadText,
    TooManyFiles,
    TooManyChecks,
    OutsideWorkspace(String),
    NoSuchCheck(String),
    BadUses,
    TooManyUses,
    BadDomain(String),
    DomainTooWide(String),
    BadPort(String),
    OwnPort(u16),
    BadCommand(String),
    CommandTooWide(String),
}

impl From<&TermsError> for Message {
    fn from(error: &TermsError) -> Self {
        match error {
            TermsError::BadText => message!("session-bad-plan-text"),
            TermsError::TooManyFiles => {
                message!("session-too-many-files", count = FILES, bytes = PATH_BYTES)
            }
            TermsError::TooManyChecks => {
                message!(
                    "session-too-many-checks",
                    count = CHECKS,
                    bytes = CHECK_BYTES
                )
            }
            TermsError::OutsideWorkspace(file) => {
                message!("session-file-outside-workspace", file = quote(file))
            }
            TermsError::NoSuchCheck(command) => {
                message!("session-no-such-check", command = quote(command))
            }
            TermsError::BadUses => message!("session-bad-uses"),
            TermsError::TooManyUses => message!(
                "session-too-many-uses",
                domains = DOMAINS,
                ports = PORTS,
                commands = UNCONFINED_COMMANDS
            ),
            TermsError::BadDomain(domain) => message!("session-bad-domain", domain = quote(domain)),
            TermsError::DomainTooWide(domain) => {
                message!("session-domain-too-wide", domain = quote(domain))
            }
            TermsError::BadPort(port) => message!("session-bad-port", port = quote(port)),
            TermsError::OwnPort(port) => message!("session-own-port", port = port.to_string()),
            TermsError::BadCommand(command) => message!(
                "session-bad-listed-command",
                command = quote(command),
                bytes = uses::COMMAND_BYTES
            ),
            TermsError::CommandTooWide(command) => {
                message!("session-listed-command-too-wide", command = quote(command))
            }
        }
    }
}

/// Returns an entry as an error shows it.
fn quote(entry: &str) -> String {
    sanitize(&shorten(entry, QUOTED_CHARS))
}

/// Returns the terms with blank and repeated entries left out, and each file relative to the
/// workspace.
pub(super) fn tidy(terms: Terms, workspace: &str, own_ports: &[u16]) -> Result<Terms, TermsError> {
    if terms.markdown.trim().is_empty() || terms.markdown.len() > MESSAGE_BYTES {
        return Err(TermsError::BadText);
    }

    let uses = terms.uses.map(|listed| uses::tidy(&listed, own_ports));
    Ok(Terms {
        markdown: terms.markdown,
        files: tidy_files(&terms.files, workspace)?,
        checks: tidy_checks(&terms.checks)?,
        uses: uses.transpose()?,
    })
}

pub(super) fn tidy_files(files: &[String], workspace: &str) -> Result<Vec<String>, TermsError> {
    let files = distinct(files, FILES, PATH_BYTES).ok_or(TermsError::TooManyFiles)?;
    files
        .iter()
        .map(|file| relative_to_workspace(file, workspace))
        .collect()
}

pub(super) fn tidy_checks(checks: &[String]) -> Result<Vec<String>, TermsError> {
    distinct(checks, CHECKS, CHECK_BYTES).ok_or(TermsError::TooManyChecks)
}

/// Returns each entry once, or `None` if there are over `most` or one has over `bytes`.
fn distinct(entries: &[String], most: usize, bytes: usize) -> Option<Vec<String>> {
    let mut kept: Vec<String> = Vec::new();
    for entry in entries {
        let entry = entry.trim_start_matches('\u{feff}').trim();
        if entry.is_empty() {
            continue;
        }
        if kept.len() == most || entry.len() > bytes {
            return None;
        }
        if !kept.iter().any(|known| known == entry) {
            kept.push(entry.to_owned());
        }
    }
    Some(kept)
}

fn relative_to_workspace(file: &str, workspace: &str) -> Result<String, TermsError> {
    let path = Path::new(file.trim_matches('`'));
    let mut names = Vec::new();
    for part in path.strip_prefix(workspace).unwrap_or(path).components() {
        match part {
            Component::CurDir => {}
            Component::Normal(name) if name != "~" => names.push(name.to_string_lossy()),
            _ => return Err(TermsError::OutsideWorkspace(file.to_owned())),
        }
    }

    if names.is_empty() {
        // The entry names the whole workspace.
        return Ok("**".to_owned());
    }
    let mut relative = names.join("/");
    if file.ends_with('/') {
        relative.push('/');
    }
    Ok(relative)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files(typed: &[&str]) -> Result<Vec<String>, TermsError> {
        let typed: Vec<String> = typed.iter().map(|file| file.to_string()).collect();
        tidy_files(&typed, "/w")
    }

    #[test]
    fn files_work_as_people_type_them() {
        let typed = [
            "\u{feff}./a b.rs\r",
            "",
            " /w/src//*.rs",
            "`说明.md`",
            "docs/",
            "docs/",
            ".",
        ];
        assert_eq!(
            files(&typed).unwrap(),
            ["a b.rs", "src/*.rs", "说明.md", "docs/", "**"]
        );
    }

    #[test]
    fn a_file_outside_the_workspace_is_named() {
        for file in ["../a", "/etc/hosts", "~/.bashrc", "/wx/a", "src/../../a"] {
            assert_eq!(
                files(&[file]).unwrap_err().to_string(),
                format!("\"{file}\" is outside the workspace. List only files that are in it.")
            );
        }
    }
}
