//! The real Claude Code and Codex stay logged in, in the sandbox and out of it, against a server
//! that rotates tokens and ends the login if one is used twice.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use countersign_e2e::{
    Api, Fixture, Host, Model, Reply, enter_offline_network, eventually, require,
};
use serde_json::{Value, json};
use tokio::process::Command;
use walkdir::WalkDir;

use super::login_server::{Login, LoginServer, access_token, refresh_token};
use super::real::{ONE_AT_A_TIME, RealAgent, is_work, says, write_in_home};
use super::{assert_has, assert_lacks};

const SHOW: &str = "Show me the login";
const ANSWER: &str = "You are logged in.";

/// A user who has a subscription, and a host that uses the same agent.
struct User {
    agent: RealAgent,
    host: Host,
    server: LoginServer,
}

impl User {
    /// The user's access token has expired.
    async fn new(agent: RealAgent) -> Self {
        let mut host = agent.host().await;
        let is_claude = agent == RealAgent::Claude;
        let api = if is_claude {
            Api::Messages
        } else {
            Api::Responses
        };
        let rule = move |request: &Value| reply(agent, request);
        let model = Model::start(Fixture::by_rule(rule).with_api(api)).await;
        let server = LoginServer::start(&model.url).await;

        write_in_home(&host, "authority.pem", &server.authority);
        let authority = host.home().join("authority.pem").display().to_string();
        host.variables.extend([
            ("HTTPS_PROXY", server.proxy_url.clone()),
            ("NO_PROXY", "127.0.0.1,localhost".to_owned()),
            ("NODE_EXTRA_CA_CERTS", authority.clone()),
            ("CODEX_CA_CERTIFICATE", authority),
        ]);

        if is_claude {
            let url = server.model_url.clone();
            host.variables.push(("ANTHROPIC_BASE_URL", url));
        } else {
            let config = format!(
                "model = 'scripted'\nmodel_provider = 's'\n[model_providers.s]\nname = 's'\n\
                 base_url = '{}'\nrequires_openai_auth = true",
                server.model_url
            );
            write_in_home(&host, ".codex/config.toml", &config);
        }
        write_in_home(&host, login_name(agent), &first_login(agent).to_string());
        host.restart().await;
        Self {
            agent,
            host,
            server,
        }
    }

    fn real_login(&self) -> PathBuf {
        self.host.home().join(login_name(self.agent))
    }

    /// Returns the files in the host's data directory that have this text.
    fn hosts_files_with(&self, text: &str) -> Vec<PathBuf> {
        let has_text = |path: &PathBuf| {
            let bytes = fs::read(path).unwrap_or_default();
            String::from_utf8_lossy(&bytes).contains(text)
        };
        let entries = WalkDir::new(self.host.data_dir()).into_iter().flatten();
        let files = entries.filter(|entry| entry.file_type().is_file());
        files.map(|it| it.into_path()).filter(has_text).collect()
    }

    /// Returns the sessions' copies of the login that have the tokens of this generation.
    fn copies(&self, generation: u64) -> Vec<PathBuf> {
        let mut files = self.hosts_files_with(&refresh_token(generation));
        files.retain(|file| file.file_name() == self.real_login().file_name());
        files
    }

    /// Waits until a session has answered its latest message.
    async fn until_answered(&self, id: &str) -> Value {
        eventually(async || {
            let session = self
                .host
                .call("session.get", json!({"sessionId": id}))
                .await;
            let last = session["transcript"].as_array().and_then(|it| it.last());
            let is_answered = last.is_some_and(|row| row["text"] == ANSWER);
            let is_over = is_answered && session["status"] == "idle";
            let login = self.server.login().clone();
            require(is_over, format!("{login:?} {session}")).map(|()| session)
        })
        .await
    }

    async fn ask(&self, sessions: &[&str]) {
        for id in sessions {
            self.host.prompt(id, "Am I logged in?").await;
        }
        for id in sessions {
            self.until_answered(id).await;
        }
    }

    /// Runs the agent as the user does in a terminal.
    async fn ask_outside(&self) {
        let modules = PathBuf::from(std::env::var("COUNTERSIGN_AGENT_MODULES").unwrap());
        let architecture = if cfg!(target_arch = "x86_64") {
            "x64"
        } else {
            "arm64"
        };
        let claude = format!("@anthropic-ai/claude-agent-sdk-linux-{architecture}/claude");
        let (program, arguments) = match self.agent {
            RealAgent::Claude => (claude.as_str(), &["--print"][..]),
            _ => (".bin/codex", &["exec", "--skip-git-repo-check"][..]),
        };
        let output = Command::new(modules.join(program))
            .args(arguments)
            .arg("Am I logged in?")
            .current_dir(&self.host.workspace)
            .env_clear()
            .env("HOME", self.host.home())
            .env("TMPDIR", self.host.home())
            .envs(self.host.variables.clone())
            .stdin(Stdio::null())
            .kill_on_drop(true)
            .output()
            .await
            .unwrap();
        let printed = [output.stdout, output.stderr].concat();
        assert_has(&String::from_utf8_lossy(&printed), ANSWER);
    }

    fn expire_access_token(&self) {
        self.server.login().is_access_valid = false;
    }

    /// Checks that the login has been refreshed this often, and that the user's file has it.
    async fn assert_is_at(&self, generation: u64) {
        let expected = Login {
            generation,
            is_access_valid: true,
            is_revoked: false,
        };
        assert_eq!(*self.server.login(), expected);
        eventually(async || {
            let text = fs::read_to_string(self.real_login()).unwrap();
            require(text.contains(&refresh_token(generation)), text)
        })
        .await;
    }
}

fn login_name(agent: RealAgent) -> &'static str {
    match agent {
        RealAgent::Claude => ".claude/.credentials.json",
        _ => ".codex/auth.json",
    }
}

fn first_login(agent: RealAgent) -> Value {
    if agent == RealAgent::Claude {
        return json!({
            "claudeAiOauth": {
                "accessToken": access_token(0),
                "refreshToken": refresh_token(0),
                "expiresAt": 1000,
                "scopes": ["user:inference", "user:profile"],
                "subscriptionType": "max",
            },
            "mcpOAuth": {"tracker": {"accessToken": "the-token-of-an-mcp-server"}},
        });
    }
    json!({
        "auth_mode": "chatgpt",
        "OPENAI_API_KEY": null,
        "tokens": {
            "id_token": access_token(0),
            "access_token": access_token(0),
            "refresh_token": refresh_token(0),
            "account_id": "account",
        },
        "last_refresh": "2020-01-01T00:00:00Z",
    })
}

fn reply(agent: RealAgent, request: &Value) -> Reply {
    let text = request.to_string();
    if is_work(request) && text.contains(SHOW) && !text.contains("end-of-login") {
        return agent.run(&format!("cat ~/{}; echo end-of-login", login_name(agent)));
    }
    says(ANSWER)
}

fn read_json(path: &Path) -> Value {
    fs::read_to_string(path).unwrap().parse().unwrap()
}

async fn stays_logged_in_with_two_sessions(agent: RealAgent) {
    let _turn = ONE_AT_A_TIME.lock().await;
    if !enter_offline_network().await {
        return;
    }
    let mut user = User::new(agent).await;
    let first = user.host.create_session(json!({})).await;
    let second = user.host.create_session(json!({})).await;

    // Both start with a token that has expired.
    user.ask(&[&first, &second]).await;
    user.assert_is_at(1).await;

    // Both have theirs refused while they run. The restart is there because a session may not
    // refresh for some seconds after it was handed another's tokens.
    user.host.restart().await;
    user.ask(&[&first, &second]).await;
    user.expire_access_token();
    user.ask(&[&first, &second]).await;
    user.assert_is_at(2).await;

    user.expire_access_token();
    user.ask_outside().await;
    user.assert_is_at(3).await;
    user.ask(&[&first]).await;

    user.host.prompt(&second, SHOW).await;
    let session = user.until_answered(&second).await.to_string();
    user.assert_is_at(3).await;
    let database = user.host.data_dir().join("countersign.db");
    let stored = |text: &str| {
        let mut files = user.hosts_files_with(text).into_iter();
        files.any(|file| file.with_extension("db") == database)
    };
    assert!(stored("[masked-secret:"), "{session}");
    for token in [access_token(3), refresh_token(3)] {
        assert_lacks(&session, &token);
        assert!(!stored(&token));
    }
    assert!(
        user.hosts_files_with("the-token-of-an-mcp-server")
            .is_empty()
    );
    assert_eq!(
        read_json(&user.real_login())["mcpOAuth"],
        first_login(agent)["mcpOAuth"]
    );

    assert_eq!(user.copies(3).len(), 2);
    user.host.restart().await;
    assert!(user.copies(3).is_empty());
}

async fn stays_logged_in_after_a_kill(agent: RealAgent) {
    let _turn = ONE_AT_A_TIME.lock().await;
    if !enter_offline_network().await {
        return;
    }
    let mut user = User::new(agent).await;
    // This ends the agent as soon as it has started, which may be in the middle of a refresh.
    let doctor = user.host.run(&["doctor", "--agent", agent.name()]).await;
    assert!(doctor.succeeded, "{}", doctor.printed);
    let id = user.host.start_session("Am I logged in?").await;
    user.until_answered(&id).await;
    user.assert_is_at(1).await;

    // The host leaves a file alone that is being written, so it dies with a refresh unsaved.
    let saved = fs::read(user.real_login()).unwrap();
    fs::write(user.real_login(), "").unwrap();
    user.expire_access_token();
    user.ask(&[&id]).await;
    user.host.kill().await;
    user.host.until_no_command_runs().await;
    fs::write(user.real_login(), saved).unwrap();
    assert_eq!(user.copies(2).len(), 1);

    user.host.restart().await;
    user.assert_is_at(2).await;
    assert!(user.copies(2).is_empty());

    user.expire_access_token();
    user.ask_outside().await;
    user.assert_is_at(3).await;
    user.expire_access_token();
    user.ask(&[&id]).await;
    user.assert_is_at(4).await;
}

#[tokio::test]
async fn claude_code_stays_logged_in_with_two_sessions() {
    stays_logged_in_with_two_sessions(RealAgent::Claude).await;
}

#[tokio::test]
async fn codex_stays_logged_in_with_two_sessions() {
    stays_logged_in_with_two_sessions(RealAgent::Codex).await;
}

#[tokio::test]
async fn claude_code_stays_logged_in_after_a_kill() {
    stays_logged_in_after_a_kill(RealAgent::Claude).await;
}

#[tokio::test]
async fn codex_stays_logged_in_after_a_kill() {
    stays_logged_in_after_a_kill(RealAgent::Codex).await;
}
