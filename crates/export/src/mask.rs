//! Hides the keys that the host knows, and those that their form gives away.

use std::cmp::Reverse;
use std::sync::LazyLock;

use regex::Regex;

const MASK: &str = "[key]";
/// A known key that is shorter than this is not masked, since local servers take any word as a key.
const SHORTEST_KEY: usize = 8;

/// The forms that keys have. A pattern's two groups, where it has them, match what stands before
/// and after the key. That text stays.
const KEY_PATTERNS: [&str; 6] = [
    // A token has a well-known prefix. It may have been cut short with an ellipsis.
    r"(?-u:\b)(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza|hf_|npm_|[sr]k_live_)(?:[A-Za-z0-9_-]{20,}|[A-Za-z0-9_-]+…)",
    // This is the id of an AWS access key.
    r"(?-u:\b)AKIA(?:[A-Z0-9]{16}|[A-Z0-9]+…)",
    // This is a PEM private key, whose end may be missing.
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)",
    // This is the value of an Authorization header.
    r"((?i-u:authorization): *(?i-u:bearer|basic) +)[A-Za-z0-9._~+/=-]{8,}",
    // This is the password in a URL.
    r"(://[^\s:/@]+:)[^\s/@]+(@)",
    // This is the value of a variable or a flag whose name says that it is secret.
    r#"((?:PASSWORD|SECRET|TOKEN|_KEY|aws_secret_access_key|--password) ?= ?["']?)[A-Za-z0-9._~+/=!@#%^*-]{8,}"#,
];

static KEY_FORMS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| KEY_PATTERNS.into_iter().flat_map(Regex::new).collect());

/// Returns `text` with each of the `secrets`, and whatever has the form of a key, masked.
pub(crate) fn mask(text: &str, secrets: &[String]) -> String {
    let mut secrets: Vec<&str> = secrets.iter().map(String::as_str).collect();
    secrets.retain(|secret| secret.len() >= SHORTEST_KEY);
    // One secret may hold another, so the longest goes first.
    secrets.sort_by_key(|secret| Reverse(secret.len()));

    let mut text = text.to_owned();
    for secret in &secrets {
        text = text.replace(secret, MASK);
    }
    for secret in &secrets {
        text = mask_cut_off(text, secret);
    }

    let between_groups = format!("${{1}}{MASK}${{2}}");
    for form in KEY_FORMS.iter() {
        text = form.replace_all(&text, &between_groups).into_owned();
    }
    text
}

/// Masks the start of `secret` where an ellipsis follows it, as in a title that was shortened.
fn mask_cut_off(mut text: String, secret: &str) -> String {
    if let Some(shortest_start) = secret.get(..SHORTEST_KEY)
        && !text.contains(shortest_start)
    {
        return text;
    }

    for end in (SHORTEST_KEY..secret.len()).rev() {
        if let Some(start) = secret.get(..end) {
            text = text.replace(&format!("{start}…"), &format!("{MASK}…"));
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_masked_whole_cut_short_or_by_their_form() {
        let secrets = ["ollama".to_owned(), "plain-secret-value".to_owned()];
        let token = format!("ghp_{}", "a1".repeat(18));
        for (text, masked) in [
            ("ollama got plain-secret-value.", "ollama got [key]."),
            ("Why ghp_a1b2… or AKIAAB…", "Why [key] or [key]"),
            (
                "postgres://bob:pw@db, Authorization: Bearer abc.def.ghi",
                "postgres://bob:[key]@db, Authorization: Bearer [key]",
            ),
            (
                "DB_PASSWORD='hunter2hunter2' API_KEY=$FROM_SHELL",
                "DB_PASSWORD='[key]' API_KEY=$FROM_SHELL",
            ),
            ("Use plain-secr… (fork)", "Use [key]… (fork)"),
            (
                &format!("密钥{token}, task-{}", "a".repeat(30)),
                &format!("密钥[key], task-{}", "a".repeat(30)),
            ),
            (
                "a\n-----BEGIN RSA PRIVATE KEY-----\nMII\n-----END RSA PRIVATE KEY-----\nb",
                "a\n[key]\nb",
            ),
        ] {
            assert_eq!(mask(text, &secrets), masked);
        }
    }
}
