//! Reads the `{"mcpServers": {…}}` file, which many programs have in common.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use i18n::Message;
use reqwest::Url;
use serde::Deserialize;

use crate::definition::{Definition, OAuth, Transport};

const MAX_NAME_CHARS: usize = 64;
const DEFAULT_TIMEOUT_SECONDS: u64 = 120;
const MAX_TIMEOUT_SECONDS: u64 = 86_400;

/// What a file defines.
#[derive(Debug, Default)]
pub struct ParsedConfig {
    pub servers: BTreeMap<String, Definition>,
    /// A sentence for each key that was ignored and each server that was skipped.
    pub warnings: Vec<String>,
}

/// A mistake in a file.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("{cause}.")]
    Json { cause: serde_json::Error },
    #[error("{cause}, at the key `{key}`.")]
    JsonAtKey {
        cause: serde_json::Error,
        key: String,
    },
    #[error("The server `{name}`, at line {line}: {problem}.")]
    Entry {
        name: String,
        line: usize,
        problem: EntryProblem,
    },
}

/// Why one server's entry cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum EntryProblem {
    #[error("its name must have 1 to {MAX_NAME_CHARS} printable characters")]
    BadName,
    #[error("its `url` must start with https:// or http://")]
    BadUrl,
    #[error("it needs either a `command` or a `url`")]
    NoSingleTransport,
    #[error("it is skipped, since the old SSE transport is not supported; use its /mcp URL")]
    SseTransport,
    #[error("it is skipped, since the variable {0} is not set")]
    UnsetVariable(String),
}

impl From<&ConfigError> for Message {
    fn from(error: &ConfigError) -> Self {
        Self::Text(error.to_string())
    }
}

impl From<ConfigError> for Message {
    fn from(error: ConfigError) -> Self {
        Self::from(&error)
    }
}

#[derive(Deserialize)]
struct File {
    #[serde(rename = "mcpServers", alias = "servers")]
    servers: BTreeMap<String, Entry>,
}

/// One server, as the file has it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    r#type: Option<String>,
    command: Option<String>,
    args: Vec<Scalar>,
    env: BTreeMap<String, Scalar>,
    cwd: Option<PathBuf>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    headers: BTreeMap<String, Scalar>,
    oauth: OAuth,
    disabled: bool,
    timeout_seconds: Option<u64>,
}

/// A value that is used as text. People write ports and switches without quotes.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string")]
enum Scalar {
    Text(String),
    Number(serde_json::Number),
    Boolean(bool),
}

/// Reads a file's text. Relative paths start from `folder`, and `variable` gives the value of a
/// `${NAME}`.
pub fn parse(
    text: &str,
    folder: &Path,
    variable: &dyn Fn(&str) -> Option<String>,
) -> Result<ParsedConfig, ConfigError> {
    let text = text.trim_start_matches('\u{feff}');
    let mut parsed = ParsedConfig::default();
    let file = parse_json(text, &mut parsed.warnings).map_err(|cause| json_error(text, cause))?;

    for (name, entry) in file.servers {
        if entry.disabled {
            continue;
        }
        let problem = match entry.define(&name, folder, variable) {
            Ok(definition) => {
                parsed.servers.insert(name, definition);
                continue;
            }
            Err(problem) => problem,
        };

        // The file is often shared with other programs, so a server that cannot be used here does
        // not stop the rest.
        let is_skipped = matches!(
            problem,
            EntryProblem::SseTransport | EntryProblem::UnsetVariable(_)
        );
        let line = line_of_key(text, &name);
        let error = ConfigError::Entry {
            name,
            line,
            problem,
        };
        if !is_skipped {
            return Err(error);
        }
        parsed.warnings.push(error.to_string());
    }
    Ok(parsed)
}

fn parse_json(text: &str, warnings: &mut Vec<String>) -> serde_json::Result<File> {
    let mut json = serde_json::Deserializer::from_str(text);
    let file = serde_ignored::deserialize(&mut json, |key| {
        warnings.push(format!("The key `{key}` is unknown, and ignored."));
    })?;
    json.end()?;
    Ok(file)
}

/// Adds the last key before the mistake, if its line has one.
fn json_error(text: &str, cause: serde_json::Error) -> ConfigError {
    let line = text
        .lines()
        .nth(cause.line().saturating_sub(1))
        .unwrap_or_default();
    let before_mistake = &line[..line.floor_char_boundary(cause.column())];

    if let Some((through_key, _)) = before_mistake.rsplit_once("\":")
        && let Some(key) = through_key.rsplit('"').next()
    {
        return ConfigError::JsonAtKey {
            cause,
            key: key.to_owned(),
        };
    }
    ConfigError::Json { cause }
}

/// Returns the number of the first line that has the key, or 1 if none has it.
fn line_of_key(text: &str, key: &str) -> usize {
    let quoted = format!("\"{key}\"");
    text.lines()
        .position(|line| line.contains(&quoted))
        .unwrap_or(0)
        + 1
}

impl Entry {
    fn define(
        self,
        name: &str,
        folder: &Path,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Definition, EntryProblem> {
        if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) || name.contains(char::is_control)
        {
            return Err(EntryProblem::BadName);
        }
        if self
            .r#type
            .as_ref()
            .is_some_and(|kind| kind.eq_ignore_ascii_case("sse"))
        {
            return Err(EntryProblem::SseTransport);
        }

        let timeout_seconds = self.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        let mut expander = Expander {
            variable,
            first_unset: None,
        };
        let transport = self.into_transport(folder, &mut expander)?;
        if let Some(name) = expander.first_unset {
            return Err(EntryProblem::UnsetVariable(name));
        }

        Ok(Definition {
            transport,
            timeout_seconds: timeout_seconds.clamp(1, MAX_TIMEOUT_SECONDS),
        })
    }

    fn into_transport(
        self,
        folder: &Path,
        expander: &mut Expander<'_>,
    ) -> Result<Transport, EntryProblem> {
        match (self.command, self.url) {
            (Some(program), None) => {
                let mut command = vec![expander.expand(program.trim())];
                for argument in self.args {
                    command.push(expander.expand_scalar(argument));
                }
                Ok(Transport::Stdio {
                    command,
                    variables: expander.expand_values(self.env),
                    folder: folder.join(self.cwd.unwrap_or_default()),
                })
            }
            (None, Some(url)) if may_be_web_url(&url) => {
                let url = expander.expand(url.trim());
                let headers = expander.expand_values(self.headers);
                let mut oauth = self.oauth;
                oauth.client_secret = oauth.client_secret.map(|secret| expander.expand(&secret));
                Ok(Transport::Http {
                    url,
                    headers,
                    oauth,
                })
            }
            (None, Some(_)) => Err(EntryProblem::BadUrl),
            _ => Err(EntryProblem::NoSingleTransport),
        }
    }
}

/// Says whether a URL is HTTP or HTTPS, or has a variable that may make it so.
fn may_be_web_url(url: &str) -> bool {
    url.contains("${") || Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}

/// Fills in `${NAME}` and `${NAME:-default}` in one entry's values.
struct Expander<'a> {
    variable: &'a dyn Fn(&str) -> Option<String>,
    /// The first variable that had neither a value nor a default.
    first_unset: Option<String>,
}

impl Expander<'_> {
    fn expand(&mut self, text: &str) -> String {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, opened)) = rest.split_once("${")
            && let Some((reference, after)) = opened.split_once('}')
        {
            expanded += before;
            expanded += &self.value_of(reference);
            rest = after;
        }
        expanded + rest
    }

    fn expand_scalar(&mut self, scalar: Scalar) -> String {
        match scalar {
            Scalar::Text(text) => self.expand(&text),
            Scalar::Number(number) => number.to_string(),
            Scalar::Boolean(boolean) => boolean.to_string(),
        }
    }

    fn expand_values(&mut self, map: BTreeMap<String, Scalar>) -> Vec<(String, String)> {
        map.into_iter()
            .map(|(name, value)| (name, self.expand_scalar(value)))
            .collect()
    }

    /// Returns the value of what is between the braces. Some programs write `env:` before the name.
    fn value_of(&mut self, reference: &str) -> String {
        let (name, default) = match reference.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (reference, None),
        };
        if let Some(value) = (self.variable)(name.trim_start_matches("env:")) {
            return value;
        }
        if default.is_none() && self.first_unset.is_none() {
            self.first_unset = Some(name.to_owned());
        }
        default.unwrap_or_default().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(text: &str) -> Result<ParsedConfig, ConfigError> {
        parse(text, Path::new("/config"), &|name| match name {
            "KEY" => Some("k".to_owned()),
            _ => None,
        })
    }

    #[test]
    fn secrets_in_arguments_are_known() {
        let args = [
            "--api-key",
            "first-secret",
            "--github_pat=second-secret",
            "--path",
            "/srv/notes",
        ];
        let file = json!({"mcpServers": {"a": {"command": "x", "args": args}}});

        let parsed = read(&file.to_string()).unwrap();
        assert_eq!(
            parsed.servers["a"].secrets(),
            ["first-secret", "second-secret"]
        );
    }

    #[test]
    fn a_file_works_as_people_save_it() {
        let lines = [
            "\u{feff}{\"mcpServers\": {",
            r#""a": {"command": "run", "args": [80, "${KEY}-${NO:-d}"], "autoApprove": []},"#,
            "",
            r#""b": {"url": "${NO}"}, "c": {"disabled": true}, "d": {"type": "SSE"}}}"#,
            "",
        ];
        let ParsedConfig { servers, warnings } = read(&lines.join("\r\n")).unwrap();

        let expected = Definition {
            transport: Transport::Stdio {
                command: vec!["run".into(), "80".into(), "k-d".into()],
                variables: vec![],
                folder: "/config".into(),
            },
            timeout_seconds: 120,
        };
        assert_eq!(Vec::from_iter(servers), [("a".to_owned(), expected)]);
        assert!(warnings[0].contains("mcpServers.a.autoApprove"));
        assert!(warnings[1].contains("NO is not set"));
        assert!(warnings[2].contains("SSE"));
    }

    #[test]
    fn a_mistake_names_its_line_and_key() {
        for (entry, cause) in [
            (r#"{"args": "x"}"#, "`args`"),
            (r#"{"url": "x"}"#, "`url`"),
            ("{}", "`command`"),
            ("{},", "trailing comma"),
        ] {
            let text = format!("{{\"mcpServers\": {{\n\"a\": {entry}}}}}");
            let error = read(&text).unwrap_err().to_string();
            assert!(error.contains("line 2"), "{error}");
            assert!(error.contains(cause), "{error}");
        }
    }
}
