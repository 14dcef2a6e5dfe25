//! What a credential looks like, by its name or its form.

use std::sync::LazyLock;

use regex::Regex;

/// A name that has one of these as a whole word holds a credential.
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

/// So does one with a word that ends in one of these, as `PGPASSWORD` does.
const ENDINGS: [&str; 9] = [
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

/// And so does one that starts or ends so. They are sessions of password managers, and `MYSQL_PWD` and its like.
const STARTS: [&str; 2] = ["BW_SESSION", "OP_SESSION"];
const ENDS: [&str; 2] = ["_PWD", "_PW"];

/// The group is the password, or a token that stands in the user's place.
pub(crate) static URL_PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"://(?:[^\s:/@]*:([^\s/]+)@|([A-Za-z0-9_-]{20,})@)").expect("the pattern is valid")
});

static KNOWN_FORMS: LazyLock<Regex> = LazyLock::new(|| {
    let keys = r"^(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza|AKIA|hf_|npm_|pypi-|[sr]k_live_)[A-Za-z0-9_-]{16,}$";
    Regex::new(&format!(
        r"{keys}|PRIVATE KEY-----|(?i-u:authorization:|password=)"
    ))
    .expect("the pattern is valid")
});

/// Whether an environment variable looks like a credential.
pub fn is_credential(name: &str, value: &str) -> bool {
    // Git is given settings in numbered pairs of a key and a value.
    let is_setting = name.starts_with("GIT_CONFIG_KEY_");
    (is_credential_name(name) && !is_setting)
        || has_password_in_url(value)
        || KNOWN_FORMS.is_match(value.trim())
}

pub fn is_credential_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_telling =
        |word: &str| WORDS.contains(&word) || ENDINGS.iter().any(|ending| word.ends_with(ending));
    name.split(|c: char| !c.is_ascii_alphabetic())
        .any(is_telling)
        || STARTS.iter().any(|start| name.starts_with(start))
        || ENDS.iter().any(|end| name.ends_with(end))
}

pub fn has_password_in_url(text: &str) -> bool {
    text.contains('@') && URL_PASSWORD.is_match(text)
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
    fn what_tools_need_is_not_taken_for_one() {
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
