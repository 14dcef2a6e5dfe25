//! Hides the keys that the host knows, and those that their form gives away.

use std::sync::LazyLock;

use regex::Regex;

const MASK: &str = "[key]";
/// Local servers take any word as a key.
const SHORTEST: usize = 8;

/// A form's groups are what stands before and after the key, and stay.
const FORMS: [&str; 6] = [
    r"(?-u:\b)(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza|hf_|npm_|[sr]k_live_)(?:[A-Za-z0-9_-]{20,}|[A-Za-z0-9_-]+…)",
    r"(?-u:\b)AKIA(?:[A-Z0-9]{16}|[A-Z0-9]+…)",
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)",
    r"((?i-u:authorization): *(?i-u:bearer|basic) +)[A-Za-z0-9._~+/=-]{8,}",
    r"(://[^\s:/@]+:)[^\s/@]+(@)",
    r#"((?:PASSWORD|SECRET|TOKEN|_KEY|aws_secret_access_key|--password) ?= ?["']?)[A-Za-z0-9._~+/=!@#%^*-]{8,}"#,
];

static KEY_FORMS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| FORMS.into_iter().flat_map(Regex::new).collect());

pub(crate) fn mask(text: &str, secrets: &[String]) -> String {
    let mut secrets: Vec<&str> = secrets
        .iter()
        .map(String::as_str)
        .filter(|secret| secret.len() >= SHORTEST)
        .collect();
    // One may hold another.
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let mut text = secrets
        .iter()
        .fold(text.to_owned(), |text, secret| text.replace(secret, MASK));
    // A title may have been cut in the middle of one.
    for secret in secrets {
        let starts = (SHORTEST..secret.len())
            .rev()
            .filter_map(|end| secret.get(..end));
        if secret
            .get(..SHORTEST)
            .is_none_or(|start| text.contains(start))
        {
            text = starts.fold(text, |text, start| {
                text.replace(&format!("{start}…"), &format!("{MASK}…"))
            });
        }
    }
    KEY_FORMS.iter().fold(text, |text, forms| {
        forms
            .replace_all(&text, format!("${{1}}{MASK}${{2}}"))
            .into_owned()
    })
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
