//! What each agent's login file holds, and when new tokens may take the place of old ones.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The longest token that is saved.
const TOKEN_BYTES: usize = 16 * 1024;

/// Claude Code refreshes a token five minutes before it expires. This allows for twice that.
const DUE_MILLISECONDS: u64 = 10 * 60 * 1000;

/// No time is later than this, which is the largest whole number that JavaScript holds exactly.
const LATEST_TIME: u64 = (1 << 53) - 1;

const CLAUDE_ENTRY: &str = "claudeAiOauth";
const CODEX_ENTRY: &str = "tokens";
const CODEX_TIME: &str = "last_refresh";

/// These claims of an OpenAI token say whose it is.
const ACCOUNT_CLAIMS: [&str; 3] = [
    "/sub",
    "/https:~1~1api.openai.com~1auth/chatgpt_account_id",
    "/https:~1~1api.openai.com~1auth/chatgpt_user_id",
];

/// A field whose name ends in one of these, in any letter case, holds a secret.
const SECRET_ENDINGS: [&str; 5] = ["token", "key", "secret", "access", "refresh"];

/// A login file. An *entry* is a member of it that has tokens which can be refreshed.
pub(crate) type Document = Map<String, Value>;

/// The agent whose login a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LoginFormat {
    /// `.credentials.json`, whose tokens do not say whose they are.
    ClaudeCode,
    /// `auth.json`, whose tokens name their user and account.
    Codex,
    /// `auth.json`, with an entry for each provider. Only some entries name their account.
    Opencode,
}

/// What is known of how new tokens came about, for a format that does not name its account.
#[derive(Clone, Copy)]
pub(crate) struct Circumstances {
    /// Whether the agent has had the chance to get tokens from its login server.
    pub may_have_refreshed: bool,
    /// The time, in milliseconds since 1970.
    pub now: u64,
}

impl LoginFormat {
    /// Returns the part of the user's file that the agent is given.
    pub(crate) fn lent_part(self, real: &Document, left_out: &[String]) -> Document {
        let mut part = real.clone();
        part.retain(|name, _| !left_out.contains(name));
        if self == Self::ClaudeCode {
            // The rest of that file is the tokens of MCP servers and plugins.
            part.retain(|name, _| name == CLAUDE_ENTRY);
        }
        part
    }

    /// Returns the names of a file's entries.
    pub(crate) fn entries(self, file: &Document) -> Vec<String> {
        let is_entry = |name: &str, value: &Value| match self {
            Self::ClaudeCode => name == CLAUDE_ENTRY && value.is_object(),
            Self::Codex => name == CODEX_ENTRY && value.is_object(),
            Self::Opencode => value["type"] == "oauth",
        };
        let entries = file.iter().filter(|(name, value)| is_entry(name, value));
        entries.map(|(name, _)| name.clone()).collect()
    }

    /// Returns an entry's access token and refresh token, if it has both.
    pub(crate) fn tokens<'a>(self, file: &'a Document, name: &str) -> Option<[&'a str; 2]> {
        let entry = file.get(name)?;
        let [access, refresh] = self.token_fields().map(|field| token(&entry[field]));
        Some([access?, refresh?])
    }

    /// Says whether the entry of `new` is whole, and as far as can be told is for the account of
    /// the entry of `old`.
    pub(crate) fn is_refresh(
        self,
        old: &Document,
        new: &Document,
        name: &str,
        circumstances: Circumstances,
    ) -> bool {
        let (Some(old_entry), Some(new_entry)) = (old.get(name), new.get(name)) else {
            return false;
        };
        if self.tokens(old, name).is_none() || self.tokens(new, name).is_none() {
            return false;
        }
        match self {
            Self::ClaudeCode => is_claude_refresh(old_entry, new_entry, circumstances),
            Self::Codex => is_codex_refresh(old_entry, new_entry),
            Self::Opencode => is_opencode_refresh(old_entry, new_entry, circumstances),
        }
    }

    /// Copies an entry's tokens, and what says how long and for what they are good. A value that
    /// the agent could not read again is passed over.
    pub(crate) fn copy_tokens(self, from: &Document, to: &mut Document, name: &str) {
        let (Some(source), Some(Value::Object(target))) = (from.get(name), to.get_mut(name)) else {
            return;
        };
        let mut copy = |field: &str, is_sound: fn(&Value) -> bool| {
            if is_sound(&source[field]) {
                target.insert(field.to_owned(), source[field].clone());
            }
        };
        for field in self.token_fields() {
            copy(field, is_token);
        }

        match self {
            Self::ClaudeCode => {
                copy("expiresAt", is_time);
                copy("refreshTokenExpiresAt", is_time);
                copy("scopes", is_claude_scopes);
            }
            Self::Opencode => copy("expires", is_time),
            Self::Codex => {
                copy("id_token", is_token);
                if let Some(time) = from.get(CODEX_TIME).filter(|time| is_date(time)) {
                    to.insert(CODEX_TIME.to_owned(), time.clone());
                }
            }
        }
    }

    fn token_fields(self) -> [&'static str; 2] {
        match self {
            Self::ClaudeCode => ["accessToken", "refreshToken"],
            Self::Codex => ["access_token", "refresh_token"],
            Self::Opencode => ["access", "refresh"],
        }
    }
}

/// Returns the tokens and keys in a file, in the order of their text.
pub(crate) fn secrets_in(file: &Document) -> Vec<String> {
    let mut secrets = Vec::new();
    for (name, value) in file {
        let name = name.to_ascii_lowercase();
        let is_secret = name != CODEX_TIME && SECRET_ENDINGS.iter().any(|end| name.ends_with(end));
        match value {
            Value::Object(inner) => secrets.extend(secrets_in(inner)),
            Value::String(text) if is_secret && !text.is_empty() => secrets.push(text.clone()),
            _ => {}
        }
    }
    secrets.sort();
    secrets
}

/// Opaque tokens only let us rule out those that no refresh can have brought, such as a test's. A
/// token that was due is taken even if the server was not seen, as it may have moved.
fn can_be_refresh(old_expiry: &Value, circumstances: Circumstances) -> bool {
    let is_due = old_expiry
        .as_u64()
        .is_none_or(|expiry| expiry <= circumstances.now + DUE_MILLISECONDS);
    circumstances.may_have_refreshed || is_due
}

fn is_claude_refresh(old: &Value, new: &Value, circumstances: Circumstances) -> bool {
    can_be_refresh(&old["expiresAt"], circumstances)
        && is_time(&new["expiresAt"])
        && agree(&old["clientId"], &new["clientId"])
}

/// The tokens' signatures are not checked, since that takes the server's keys.
fn is_codex_refresh(old: &Value, new: &Value) -> bool {
    let is_same_owner = |field: &str| match (claims(&old[field]), claims(&new[field])) {
        (Some(old), Some(new)) => ACCOUNT_CLAIMS.iter().all(|claim| {
            let [old, new] = [&old, &new].map(|all| all.pointer(claim).unwrap_or(&Value::Null));
            agree(old, new)
        }),
        (Some(_), None) => false,
        (None, _) => true,
    };
    let subject = |entry: &Value| claims(&entry["id_token"]).map(|all| all["sub"].clone());

    is_kept(&old["account_id"], &new["account_id"])
        && subject(old) == subject(new)
        && is_same_owner("id_token")
        && is_same_owner("access_token")
}

fn is_opencode_refresh(old: &Value, new: &Value, circumstances: Circumstances) -> bool {
    can_be_refresh(&old["expires"], circumstances)
        && old["type"] == new["type"]
        && is_time(&new["expires"])
        && is_kept(&old["accountId"], &new["accountId"])
        && agree(&old["enterpriseUrl"], &new["enterpriseUrl"])
}

/// Says whether two values are equal, or one is missing.
fn agree(old: &Value, new: &Value) -> bool {
    old == new || old.is_null() || new.is_null()
}

/// Says whether a value is as it was, or was missing.
fn is_kept(old: &Value, new: &Value) -> bool {
    old == new || old.is_null()
}

/// Returns what a JSON Web Token says.
fn claims(token: &Value) -> Option<Value> {
    let parts: Vec<&str> = token.as_str()?.split('.').collect();
    let [header, payload, signature] = parts[..] else {
        return None;
    };
    if header.is_empty() || signature.is_empty() {
        return None;
    }
    let json = URL_SAFE_NO_PAD.decode(payload).ok()?;
    serde_json::from_slice(&json).ok().filter(Value::is_object)
}

fn token(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| {
        (1..=TOKEN_BYTES).contains(&text.len()) && text.bytes().all(|it| it.is_ascii_graphic())
    })
}

fn is_token(value: &Value) -> bool {
    token(value).is_some()
}

fn is_time(value: &Value) -> bool {
    value.as_u64().is_some_and(|time| time <= LATEST_TIME)
}

/// Claude Code takes a login that lacks the scope for its model for no login.
fn is_claude_scopes(value: &Value) -> bool {
    value.as_array().is_some_and(|scopes| {
        scopes.iter().all(is_token) && scopes.iter().any(|scope| scope == "user:inference")
    })
}

/// Says whether this is a time as Codex writes it, such as `2026-01-31T12:00:00.5Z`. Codex takes a
/// file with a date that does not exist for no login.
fn is_date(value: &Value) -> bool {
    let Some(text) = value.as_str().and_then(|text| text.strip_suffix('Z')) else {
        return false;
    };
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let shape = whole.replace(|sign: char| sign.is_ascii_digit(), "0");
    let is_fraction =
        (1..=9).contains(&fraction.len()) && fraction.bytes().all(|it| it.is_ascii_digit());
    if shape != "0000-00-00T00:00:00" || !is_fraction {
        return false;
    }

    let numbers = whole.split(['-', 'T', ':']).flat_map(str::parse::<u32>);
    let [year, month, day, hour, minute, second] = numbers.collect::<Vec<u32>>()[..] else {
        return false;
    };
    let is_leap_year = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let days = match month {
        2 if is_leap_year => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => 0,
    };
    (1..=days).contains(&day) && hour < 24 && minute < 60 && second < 60
}
