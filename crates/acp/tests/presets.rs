//! What each agent is given, for users who have set it up in different ways.

#![allow(clippy::unwrap_used)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use countersign_acp::{Definition, Destination, Needs};
use sandbox::Sealed;
use serde_json::{Value, json};
use tempfile::TempDir;

const CONVERSATION: &str = "01a2ca3f-178b-7a30-8ed4-989106d97b4a";

struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        let machine = Self(TempDir::new().unwrap());
        fs::create_dir_all(machine.path("home/project")).unwrap();
        machine
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn text(&self, name: &str) -> String {
        self.path(name).display().to_string()
    }

    fn write(&self, name: &str, text: impl ToString) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text.to_string()).unwrap();
    }

    fn needs(&self, agent: &Definition, variables: &[(&str, &str)]) -> Needs {
        let [home, session, workspace] =
            ["home", "session", "home/project"].map(|it| self.path(it));
        let needs = agent.needs_with_variables(variables, &home, &session, &workspace);
        needs.unwrap()
    }

    fn shows(&self, needs: &Needs, name: &str) -> bool {
        needs.view.readable.contains(&self.path(name))
    }

    fn seals(&self, needs: &Needs, name: &str) -> bool {
        needs.view.sealed.iter().any(|sealed| match sealed {
            Sealed::Folder(place) => *place == self.path(name),
            Sealed::File(file) => file.place == self.path(name),
        })
    }

    fn private_file(&self, needs: &Needs, name: &str) -> String {
        let mut files = needs.view.files.iter();
        let file = files.find(|file| file.place == self.path(name)).unwrap();
        String::from_utf8(file.text.clone()).unwrap()
    }

    fn carry(&self, agent: &Definition, destination: Destination) -> std::io::Result<()> {
        let (home, session) = (self.path("home"), self.path("session"));
        agent.carry_conversation(&home, &session, CONVERSATION, destination)
    }
}

fn preset(name: &str) -> Definition {
    let mut presets = Definition::presets().into_iter();
    presets.find(|preset| preset.name == name).unwrap()
}

fn custom(command: &str) -> Definition {
    Definition::new("mine", "Mine", shlex::split(command).unwrap())
}

fn sets(needs: &Needs, name: &str) -> bool {
    needs.variables.iter().any(|(set, _)| set == name)
}

fn opens(needs: &Needs, domain: &str) -> bool {
    needs.domains.iter().any(|open| open == domain)
}

#[test]
fn each_preset_gets_private_state_its_login_and_only_its_own_domains() {
    let claudes = [
        "api.anthropic.com",
        "console.anthropic.com",
        "platform.claude.com",
    ];
    let codexs = ["api.openai.com", "auth.openai.com", "chatgpt.com"];
    for (name, login, sealed, domains) in [
        (
            "claude",
            ".claude/.credentials.json",
            ".claude/settings.json",
            &claudes[..],
        ),
        ("codex", ".codex/auth.json", ".codex/.env", &codexs),
        (
            "opencode",
            ".local/share/opencode/auth.json",
            ".cache/opencode/bin",
            &["opencode.ai"],
        ),
    ] {
        let machine = Machine::new();
        let secrets = [
            ("GITHUB_TOKEN", "secret"),
            ("AWS_SECRET_ACCESS_KEY", "secret"),
        ];
        let needs = machine.needs(&preset(name), &secrets);
        let state = &needs.view.state[0];

        assert_eq!(needs.logins[0].real, machine.path("home").join(login));
        assert_eq!(needs.logins[0].real.parent().unwrap(), state.place);
        assert_eq!(needs.logins[0].private.parent().unwrap(), state.source);
        assert!(state.source.is_dir() && state.source.starts_with(machine.path("session")));
        assert!(machine.seals(&needs, &format!("home/{sealed}")) && needs.is_preset);
        assert_eq!(needs.domains, domains);
        assert!(needs.variables.iter().all(|(_, value)| value != "secret"));
        assert_eq!(fs::read_dir(machine.path("home")).unwrap().count(), 1);
    }
}

#[test]
fn variables_move_the_state_folders() {
    let machine = Machine::new();
    let moved = machine.text("moved");
    for (name, variable, place) in [
        ("claude", "CLAUDE_CONFIG_DIR", "moved"),
        ("codex", "CODEX_HOME", "moved"),
        ("opencode", "XDG_DATA_HOME", "moved/opencode"),
    ] {
        let needs = machine.needs(&preset(name), &[(variable, &moved)]);
        assert_eq!(needs.view.state[0].place, machine.path(place));
        assert!(needs.logins[0].real.starts_with(machine.path(place)));
    }
}

#[test]
fn a_workspaces_settings_open_nothing() {
    let machine = Machine::new();
    let url = "http://localhost:5432";
    let claudes = json!({"env": {"ANTHROPIC_BASE_URL": url}});
    machine.write("home/project/.claude/settings.json", claudes);
    machine.write(
        "home/project/.codex/config.toml",
        format!("openai_base_url = '{url}'"),
    );
    let opencodes = json!({"provider": {"a": {"options": {"baseURL": url}}}});
    machine.write("home/project/opencode.json", opencodes);

    for agent in Definition::presets() {
        assert!(machine.needs(&agent, &[]).ports.is_empty());
    }
}

#[test]
fn damaged_settings_count_as_none() {
    let machine = Machine::new();
    for text in [
        "",
        "{\"a\": \"\\",
        "[1, /* é",
        "7",
        "{\"env\": 7, \"projects\": []}",
    ] {
        for file in [
            ".claude.json",
            ".claude/settings.json",
            ".codex/config.toml",
            ".config/opencode/opencode.json",
            ".local/share/opencode/auth.json",
        ] {
            machine.write(&format!("home/{file}"), text);
        }
        for agent in Definition::presets() {
            assert!(!machine.needs(&agent, &[]).domains.is_empty());
        }
    }
}

#[test]
fn claude_code_sees_nothing_of_other_projects_and_no_needless_secret() {
    let machine = Machine::new();
    let workspace = machine.text("home/project");
    let remote = json!({"url": "https://mcp.example.test", "headers": {"A": "hidden"}});
    let config = json!({
        "theme": "dark",
        "primaryApiKey": "the-key-of-the-login",
        "some_token": "hidden",
        "githubRepoPaths": {"hidden": []},
        "mcpServers": {"remote": remote, "local": {"env": {"API_KEY": "the-servers-key"}}},
        "projects": {
            "/hidden": {},
            &workspace: {"hasTrustDialogAccepted": true, "history": ["hidden"]},
        },
    });
    machine.write("home/.claude.json", config);

    let mut agent = preset("claude");
    let needs = machine.needs(&agent, &[]);
    let text = machine.private_file(&needs, "home/.claude.json");
    let shown: Value = text.parse().unwrap();
    assert!(!text.contains("hidden"), "{text}");
    assert_eq!(shown["theme"], "dark");
    assert_eq!(
        shown["projects"][&workspace]["hasTrustDialogAccepted"],
        true
    );
    assert_eq!(needs.secrets, ["the-key-of-the-login", "the-servers-key"]);
    assert_eq!(
        machine.private_file(&needs, "home/.claude/.config.json"),
        text
    );

    agent.domains = vec!["*.example.test".to_owned()];
    let needs = machine.needs(&agent, &[]);
    assert!(
        machine
            .private_file(&needs, "home/.claude.json")
            .contains("mcp.example.test")
    );
}

#[test]
fn claude_code_sees_the_scripts_of_its_hooks_and_not_their_logs() {
    let machine = Machine::new();
    for name in [
        "my hooks/check.py",
        "notify",
        "prompts.log",
        "key",
        ".claude/STYLE.md",
    ] {
        machine.write(&format!("home/{name}"), "");
    }
    fs::set_permissions(machine.path("home/notify"), Permissions::from_mode(0o755)).unwrap();
    let command = "python3 \"$HOME/my hooks/check.py\" >> ~/prompts.log; ~/notify ~";
    let settings = json!({
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]},
        "apiKeyHelper": "cat ${HOME}/key",
    });
    machine.write("home/.claude/settings.json", settings);
    machine.write(
        "home/.claude/CLAUDE.md",
        "Follow @STYLE.md and @~/prompts.log",
    );

    let shown = [
        "home/.claude/STYLE.md",
        "home/key",
        "home/my hooks/check.py",
        "home/notify",
    ];
    let needs = machine.needs(&preset("claude"), &[]);
    assert_eq!(needs.view.readable, shown.map(|name| machine.path(name)));
}

#[test]
fn claude_code_gets_a_clouds_credentials_only_if_that_cloud_is_on() {
    let machine = Machine::new();
    let variables = [
        ("AWS_SECRET_ACCESS_KEY", "secret"),
        ("CLAUDE_CODE_OAUTH_TOKEN", "secret"),
        ("ANTHROPIC_BASE_URL", "http://127.0.0.1:4000/v1"),
    ];
    let needs = machine.needs(&preset("claude"), &variables);
    assert!(sets(&needs, "CLAUDE_CODE_OAUTH_TOKEN") && !sets(&needs, "AWS_SECRET_ACCESS_KEY"));
    assert_eq!(needs.secrets, ["secret"]);
    assert_eq!(needs.ports, [4000]);

    let settings = json!({"env": {
        "CLAUDE_CODE_USE_BEDROCK": 1,
        "AWS_REGION": "eu-west-1",
        "ANTHROPIC_BASE_URL": "https://Gateway.example.test",
    }});
    machine.write("home/.claude/settings.json", settings);
    let needs = machine.needs(&preset("claude"), &variables);
    assert!(sets(&needs, "AWS_SECRET_ACCESS_KEY") && needs.ports.is_empty());
    assert!(opens(&needs, "bedrock-runtime.eu-west-1.amazonaws.com"));
    assert!(opens(&needs, "gateway.example.test"));
}

#[test]
fn codex_gets_the_chosen_providers_url_and_key_and_no_others() {
    let machine = Machine::new();
    let config = "profile = 'work'\nprofiles.work.model_provider = 'chosen'\n\
        projects.'/hidden'.trust_level = 'trusted'\n\
        [model_providers.chosen]\nbase_url = 'https://chosen.example.test'\nenv_key = 'A_KEY'\n\
        env_http_headers = {X = 'COUNTERSIGN_TOKEN'}\n\
        [model_providers.other]\nbase_url = 'https://other.example.test'\nenv_key = 'B_KEY'";
    machine.write("home/.codex/config.toml", config);

    let variables = [("A_KEY", "a"), ("B_KEY", "b"), ("COUNTERSIGN_TOKEN", "c")];
    let needs = machine.needs(&preset("codex"), &variables);
    assert_eq!(needs.domains, ["auth.openai.com", "chosen.example.test"]);
    assert_eq!(needs.variables, [("A_KEY".to_owned(), "a".into())]);

    let text = machine.private_file(&needs, "home/.codex/config.toml");
    assert!(text.contains("[analytics]\nenabled = false") && !text.contains("hidden"));
}

#[test]
fn opencode_reaches_the_providers_that_it_has_a_login_a_key_or_settings_for() {
    let machine = Machine::new();
    let config = r#"{
        // A comment, with a "quote".
        "disabled_providers": ["mistral",],
        "provider": {"own": {"options": {
            "baseURL": "http://localhost:{env:PORT}/v1", /* Another. */
            "apiKey": "{env:OWN_TOKEN}",
        }}},
    }"#;
    machine.write("home/.config/opencode/opencode.jsonc", config);
    let logins = json!({"openai": {"type": "oauth"}, "mistral": {}, "rare": {}});
    machine.write("home/.local/share/opencode/auth.json", logins);
    let catalogue = json!({
        "rare": {"env": ["RARE_API_KEY"], "api": "https://rare.example.test/v1"},
        "unused": {"env": ["UNUSED_API_KEY"], "api": "https://unused.example.test/v1"},
    });
    machine.write("home/.cache/opencode/models.json", catalogue);

    let mut agent = preset("opencode");
    agent.host_keys = vec!["DEEPSEEK_API_KEY".to_owned()];
    let variables = [("GROQ_API_KEY", "a"), ("OWN_TOKEN", "b"), ("PORT", "8081")];
    let needs = machine.needs(&agent, &variables);

    let domains = "api.deepseek.com api.groq.com api.openai.com auth.openai.com chatgpt.com \
        opencode.ai rare.example.test";
    assert_eq!(needs.domains.join(" "), domains);
    assert_eq!(needs.ports, [8081]);
    assert!(sets(&needs, "GROQ_API_KEY") && sets(&needs, "OWN_TOKEN"));
    assert_eq!(needs.logins[0].left_out, ["mistral"]);
    assert!(
        !machine
            .private_file(&needs, "home/.config/opencode/.gitignore")
            .is_empty()
    );
}

#[test]
fn a_custom_agent_gets_what_its_command_and_its_table_name() {
    let machine = Machine::new();
    for name in ["bin/run.sh", "home/agent.py", "home/a.toml", "home/b.toml"] {
        machine.write(name, "");
    }
    let home = machine.text("home");
    let mut agent = custom(&format!(
        "env -u X A={home}/a.toml URL=http://[::1]:9000 run.sh {home}/agent.py \
         --config={home}/b.toml --root {home} /dev/null http://localhost https://example.test"
    ));
    agent.variables = vec!["MY_TOKEN".to_owned()];
    agent.domains = vec!["model.example.test".to_owned()];

    let path = machine.text("bin");
    let needs = machine.needs(
        &agent,
        &[("PATH", &path), ("MY_TOKEN", "a"), ("B_TOKEN", "b")],
    );
    assert_eq!(needs.view.readable.len(), 4, "{:?}", needs.view.readable);
    assert!(machine.shows(&needs, "bin/run.sh") && machine.shows(&needs, "home/b.toml"));
    assert_eq!(needs.ports, [80, 9000]);
    assert_eq!(needs.domains, ["model.example.test"]);
    assert_eq!(needs.variables, [("MY_TOKEN".to_owned(), "a".into())]);
    assert!(needs.logins.is_empty() && !needs.is_preset);
}

#[test]
fn a_command_that_starts_a_preset_gets_that_presets_needs() {
    let machine = Machine::new();
    let moved = machine.text("moved");
    for command in ["/opt/codex-acp", "npx -y @agentclientprotocol/codex-acp@2"] {
        let needs = machine.needs(&custom(&format!("env CODEX_HOME={moved} {command}")), &[]);
        assert_eq!(needs.logins[0].real, machine.path("moved/auth.json"));
    }
}

#[test]
fn a_conversation_is_carried_into_the_sandbox_and_out_and_no_other_is() {
    for (command, real, private, folder) in [
        (
            "CLAUDE_CONFIG_DIR= claude-agent-acp",
            ".claude",
            "claude",
            "projects/-work/",
        ),
        (
            "CODEX_HOME= codex-acp",
            ".codex",
            "codex",
            "sessions/2026/01/31/rollout-",
        ),
    ] {
        let machine = Machine::new();
        let agent = custom(&format!("env {command}"));
        let outside = format!("home/{real}/{folder}{CONVERSATION}.jsonl");
        let inside = format!("session/{private}/{folder}{CONVERSATION}.jsonl");
        let read = |name: &str| fs::read_to_string(machine.path(name)).unwrap();
        machine.write(&outside, "1");
        machine.write(&format!("home/{real}/{folder}other.jsonl"), "");

        machine.carry(&agent, Destination::Sandbox).unwrap();
        assert_eq!(read(&inside), "1");
        let around = fs::read_dir(machine.path(&inside).parent().unwrap());
        assert_eq!(around.unwrap().count(), 1);

        machine.write(&inside, "12");
        machine.carry(&agent, Destination::Sandbox).unwrap();
        assert_eq!(read(&outside), "1");
        machine.carry(&agent, Destination::Outside).unwrap();
        assert_eq!(read(&outside), "12");
    }
}

#[test]
fn carrying_follows_no_link_of_the_agents() {
    let machine = Machine::new();
    let agent = custom("env CLAUDE_CONFIG_DIR= claude-agent-acp");
    let outside = format!("home/.claude/projects/-work/{CONVERSATION}.jsonl");
    machine.write(&outside, "1");
    machine.write(&format!("victim/{CONVERSATION}.jsonl"), "");
    fs::create_dir_all(machine.path("session/claude/projects")).unwrap();
    symlink(
        machine.path("victim"),
        machine.path("session/claude/projects/-work"),
    )
    .unwrap();

    assert!(machine.carry(&agent, Destination::Sandbox).is_err());
    machine.write(&format!("victim/{CONVERSATION}.jsonl"), "a secret");
    machine.carry(&agent, Destination::Outside).unwrap();
    assert_eq!(fs::read_to_string(machine.path(&outside)).unwrap(), "1");
}
