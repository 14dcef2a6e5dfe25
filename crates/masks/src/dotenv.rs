//! The secrets in `.env` files. Every loader has a dialect of its own, and a line that one refuses may still hold a key, so
//! this takes whatever looks like a name and a value.

use std::sync::LazyLock;

use regex::Regex;

use crate::credentials::{URL_PASSWORD, has_password_in_url, is_credential_name};
use crate::masks::Secret;

const TEMPLATES: [&str; 5] = ["example", "sample", "template", "dist", "defaults"];

/// The groups are the name, and the value in double quotes, in single quotes, in backticks or bare. A line that is
/// commented out counts, since old keys are kept that way.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let name =
        r"(?m)^[\x{feff} \t#]*(?:export[ \t]+)?([A-Za-z_][A-Za-z0-9_.-]*)[ \t]*(?:=|:[ \t])[ \t]*";
    Regex::new(&format!(
        r#"{name}(?:"((?:\\.|[^"\\])*)"|'([^']*)'|`([^`]*)`|([^\n]*))"#
    ))
    .expect("the pattern is valid")
});

/// Whether a file of this name holds environment variables, or is a template for one that does.
pub fn is_env_file(name: &str) -> bool {
    [".env", ".envrc", ".dev.vars", ".flaskenv"].contains(&name)
        || [".env.", ".env-", ".env_", ".envrc."]
            .iter()
            .any(|start| name.starts_with(start))
        || name.ends_with(".env")
}

/// Whether it is one such as `.env.example`, whose values are there for all to see.
pub fn is_env_template(name: &str) -> bool {
    is_env_file(name)
        && name
            .split(['.', '-', '_'])
            .any(|part| TEMPLATES.contains(&part))
}

/// The values that may be secret, in each form in which a tool could print them.
pub fn secrets_in_env_file(text: &str) -> Vec<Secret> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut secrets = Vec::new();
    for assignment in ASSIGNMENT.captures_iter(&text) {
        let name = &assignment[1];
        let quoted = (2..=4)
            .find_map(|group| assignment.get(group))
            .map(|value| value.as_str());
        let value = quoted.unwrap_or_else(|| {
            without_comment(assignment.get(5).map_or("", |value| value.as_str()))
        });
        if !is_credential_name(name) && is_plainly_public(value) {
            continue;
        }
        // Tools print a value of several lines a line at a time, and loaders turn `\n` into a line break.
        let lines = value
            .split('\n')
            .flat_map(|line| line.split(r"\n"))
            .filter(|line| !line.starts_with("-----"));
        let forms: Vec<&str> = if value.contains('\n') || value.contains(r"\n") {
            lines.collect()
        } else {
            vec![value]
        };
        let is_one_of_many = forms.len() > 1;
        for (index, form) in forms.into_iter().enumerate() {
            let name = if is_one_of_many {
                format!("{name}.{}", index + 1)
            } else {
                name.to_owned()
            };
            secrets.extend(Secret::new(&name, form));
        }
        secrets.extend(secrets_in_urls(&format!("{name}.password"), value));
    }
    secrets
}

/// The passwords of the URLs in a text.
pub fn secrets_in_urls(name: &str, text: &str) -> Vec<Secret> {
    let passwords = URL_PASSWORD
        .captures_iter(text)
        .filter_map(|found| found.get(1).or(found.get(2)));
    passwords
        .filter_map(|password| Secret::new(name, password.as_str()))
        .collect()
}

fn without_comment(value: &str) -> &str {
    value
        .split(" #")
        .next()
        .unwrap_or_default()
        .split("\t#")
        .next()
        .unwrap_or_default()
        .trim()
}

/// Masking a sentence, a path or a bare address would only make a command's output harder to read.
pub fn is_plainly_public(value: &str) -> bool {
    if has_password_in_url(value) {
        return false;
    }
    let is_word = |word: &str| word.len() < 16 && !word.contains('=');
    let is_sentence = value.contains(' ') && value.split(' ').all(is_word);
    let is_path = ["/", "./", "../", "~/"]
        .iter()
        .any(|start| value.starts_with(start))
        && value
            .split('/')
            .all(|part| is_word(part) && !part.contains(|c: char| c.is_ascii_digit()));
    let is_address = value
        .split_once("://")
        .is_some_and(|(_, rest)| rest.split('/').skip(1).all(is_word));
    is_sentence || is_path || is_address || value.starts_with("${") || value.starts_with("$(")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Vec<String> {
        secrets_in_env_file(text)
            .into_iter()
            .map(|secret| secret.value)
            .collect()
    }

    #[test]
    fn a_value_is_found_however_its_line_is_typed() {
        for line in [
            "A=0123456789abcdef",
            "\u{feff}export A = 0123456789abcdef  # live\r\n",
            "B=1\rA=\"0123456789abcdef\"\r",
            "  A='0123456789abcdef' # live",
            "# A=0123456789abcdef",
            "A: 0123456789abcdef",
        ] {
            assert_eq!(values(line), ["0123456789abcdef"], "{line:?}");
        }
    }

    #[test]
    fn a_private_key_is_masked_line_by_line_and_a_url_with_its_password() {
        let key =
            "KEY=\"-----BEGIN KEY-----\nMIIEvQIBADANBgkq\nhkiG9w0BAQEFAASC\n-----END KEY-----\"";
        assert_eq!(values(key), ["MIIEvQIBADANBgkq", "hkiG9w0BAQEFAASC"]);
        assert_eq!(values(&key.replace('\n', r"\n")), values(key));
        let url = "postgres://shop:s3cr3t-p4ssw0rd@db/shop";
        assert_eq!(
            values(&format!("DATABASE_URL={url}")),
            [url, "s3cr3t-p4ssw0rd"]
        );
    }

    #[test]
    fn short_and_plainly_public_values_stay() {
        let text = "PASSWORD=postgres\nURL=http://localhost:3000/api\nNAME=My little shop\nDIR=/var/lib/shop/data\nB=${OTHER_VALUE}";
        assert_eq!(values(text), [""; 0]);
        assert_eq!(
            values("HOOK=https://hooks.example.test/T0/abcdefghijklmnopqrstuvwx").len(),
            1
        );
    }
}
