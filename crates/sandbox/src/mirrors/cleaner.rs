//! Decides which settings a command may see, whatever the format of their file.

use masks::{is_credential, is_credential_name};

/// A setting is left out if its name has one of these, in any case and whatever parts its words.
/// Some are credentials, some are of no use without one, and only the host's proxy can be reached.
const PRIVATE_NAMES: [&str; 16] = [
    "auth",
    "certfile",
    "clientcert",
    "clientssl",
    "credential",
    "email",
    "header",
    "httpscert",
    "httpskey",
    "keyfile",
    "keyring",
    "password",
    "proxy",
    "secret",
    "token",
    "username",
];

/// Go calls its mirror a proxy.
const MIRROR_NAMES: [&str; 2] = ["goproxy", "gonoproxy"];

/// The settings that may name a file of trusted certificates.
const CERTIFICATE_NAMES: [&str; 6] = [
    "cafile",
    "cafilepath",
    "cainfo",
    "cert",
    "httpscafilepath",
    "sslverify",
];

/// Cleans the values of settings, and notes the files of certificates that they name.
#[derive(Default)]
pub(super) struct Cleaner {
    pub certificate_files: Vec<String>,
}

impl Cleaner {
    /// Returns a setting's value without credentials, or nothing if the setting must go.
    pub fn value(&mut self, name: &str, value: &str) -> Option<String> {
        let cleaned = clean_value(value)?;
        if CERTIFICATE_NAMES.contains(&simplify(name).as_str()) {
            let path = cleaned.trim_matches(['"', '\'']);
            self.certificate_files.push(path.to_owned());
        }
        Some(cleaned)
    }
}

/// Says whether a setting must go because of its name.
pub(super) fn is_private_name(name: &str) -> bool {
    let simple = simplify(name);
    if MIRROR_NAMES.contains(&simple.as_str()) {
        return false;
    }
    // npm's `init-author-name` is about no authentication.
    let simple = simple.replace("initauthor", "");
    simple == "otp"
        || is_credential_name(name)
        || PRIVATE_NAMES.iter().any(|part| simple.contains(part))
}

/// Says whether a text holds no credential as it stands.
pub(super) fn is_clean(text: &str) -> bool {
    clean_value(text).is_some_and(|cleaned| cleaned == text)
}

/// Takes the credentials out of each URL in a value. Returns nothing if any may be left.
pub(super) fn clean_value(value: &str) -> Option<String> {
    let mut parts = value.split("://");
    let mut cleaned = parts.next()?.to_owned();
    let has_bare_password = cleaned
        .split_once('@')
        .is_some_and(|(before, _)| before.contains(':'));
    for part in parts {
        cleaned += "://";
        cleaned += &clean_url(part)?;
    }

    let is_doubtful = has_bare_password || is_credential("", &cleaned) || names_secret(&cleaned);
    (!is_doubtful).then_some(cleaned)
}

/// Cleans what follows one URL's `://`, up to that of the next URL in a list.
fn clean_url(text: &str) -> Option<String> {
    let authority_end = text.find('/').unwrap_or(text.len());
    let host_start = text[..authority_end].rfind('@').map_or(0, |at| at + 1);
    let text = &text[host_start..];

    // An `@` that starts no npm scope may end a password that has a slash in it.
    let has_stray_at = text.matches('@').count() > text.matches("/@").count();
    let url_end = text.find(is_after_url).unwrap_or(text.len());
    let (url, after) = text.split_at(url_end);
    let (url, _query) = url.split_once(['?', '#']).unwrap_or((url, ""));
    let (authority, path) = url.split_at(url.find('/').unwrap_or(url.len()));
    if has_stray_at || !has_valid_port(authority) {
        return None;
    }

    // conda puts a token at the start of the path.
    let path = match path.split_once("/t/") {
        Some((before, rest)) => {
            let (_token, channel) = rest.split_once('/').unwrap_or((rest, ""));
            format!("{before}/{channel}")
        }
        None => path.to_owned(),
    };
    Some(format!("{authority}{path}{after}"))
}

fn is_after_url(letter: char) -> bool {
    letter.is_whitespace() || "\"',|".contains(letter)
}

fn has_valid_port(authority: &str) -> bool {
    let after_address = authority.rsplit([']', '}']).next().unwrap_or(authority);
    after_address
        .split_once(':')
        .is_none_or(|(_, port)| port.parse::<u16>().is_ok())
}

/// Says whether a word of the value is a well-known kind of token, a variable that holds a
/// credential, or an option that passes one.
fn names_secret(value: &str) -> bool {
    let has_token = value
        .split(|letter: char| !letter.is_ascii_alphanumeric() && !"-_".contains(letter))
        .any(|word| is_credential("", word));
    let uses_variable = value.split('$').skip(1).any(|rest| {
        let mut words = rest
            .trim_start_matches('{')
            .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        words.next().is_some_and(is_credential_name)
    });
    let has_option = value.split_whitespace().any(|word| {
        let (name, _) = word.split_once('=').unwrap_or((word, ""));
        (name != word || name.starts_with("--")) && is_credential_name(name)
    });
    // The letters of a certificate can spell anything.
    has_token || uses_variable || (has_option && !value.contains("BEGIN CERTIFICATE"))
}

/// Returns a name in lower case, with only its letters and digits.
fn simplify(name: &str) -> String {
    name.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|letter| letter.to_ascii_lowercase())
        .collect()
}
