//! What Claude Code needs.

use std::io;
use std::path::{Path, PathBuf};

use logins::{Login, LoginFormat};
use serde_json::{Map, Value, json};

use super::clouds::{add_bedrock, add_vertex};
use super::settings::{members, read_json, read_text, strings_in};
use super::survey::{Survey, User};

/// The name of its state folder in the session's folder.
pub(super) const STATE: &str = "claude";

const LOGIN_FILE: &str = ".credentials.json";

/// Its older versions refresh a login at the second of these.
const LOGIN_SERVERS: [&str; 2] = ["platform.claude.com", "console.anthropic.com"];

/// Each of these files in its folder can hold hooks.
const SETTINGS: [&str; 3] = [
    "settings.json",
    "settings.local.json",
    "remote-settings.json",
];

/// These folders in its folder hold hooks, or instructions that can name hooks and commands.
const EXTENSIONS: [&str; 8] = [
    "agents",
    "commands",
    "hooks",
    "output-styles",
    "plugins",
    "rules",
    "skills",
    "workflows",
];

/// These settings are commands that print credentials, often from a file.
const HELPERS: [&str; 4] = [
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
];

/// Of what it has noted about a project, these are the user's choices. The rest is history.
const PROJECT_CHOICES: [&str; 7] = [
    "allowedTools",
    "disabledMcpServers",
    "disabledMcpjsonServers",
    "enabledMcpjsonServers",
    "hasClaudeMdExternalIncludesApproved",
    "hasTrustDialogAccepted",
    "mcpServers",
];

const LOGIN_VARIABLES: [&str; 4] = [
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE",
    "CLAUDE_CODE_OAUTH_TOKEN",
];

const QUIET: [&str; 5] = [
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
];

/// Returns the folder in which it keeps its settings and conversations.
pub(super) fn folder(user: &User) -> PathBuf {
    user.folder("CLAUDE_CONFIG_DIR", ".claude")
}

pub(super) fn add(survey: &mut Survey<'_>) -> io::Result<()> {
    let folder = folder(&survey.user);
    let state = survey.add_state(&folder, STATE)?;
    survey.redirect("CLAUDE_CONFIG_DIR", &folder);

    add_global_config(survey, &folder);
    add_settings(survey, &folder);
    add_instructions(survey, &folder);
    add_login(survey, &folder, &state);
    add_providers(survey);
    add_variables(survey);
    Ok(())
}

/// Shows `~/.claude.json`, without other projects and without the secrets that are of no use.
fn add_global_config(survey: &mut Survey<'_>, folder: &Path) {
    let name = match survey.user.variable("CLAUDE_CODE_CUSTOM_OAUTH_URL") {
        Some(_) => ".claude-custom-oauth.json",
        None => ".claude.json",
    };
    let usual = survey.user.folder("CLAUDE_CONFIG_DIR", "").join(name);
    // Where this older file exists it is read instead, so the agent must not be able to make it.
    let older = folder.join(".config.json");
    let real = read_json(if older.exists() { &older } else { &usual });

    let mut config = Map::new();
    for (name, value) in members(&real) {
        // This key is the login of an account that pays by use.
        let is_needless_secret =
            value.is_string() && masks::is_credential_name(name) && name != "primaryApiKey";
        if !is_needless_secret && name != "projects" && name != "githubRepoPaths" {
            config.insert(name.clone(), value.clone());
        }
    }
    drop_unreachable_servers(survey, &mut config);

    let mut projects = Map::new();
    for root in project_roots(survey.workspace) {
        let name = root.to_string_lossy();
        if let Some(project) = real["projects"][name.as_ref()].as_object() {
            let mut project = project.clone();
            project.retain(|name, _| PROJECT_CHOICES.contains(&name.as_str()));
            drop_unreachable_servers(survey, &mut project);
            projects.insert(name.into_owned(), project.into());
        }
    }
    config.insert("projects".to_owned(), projects.into());

    let config = Value::from(config);
    let own = json!([config["mcpServers"], config["projects"], config["env"]]);
    survey.show_scripts(&own);
    survey.note_secrets(&own);
    survey.note_secrets(&json!({"key": config["primaryApiKey"]}));
    note_variables(survey, &config);
    survey.add_file(usual, config.to_string());
    survey.add_file(older, config.to_string());
}

/// Leaves out the remote MCP servers that the agent could not reach, and so their tokens.
fn drop_unreachable_servers(survey: &Survey<'_>, config: &mut Map<String, Value>) {
    if let Some(Value::Object(servers)) = config.get_mut("mcpServers") {
        servers.retain(|_, server| {
            let url = server["url"].as_str();
            url.is_none_or(|url| survey.is_opened_by_config(url))
        });
    }
}

/// Returns the folders that it may take for the project: the workspace, and its repository.
fn project_roots(workspace: &Path) -> Vec<&Path> {
    let repository = workspace.ancestors().find(|it| it.join(".git").exists());
    let mut roots = vec![workspace];
    roots.extend(repository.filter(|root| *root != workspace));
    roots
}

fn add_settings(survey: &mut Survey<'_>, folder: &Path) {
    for name in SETTINGS {
        survey.seal_file(folder.join(name), "{}");
    }
    for name in EXTENSIONS {
        survey.seal_folder(folder.join(name));
    }
    survey.show_file(folder.join("policy-limits.json"));

    // Later files win. Every process can read the last, which is the organisation's.
    for path in [
        folder.join("settings.json"),
        folder.join("remote-settings.json"),
        "/etc/claude-code/managed-settings.json".into(),
    ] {
        let settings = read_json(&path);
        note_variables(survey, &settings);
        survey.show_scripts(&settings);
        for helper in HELPERS.iter().filter_map(|name| settings[name].as_str()) {
            for path in survey.paths_in(helper) {
                survey.show_file(path);
            }
        }
    }

    // A marketplace that is a folder of the user's is used where it lies.
    let marketplaces = read_json(&folder.join("plugins/known_marketplaces.json"));
    for (name, path) in strings_in(&marketplaces) {
        let path = Path::new(path);
        let is_elsewhere = !path.starts_with(folder) && !path.starts_with(survey.workspace);
        if name == "installLocation" && is_elsewhere && path.join(".claude-plugin").is_dir() {
            survey.show(path.to_owned());
        }
    }
}

fn note_variables(survey: &mut Survey<'_>, settings: &Value) {
    for (name, value) in members(&settings["env"]) {
        match value {
            Value::String(text) => survey.note_setting(name, text),
            other => survey.note_setting(name, &other.to_string()),
        }
    }
}

/// Shows the user's `CLAUDE.md`, the Markdown that it imports, and the memory of this project.
fn add_instructions(survey: &mut Survey<'_>, folder: &Path) {
    let instructions = folder.join("CLAUDE.md");
    let text = read_text(&instructions).unwrap_or_default();
    survey.seal_file(instructions, "");

    let imports = text
        .split_whitespace()
        .filter_map(|it| it.strip_prefix('@'));
    for import in imports.filter(|import| import.ends_with(".md")) {
        let path = folder.join(survey.user.expand(import));
        survey.show_file(path);
    }

    for root in project_roots(survey.workspace) {
        let name = root.to_string_lossy();
        let name = name.replace(|sign: char| !sign.is_ascii_alphanumeric(), "-");
        survey.show(folder.join("projects").join(name).join("memory"));
    }
}

fn add_login(survey: &mut Survey<'_>, folder: &Path, state: &Path) {
    let storage = "CLAUDE_SECURESTORAGE_CONFIG_DIR";
    let real = match survey.user.path_in(storage) {
        Some(elsewhere) => elsewhere,
        None if survey.user.variable_names().contains(&storage.to_owned()) => {
            survey.user.home.join(".claude")
        }
        None => folder.to_owned(),
    };
    survey.redirect(storage, folder);

    // Such a server has the model too, so a connection to it need not be a refresh.
    let servers = match survey.setting("CLAUDE_CODE_CUSTOM_OAUTH_URL") {
        Some(_) => Vec::new(),
        None => LOGIN_SERVERS.map(str::to_owned).to_vec(),
    };
    survey.open_url_in("CLAUDE_CODE_CUSTOM_OAUTH_URL");
    survey.needs.domains.extend(servers.clone());
    survey.needs.logins.push(Login {
        format: LoginFormat::ClaudeCode,
        real: real.join(LOGIN_FILE),
        private: state.join(LOGIN_FILE),
        servers,
        left_out: Vec::new(),
    });
}

fn add_providers(survey: &mut Survey<'_>) {
    survey.open("api.anthropic.com");
    survey.open_url_in("ANTHROPIC_BASE_URL");

    if is_on(survey, "CLAUDE_CODE_USE_BEDROCK") || is_on(survey, "CLAUDE_CODE_USE_MANTLE") {
        add_bedrock(survey, None);
        survey.open_url_in("ANTHROPIC_BEDROCK_BASE_URL");
        survey.open_url_in("ANTHROPIC_BEDROCK_MANTLE_BASE_URL");
    }
    if is_on(survey, "CLAUDE_CODE_USE_VERTEX") {
        let region = survey.setting("CLOUD_ML_REGION");
        add_vertex(survey, region.as_deref().or(Some("us-east5")));
        survey.open_url_in("ANTHROPIC_VERTEX_BASE_URL");
    }
    if is_on(survey, "CLAUDE_CODE_USE_FOUNDRY") {
        if let Some(resource) = survey.setting("ANTHROPIC_FOUNDRY_RESOURCE") {
            survey.open(&format!("{resource}.services.ai.azure.com"));
        }
        survey.open_url_in("ANTHROPIC_FOUNDRY_BASE_URL");
        survey.pass("ANTHROPIC_FOUNDRY_API_KEY");
    }
}

fn add_variables(survey: &mut Survey<'_>) {
    for name in LOGIN_VARIABLES {
        survey.pass(name);
    }
    for name in [
        "CLAUDE_CODE_CLIENT_CERT",
        "CLAUDE_CODE_CLIENT_KEY",
        "CLAUDE_CODE_EXECUTABLE",
    ] {
        survey.show_file_in(name);
    }
    // Some of its switches and limits have names like those of credentials.
    for name in survey.user.variable_names() {
        let value = survey.user.variable(&name).unwrap_or_default();
        let is_plain = value.parse::<u32>().is_ok() || value.parse::<bool>().is_ok();
        if is_plain && name.starts_with("CLAUDE_") {
            survey.pass(&name);
        }
    }

    for name in QUIET {
        survey.set_default(name, "1");
    }
    if !survey.is_opened_by_config("https://mcp-proxy.anthropic.com") {
        survey.set_default("ENABLE_CLAUDEAI_MCP_SERVERS", "false");
    }
}

fn is_on(survey: &Survey<'_>, name: &str) -> bool {
    let value = survey.setting(name).unwrap_or_default().to_lowercase();
    ["1", "true", "yes", "on"].contains(&value.as_str())
}
