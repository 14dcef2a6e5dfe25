//! What package managers and other tools find in the sandbox: the user's settings without their
//! credentials, and the variables that lead to the proxy.
//!
//! A settings file is never shown itself. It is parsed, and a copy is written of the entries that
//! `cleaner` lets through, so comments and whatever is not understood are left behind.

mod cleaner;
mod lines;
mod node;
mod trees;
mod variables;

use std::collections::BTreeMap;
use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, open};

use self::cleaner::Cleaner;
pub(crate) use self::node::hide_proxy_warning;
pub(crate) use self::variables::{tool_variables, variables_without_tokens};

/// The copy of a larger settings file is empty.
const MAX_SETTINGS_BYTES: u64 = 256 << 10;
/// A larger file of certificates is not shown.
const MAX_CERTIFICATES_BYTES: u64 = 2 << 20;
const MAX_CERTIFICATE_FILES: usize = 16;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Every command sees the certificates in these folders, so they need no copy.
const SYSTEM_FOLDERS: [&str; 4] = ["/etc", "/nix/store", "/opt", "/usr"];

const IN_HOME: &[(&str, Format)] = &[
    (".bunfig.toml", Format::Toml),
    (".cargo/config", Format::Toml),
    (".cargo/config.toml", Format::Toml),
    (".conda/.condarc", Format::Yaml),
    (".conda/condarc", Format::Yaml),
    (".condarc", Format::Yaml),
    (".m2/settings.xml", Format::Maven),
    (".mambarc", Format::Yaml),
    (".npmrc", Format::Npm),
    (".pip/pip.conf", Format::Pip),
    (".yarnrc", Format::Yarn),
    (".yarnrc.yml", Format::Yaml),
    ("Library/Application Support/go/env", Format::Go),
    ("Library/Application Support/pip/pip.conf", Format::Pip),
    ("Library/Preferences/pnpm/rc", Format::Npm),
];

/// These are under `~/.config`, or under `XDG_CONFIG_HOME`.
const IN_CONFIG: &[(&str, Format)] = &[
    (".bunfig.toml", Format::Toml),
    ("conda/.condarc", Format::Yaml),
    ("conda/condarc", Format::Yaml),
    ("go/env", Format::Go),
    ("mise/config.toml", Format::Toml),
    ("pip/pip.conf", Format::Pip),
    ("pnpm/config.yaml", Format::Yaml),
    ("pnpm/rc", Format::Npm),
    ("uv/uv.toml", Format::Toml),
];

const IN_CARGO_HOME: &[(&str, Format)] = &[("config", Format::Toml), ("config.toml", Format::Toml)];

const IN_ETC: &[(&str, Format)] = &[
    ("conda/.condarc", Format::Yaml),
    ("conda/condarc", Format::Yaml),
    ("npmrc", Format::Npm),
    ("pip.conf", Format::Pip),
    ("uv/uv.toml", Format::Toml),
    ("xdg/pip/pip.conf", Format::Pip),
];

/// Each of these variables names a settings file.
const FILE_VARIABLES: &[(&str, Format)] = &[
    ("CONDARC", Format::Yaml),
    ("GOENV", Format::Go),
    ("MAMBARC", Format::Yaml),
    ("NPM_CONFIG_GLOBALCONFIG", Format::Npm),
    ("NPM_CONFIG_USERCONFIG", Format::Npm),
    ("PIP_CONFIG_FILE", Format::Pip),
    ("UV_CONFIG_FILE", Format::Toml),
    ("npm_config_globalconfig", Format::Npm),
    ("npm_config_userconfig", Format::Npm),
];

/// Each of these variables names a file of certificates for one tool.
const CERTIFICATE_VARIABLES: [&str; 7] = [
    "CARGO_HTTP_CAINFO",
    "CONDA_SSL_VERIFY",
    "GIT_SSL_CAINFO",
    "NPM_CONFIG_CAFILE",
    "PIP_CERT",
    "YARN_HTTPS_CA_FILE_PATH",
    "npm_config_cafile",
];

#[derive(Clone, Copy)]
enum Format {
    Go,
    Maven,
    Npm,
    Pip,
    Toml,
    Yaml,
    /// This is the format of Yarn 1. Later versions use YAML.
    Yarn,
}

impl Format {
    /// Returns the text without its credentials, if it can be understood.
    fn clean(self, text: &str, cleaner: &mut Cleaner) -> Option<String> {
        match self {
            Self::Go => Some(lines::go(text, cleaner)),
            Self::Maven => trees::maven(text),
            Self::Npm => Some(lines::npm(text, cleaner)),
            Self::Pip => lines::pip(text, cleaner),
            Self::Toml => trees::toml(text, cleaner),
            Self::Yaml => trees::yaml(text, cleaner),
            Self::Yarn => Some(lines::yarn(text, cleaner)),
        }
    }

    /// Returns the text of a file with no settings.
    fn empty(self) -> &'static str {
        match self {
            Self::Maven => "<settings/>\n",
            _ => "",
        }
    }
}

/// Returns the path of each settings file, and the text that a command is to find there. The files
/// of certificates that they name are among them.
///
/// A file that cannot be understood gets an empty copy, since the original may lie in a folder that
/// the command sees.
pub(crate) fn settings_without_tokens(home: &Path) -> Vec<(PathBuf, String)> {
    let mut copies = BTreeMap::new();
    let mut cleaner = Cleaner::default();
    for (path, format) in settings_files(home) {
        if !path.is_absolute() || !path.is_file() {
            continue;
        }
        let cleaned = read_text(&path, MAX_SETTINGS_BYTES)
            .and_then(|text| format.clean(&normalize(&text), &mut cleaner))
            .unwrap_or_else(|| format.empty().to_owned());
        copies.insert(path, cleaned);
    }

    let in_variables = CERTIFICATE_VARIABLES
        .iter()
        .filter_map(|name| env::var(name).ok());
    let named = cleaner.certificate_files.into_iter().chain(in_variables);
    for name in named.take(MAX_CERTIFICATE_FILES) {
        let path = expand_home(&name, home);
        if SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder)) {
            continue;
        }
        if let Some(certificates) = certificates_in(&path) {
            copies.entry(path).or_insert(certificates);
        }
    }
    Vec::from_iter(copies)
}

/// Returns every path at which a tool looks for the user's settings.
fn settings_files(home: &Path) -> Vec<(PathBuf, Format)> {
    let named_by = |variable| env::var_os(variable).map(PathBuf::from);
    let folders = [
        (Some(home.to_owned()), IN_HOME),
        (Some(home.join(".config")), IN_CONFIG),
        (named_by("XDG_CONFIG_HOME"), IN_CONFIG),
        (named_by("CARGO_HOME"), IN_CARGO_HOME),
        (Some(PathBuf::from("/etc")), IN_ETC),
    ];

    let mut files = Vec::new();
    for (folder, names) in folders {
        if let Some(folder) = folder {
            files.extend(names.iter().map(|(name, kind)| (folder.join(name), *kind)));
        }
    }
    for (variable, format) in FILE_VARIABLES {
        files.extend(named_by(variable).map(|path| (path, *format)));
    }
    files
}

/// Reads a whole text file. A pipe in its place does not block.
fn read_text(path: &Path, max_bytes: u64) -> Option<String> {
    if !path.is_file() {
        return None;
    }
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(open(path, flags, Mode::empty()).ok()?);
    let mut bytes = Vec::new();
    file.take(max_bytes + 1).read_to_end(&mut bytes).ok()?;
    if bytes.len() as u64 > max_bytes || bytes.contains(&0) {
        return None;
    }
    // A comment in another encoding does not spoil the settings around it.
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Returns a text without its byte order mark, and with plain line ends.
fn normalize(text: &str) -> String {
    let text = text.trim_start_matches(BYTE_ORDER_MARK);
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Reads a path from a setting. Cargo takes a relative one to be in the home folder.
fn expand_home(name: &str, home: &Path) -> PathBuf {
    let in_home = ["~/", "${HOME}/", "$HOME/"]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix));
    home.join(in_home.unwrap_or(name))
}

/// Returns only the certificates of a PEM file, which may hold a private key as well.
///
/// A file with nothing else but comments is returned byte for byte, since an engine with no mounts
/// can show only the file itself.
fn certificates_in(path: &Path) -> Option<String> {
    const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
    const END: &str = "-----END CERTIFICATE-----";

    let text = read_text(path, MAX_CERTIFICATES_BYTES)?;
    let (first, blocks) = text.split_once(BEGIN)?;
    let mut certificates = String::new();
    let mut is_plain = has_only_comments(first);
    for block in blocks.split(BEGIN) {
        let (body, after) = block.split_once(END)?;
        if body.contains('-') {
            return None;
        }
        certificates += &format!("{BEGIN}{body}{END}\n");
        is_plain &= has_only_comments(after);
    }
    Some(if is_plain { text } else { certificates })
}

fn has_only_comments(text: &str) -> bool {
    text.lines()
        .map(|line| line.trim_start_matches(BYTE_ORDER_MARK).trim())
        .all(|line| line.is_empty() || line.starts_with('#'))
}
