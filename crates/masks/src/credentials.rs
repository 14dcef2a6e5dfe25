//! Recognises a credential, by its name or by the form of its value.

use std::sync::LazyLock;

use regex::Regex;

use crate::masks::Secret;

/// A name that has one of these as a whole word is a credential's.
const WORDS: [&str; 14] = [
    "AUTH",
    "AUTHORIZATION",
    "BEARER",
    "COOKIE",
    "CREDENTIAL",
    "CREDENTIALS",
    "CREDS",
    "DSN",
    "JWT",
    "KEY",
    "KEYS",
    "PASS",
    "PAT",
    "WEBHOOK",
];

/// A name with a word that ends in one of these, as `PGPASSWORD` does, is a credential's.
const WORD_ENDINGS: [&str; 9] = [
    "ACCESSKEY",
    "APIKEY",
    "PASSPHRASE",
    "PASSWD",
    "PASSWORD",
    "PRIVATEKEY",
    "SECRET",
    "SECRETS",
    "TOKEN",
];

/// A name that starts with one of these is that of a password manager's session.
const NAME_PREFIXES: [&str; 2] = ["BW_SESSION", "OP_SESSION"];
/// A name that ends in one of these, as `MYSQL_PWD` does, is a password's.
const NAME_SUFFIXES: [&str; 2] = ["_PWD", "_PW"];

/// Finds the secret in a URL. Its first group is a password, and its second is a token that stands
/// in the place of the user's name.
static URL_PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"://(?:[^\s:/@]*:([^\s/]+)@|([A-Za-z0-9_-]{20,})@)").expect("the pattern is valid")
});

/// Matches the key of a well-known service, a private key, or a header or a connection string with
/// a credential in it.
static CREDENTIAL_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let keys = r"^(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza|AKIA|hf_|npm_|pypi-|[sr]k_live_)[A-Za-z0-9_-]{16,}$";
    let pattern = format!(r"{keys}|PRIVATE KEY-----|(?i-u:authorization:|password=)");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Says whether an environment variable looks like a credential.
pub fn is_credential(name: &str, value: &str) -> bool {
    // Git is given settings in numbered pairs of a key and a value.
    let is_git_setting = name.starts_with("GIT_CONFIG_KEY_");
    (is_credential_name(name) && !is_git_setting)
        || has_password_in_url(value)
        || CREDENTIAL_VALUE.is_match(value.trim())
}

/// Says whether a name, in any letter case, suggests that its value is a credential.
pub fn is_credential_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let mut words = name.split(|letter: char| !letter.is_ascii_alphabetic());
    words.any(is_credential_word)
        || NAME_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || NAME_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

fn is_credential_word(word: &str) -> bool {
    WORDS.contains(&word) || WORD_ENDINGS.iter().any(|ending| word.ends_with(ending))
}

/// Says whether a text has a URL with a password or a token in it.
pub fn has_password_in_url(text: &str) -> bool {
    text.contains('@') && URL_PASSWORD.is_match(text)
}

/// Returns the passwords and tokens of the URLs in a text, as secrets of this name.
pub fn secrets_in_urls(name: &str, text: &str) -> Vec<Secret> {
    URL_PASSWORD
        .captures_iter(text)
        .filter_map(|groups| groups.get(1).or(groups.get(2)))
        .filter_map(|password| Secret::new(name, password.as_str()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_known_by_their_names_or_their_values() {
        for name in [
            "GITHUB_TOKEN",
            "AWS_SECRET_ACCESS_KEY",
            "PGPASSWORD",
            "npm_config__authToken",
            "MYSQL_PWD",
            "KEY2",
        ] {
            assert!(is_credential(name, "x"), "{name}");
        }
        for value in [
            "postgres://bob:pw@db/shop",
            "ghp_0123456789abcdef0123",
            "Server=db;Password=pw",
        ] {
            assert!(is_credential("CONNECTION", value), "{value}");
        }
    }

    #[test]
    fn what_tools_need_is_not_taken_for_a_credential() {
        for name in [
            "PATH",
            "PWD",
            "OLDPWD",
            "GOPRIVATE",
            "TOKENIZERS_PARALLELISM",
            "GIT_AUTHOR_NAME",
            "KEYMAP",
        ] {
            assert!(
                !is_credential(name, "http://proxy:3128 ssh://git@example.test/a"),
                "{name}"
            );
        }
        assert!(!is_credential("GIT_CONFIG_KEY_0", "safe.directory"));
    }
}
