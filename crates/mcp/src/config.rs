//! The common `{"mcpServers": {…}}` file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sha2::{Digest, Sha256};

const NAME_CHARS: usize = 64;
const USUAL_TIMEOUT: u64 = 120;

#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub transport: Transport,
    /// Of one call.
    pub timeout_seconds: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Transport {
    Stdio {
        command: Vec<String>,
        variables: Vec<(String, String)>,
        folder: PathBuf,
    },
    Http {
        url: String,
        headers: Vec<(String, String)>,
        oauth: OAuth,
    },
}

/// Only for an authorization server that does not register clients by itself.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct OAuth {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub client_metadata_url: Option<String>,
    pub scopes: Vec<String>,
    /// Sign in as the client itself, with no user.
    pub client_credentials: bool,
}

#[derive(Debug, Default)]
pub struct Parsed {
    pub servers: BTreeMap<String, Definition>,
    pub warnings: Vec<String>,
}

#[derive(Deserialize)]
struct File {
    #[serde(rename = "mcpServers", alias = "servers")]
    servers: BTreeMap<String, Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    r#type: Option<String>,
    command: Option<String>,
    args: Vec<Text>,
    env: BTreeMap<String, Text>,
    cwd: Option<PathBuf>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    headers: BTreeMap<String, Text>,
    oauth: OAuth,
    disabled: bool,
    timeout_seconds: Option<u64>,
}

/// People write ports and switches without quotes.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string")]
enum Text {
    Words(String),
    Number(serde_json::Number),
    Switch(bool),
}

/// Relative paths start from `folder`. `variable` gives the value of a `${NAME}`.
pub fn parse(
    text: &str,
    folder: &Path,
    variable: &dyn Fn(&str) -> Option<String>,
) -> Result<Parsed, String> {
    let (text, mut parsed) = (text.trim_start_matches('\u{feff}'), Parsed::default());
    let mut json = serde_json::Deserializer::from_str(text);
    let unknown = |key: serde_ignored::Path<'_>| {
        parsed
            .warnings
            .push(format!("The key `{key}` is unknown, and ignored."))
    };
    let file: File = serde_ignored::deserialize(&mut json, unknown)
        .and_then(|file| json.end().map(|()| file))
        .map_err(|error| {
            let line = text
                .lines()
                .nth(error.line().saturating_sub(1))
                .unwrap_or_default();
            let key = line[..line.floor_char_boundary(error.column())]
                .rsplit_once("\":")
                .and_then(|(before, _)| before.rsplit('"').next());
            key.map_or_else(
                || format!("{error}."),
                |key| format!("{error}, at the key `{key}`."),
            )
        })?;
    for (name, entry) in file
        .servers
        .into_iter()
        .filter(|(_, entry)| !entry.disabled)
    {
        let line = text
            .lines()
            .position(|line| line.contains(&format!("\"{name}\"")))
            .unwrap_or(0)
            + 1;
        let mistake = |cause: String| format!("The server `{name}`, at line {line}: {cause}.");
        if !(1..=NAME_CHARS).contains(&name.chars().count()) || name.contains(char::is_control) {
            return Err(mistake(format!(
                "its name must have 1 to {NAME_CHARS} printable characters"
            )));
        }
        // The file is often shared with other programs, so a server that cannot be used here does not stop the rest.
        if entry
            .r#type
            .as_ref()
            .is_some_and(|kind| kind.eq_ignore_ascii_case("sse"))
        {
            parsed.warnings.push(mistake(
                "it is skipped, since the old SSE transport is not supported; use its /mcp URL"
                    .into(),
            ));
            continue;
        }
        let mut unset = Vec::new();
        let definition = entry
            .define(folder, &mut |text| expand(text, variable, &mut unset))
            .map_err(mistake)?;
        match unset.first() {
            Some(variable) => parsed.warnings.push(mistake(format!(
                "it is skipped, since the variable {variable} is not set"
            ))),
            None => drop(parsed.servers.insert(name, definition)),
        }
    }
    Ok(parsed)
}

impl Entry {
    fn define(
        self,
        folder: &Path,
        expand: &mut dyn FnMut(&str) -> String,
    ) -> Result<Definition, String> {
        let mut text = |text: Text| match text {
            Text::Words(words) => expand(&words),
            Text::Number(number) => number.to_string(),
            Text::Switch(switch) => switch.to_string(),
        };
        let transport = match (self.command, self.url) {
            (Some(program), None) => Transport::Stdio {
                command: [Text::Words(program.trim().to_owned())]
                    .into_iter()
                    .chain(self.args)
                    .map(&mut text)
                    .collect(),
                variables: self
                    .env
                    .into_iter()
                    .map(|(name, value)| (name, text(value)))
                    .collect(),
                folder: folder.join(self.cwd.unwrap_or_default()),
            },
            (None, Some(url))
                if url.contains("${")
                    || reqwest::Url::parse(&url)
                        .is_ok_and(|url| matches!(url.scheme(), "http" | "https")) =>
            {
                Transport::Http {
                    url: text(Text::Words(url.trim().to_owned())),
                    headers: self
                        .headers
                        .into_iter()
                        .map(|(name, value)| (name, text(value)))
                        .collect(),
                    oauth: OAuth {
                        client_secret: self
                            .oauth
                            .client_secret
                            .map(|secret| text(Text::Words(secret))),
                        ..self.oauth
                    },
                }
            }
            (None, Some(_)) => {
                return Err("its `url` must start with https:// or http://".to_owned());
            }
            _ => return Err("it needs either a `command` or a `url`".to_owned()),
        };
        Ok(Definition {
            transport,
            timeout_seconds: self
                .timeout_seconds
                .unwrap_or(USUAL_TIMEOUT)
                .clamp(1, 86_400),
        })
    }
}

/// Fills in `${NAME}` and `${NAME:-default}`.
fn expand(
    text: &str,
    variable: &dyn Fn(&str) -> Option<String>,
    unset: &mut Vec<String>,
) -> String {
    let Some((before, (inside, after))) = text
        .split_once("${")
        .and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    else {
        return text.to_owned();
    };
    let (name, default) = inside
        .split_once(":-")
        .map_or((inside, None), |(name, default)| {
            (name, Some(default.to_owned()))
        });
    let value = variable(name.trim_start_matches("env:")).or(default);
    unset.extend(value.is_none().then(|| name.to_owned()));
    format!(
        "{before}{}{}",
        value.unwrap_or_default(),
        expand(after, variable, unset)
    )
}

/// Of a variable or a flag.
pub fn names_a_secret(name: &str) -> bool {
    let name = name.to_uppercase();
    ["KEY", "TOKEN", "SECRET", "PASS", "AUTH", "CREDENTIAL"]
        .iter()
        .any(|sign| name.contains(sign))
        || name.split(['_', '-']).any(|word| word == "PAT")
}

impl Definition {
    /// A hash of what it runs or connects to. Its time-out is no part of that, and neither are its tokens, which are renewed.
    pub fn fingerprint(&self) -> String {
        let parts: Vec<String> = match &self.transport {
            Transport::Stdio {
                command,
                variables,
                folder,
            } => {
                let settings = variables
                    .iter()
                    .filter(|(name, value)| !masks::is_credential(name, value));
                let settings = settings.map(|(name, value)| format!("{name}={value}"));
                command
                    .iter()
                    .cloned()
                    .chain([folder.to_string_lossy().into_owned()])
                    .chain(settings)
                    .collect()
            }
            Transport::Http { url, .. } => vec![url.clone()],
        };
        Sha256::digest(parts.join("\0"))[..8]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect()
    }

    /// Values that must not be shown.
    pub(crate) fn secrets(&self) -> Vec<String> {
        let values: Vec<&str> = match &self.transport {
            Transport::Stdio {
                command, variables, ..
            } => {
                let apart = command
                    .iter()
                    .zip(command.iter().skip(1))
                    .map(|(flag, value)| (flag.as_str(), value.as_str()));
                let flags = apart.chain(command.iter().filter_map(|word| word.split_once('=')));
                let given = flags.filter(|(flag, _)| {
                    flag.starts_with('-') && !flag.contains('=') && names_a_secret(flag)
                });
                given
                    .map(|(_, value)| value)
                    .chain(variables.iter().map(|(_, value)| value.as_str()))
                    .collect()
            }
            Transport::Http {
                url,
                headers,
                oauth,
            } => {
                let tokens = headers
                    .iter()
                    .filter_map(|(_, value)| value.rsplit(' ').next());
                tokens
                    .chain([url.as_str()])
                    .chain(oauth.client_secret.as_deref())
                    .collect()
            }
        };
        values
            .into_iter()
            .filter(|value| value.len() >= 8)
            .map(str::to_owned)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Parsed, String> {
        parse(text, Path::new("/config"), &|name| {
            (name == "KEY").then(|| "k".to_owned())
        })
    }

    #[test]
    fn secrets_in_arguments_are_known() {
        let args = r#"["--api-key", "first-secret", "--github_pat=second-secret", "--path", "/srv/notes"]"#;
        let parsed = read(&format!(
            r#"{{"mcpServers": {{"a": {{"command": "x", "args": {args}}}}}}}"#
        ))
        .unwrap();
        assert_eq!(
            parsed.servers["a"].secrets(),
            ["first-secret", "second-secret"]
        );
    }

    #[test]
    fn a_file_works_as_people_save_it() {
        let text = "\u{feff}{\"mcpServers\": {\r\n\"a\": {\"command\": \"run\", \"args\": [80, \"${KEY}-${NO:-d}\"], \"autoApprove\": []},\r\n\r\n\
            \"b\": {\"url\": \"${NO}\"}, \"c\": {\"disabled\": true}, \"d\": {\"type\": \"SSE\"}}}\r\n";
        let Parsed { servers, warnings } = read(text).unwrap();
        let transport = Transport::Stdio {
            command: vec!["run".into(), "80".into(), "k-d".into()],
            variables: vec![],
            folder: "/config".into(),
        };
        assert_eq!(
            Vec::from_iter(servers),
            [(
                "a".to_owned(),
                Definition {
                    transport,
                    timeout_seconds: 120
                }
            )]
        );
        assert!(
            warnings[0].contains("mcpServers.a.autoApprove")
                && warnings[1].contains("NO is not set")
                && warnings[2].contains("SSE")
        );
    }

    #[test]
    fn a_mistake_names_its_line_and_key() {
        for (entry, cause) in [
            (r#"{"args": "x"}"#, "`args`"),
            (r#"{"url": "x"}"#, "`url`"),
            ("{}", "`command`"),
            ("{},", "trailing comma"),
        ] {
            let error = read(&format!("{{\"mcpServers\": {{\n\"a\": {entry}}}}}")).unwrap_err();
            assert!(error.contains("line 2") && error.contains(cause), "{error}");
        }
    }
}
