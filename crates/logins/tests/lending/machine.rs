//! A user's login, and the sessions that borrow it, in a temporary folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use countersign_logins::{Loan, Login, LoginFormat, Logins};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const FORMATS: [LoginFormat; 3] = [
    LoginFormat::ClaudeCode,
    LoginFormat::Codex,
    LoginFormat::Opencode,
];

pub const SERVER: &str = "login.example.test";

/// An expiry in the year 2100, in milliseconds.
pub const FAR_AHEAD: u64 = 4_102_444_800_000;

pub struct Machine {
    pub format: LoginFormat,
    pub root: PathBuf,
    _folder: Option<TempDir>,
}

impl Machine {
    /// Makes a machine on which Ada is logged in, with tokens of generation 0 that have expired.
    pub fn new(format: LoginFormat) -> Self {
        let folder = TempDir::new().unwrap();
        let machine = Self {
            format,
            root: folder.path().to_owned(),
            _folder: Some(folder),
        };
        fs::create_dir_all(machine.real().parent().unwrap()).unwrap();
        write(&machine.real(), &machine.users_file("ada", 0));
        machine
    }

    /// Takes up a machine that another process has made.
    pub fn at(format: LoginFormat, root: PathBuf) -> Self {
        Self {
            format,
            root,
            _folder: None,
        }
    }

    pub fn real(&self) -> PathBuf {
        self.root.join("home/agent/login.json")
    }

    pub fn copy(&self, session: usize) -> PathBuf {
        self.root.join(format!("sessions/{session}/login.json"))
    }

    pub fn host(&self) -> Logins {
        Logins::new(self.root.join("records"))
    }

    pub fn login(&self, session: usize) -> Login {
        fs::create_dir_all(self.copy(session).parent().unwrap()).unwrap();
        Login {
            format: self.format,
            real: self.real(),
            private: self.copy(session),
            servers: vec![SERVER.to_owned()],
            left_out: vec!["unused".to_owned()],
        }
    }

    pub fn lend(&self, host: &Logins, session: usize) -> Loan {
        host.lend(self.login(session)).unwrap()
    }

    /// Returns a file as the agent writes it when it has refreshed an account's login.
    pub fn agents_file(&self, account: &str, generation: u64) -> Value {
        let refresh = format!("refresh-token-{account}-{generation}");
        let access = format!("access-token-{account}-{generation}");
        let expiry = 1000 + generation;
        match self.format {
            LoginFormat::ClaudeCode => json!({"claudeAiOauth": {
                "accessToken": access,
                "refreshToken": refresh,
                "expiresAt": expiry,
                "scopes": ["user:inference"],
                "subscriptionType": "max",
            }}),
            LoginFormat::Codex => json!({
                "OPENAI_API_KEY": null,
                "tokens": {
                    "id_token": web_token(account, &format!("id-{generation}")),
                    "access_token": web_token(account, &access),
                    "refresh_token": refresh,
                    "account_id": account,
                },
                "last_refresh": format!("2026-01-31T12:00:00.{generation}Z"),
            }),
            LoginFormat::Opencode => json!({
                "openai": {
                    "type": "oauth",
                    "refresh": refresh,
                    "access": access,
                    "expires": expiry,
                    "accountId": account,
                },
                "groq": {"type": "api", "key": "the-key-of-another-provider"},
            }),
        }
    }

    /// Returns the same, with what only the user's own file has.
    pub fn users_file(&self, account: &str, generation: u64) -> Value {
        let mut file = self.agents_file(account, generation);
        let other = match self.format {
            LoginFormat::ClaudeCode => "mcpOAuth",
            LoginFormat::Codex | LoginFormat::Opencode => "unused",
        };
        file[other] = json!({"accessToken": "a-token-for-something-else"});
        file
    }

    pub fn entry(&self) -> &'static str {
        match self.format {
            LoginFormat::ClaudeCode => "claudeAiOauth",
            LoginFormat::Codex => "tokens",
            LoginFormat::Opencode => "openai",
        }
    }

    pub fn refresh_field(&self) -> &'static str {
        match self.format {
            LoginFormat::ClaudeCode => "refreshToken",
            LoginFormat::Codex => "refresh_token",
            LoginFormat::Opencode => "refresh",
        }
    }

    /// Returns the generation of the refresh token in a file.
    pub fn generation(&self, path: &Path) -> Option<u64> {
        let file = read(path);
        let token = file[self.entry()][self.refresh_field()].as_str()?;
        token.rsplit('-').next()?.parse().ok()
    }

    /// Returns every file and folder below a folder of the machine's, by its path from there.
    pub fn names_in(&self, folder: &str) -> Vec<String> {
        let mut names = Vec::new();
        let top = self.root.join(folder);
        let mut unread = vec![top.clone()];
        while let Some(folder) = unread.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let path = entry.path();
                names.push(path.strip_prefix(&top).unwrap().display().to_string());
                unread.push(path);
            }
        }
        names.sort();
        names
    }

    /// Says whether all that is left is the user's login.
    pub fn is_tidy(&self) -> bool {
        let sessions = self.names_in("sessions");
        self.names_in("home") == ["agent", "agent/login.json"]
            && self.names_in("records").is_empty()
            && sessions.iter().all(|name| !name.contains("login.json"))
    }
}

pub fn web_token(account: &str, id: &str) -> String {
    let claims = json!({
        "sub": format!("user-{account}"),
        "jti": id,
        "https://api.openai.com/auth": {"chatgpt_account_id": account},
    });
    format!("e30.{}.c2ln", URL_SAFE_NO_PAD.encode(claims.to_string()))
}

/// Returns a file's JSON, or null.
pub fn read(path: &Path) -> Value {
    if !path.symlink_metadata().is_ok_and(|found| found.is_file()) {
        return Value::Null;
    }
    serde_json::from_slice(&fs::read(path).unwrap_or_default()).unwrap_or_default()
}

pub fn write(path: &Path, json: &Value) {
    write_bytes(path, json.to_string().as_bytes());
}

/// Replaces a file whole, as Claude Code and Codex do.
pub fn write_bytes(path: &Path, bytes: &[u8]) {
    let draft = path.with_file_name("written");
    fs::write(&draft, bytes).unwrap();
    fs::rename(draft, path).unwrap();
}

#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "the condition never held");
        thread::sleep(Duration::from_millis(5));
    }
}
