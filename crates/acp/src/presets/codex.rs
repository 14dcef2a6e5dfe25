//! What Codex needs.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use logins::{Login, LoginFormat};
use serde_json::Value;
use toml::Table;

use super::clouds::add_bedrock;
use super::settings::{members, merge, parse_json, read_json, read_text, strings_in};
use super::survey::{Endpoint, Survey, User};

/// The name of its state folder in the session's folder.
pub(super) const STATE: &str = "codex";

const LOGIN_FILE: &str = "auth.json";
const LOGIN_SERVER: &str = "auth.openai.com";
const LOGIN_SERVER_VARIABLE: &str = "CODEX_REFRESH_TOKEN_URL_OVERRIDE";

/// These files in its folder can name programs or give instructions. Each has its harmless text.
const SEALED_FILES: [(&str, &str); 6] = [
    (".env", ""),
    ("AGENTS.md", ""),
    ("AGENTS.override.md", ""),
    ("environments.toml", ""),
    ("hooks.json", r#"{"hooks":{}}"#),
    ("managed_config.toml", ""),
];

const EXTENSIONS: [&str; 6] = ["agents", "hooks", "plugins", "prompts", "rules", "skills"];

/// These settings name a file that Codex reads.
const FILE_SETTINGS: [&str; 4] = [
    "config_file",
    "experimental_compact_prompt_file",
    "model_catalog_json",
    "model_instructions_file",
];

/// Returns the folder in which it keeps its settings and conversations.
pub(super) fn folder(user: &User) -> PathBuf {
    user.folder("CODEX_HOME", ".codex")
}

pub(super) fn add(survey: &mut Survey<'_>) -> io::Result<()> {
    let folder = folder(&survey.user);
    let state = survey.add_state(&folder, STATE)?;
    survey.redirect("CODEX_HOME", &folder);
    survey.redirect("CODEX_SQLITE_HOME", &folder);

    let config = effective_config(&survey.user);
    add_files(survey, &folder, &config);
    add_provider(survey, &config);
    add_login(survey, &folder, &state);
    Ok(())
}

/// Returns the variables from which the chosen provider takes its key and its headers.
pub(super) fn key_variables(user: &User) -> Vec<String> {
    let config = effective_config(user);
    let provider = &config["model_providers"][provider_name(user, &config)];
    let headers = members(&provider["env_http_headers"]).map(|(_, name)| name);
    let names = headers.chain([&provider["env_key"]]);
    names.filter_map(Value::as_str).map(str::to_owned).collect()
}

/// Returns the settings of the machine and of the user, with the chosen profile's on top.
fn effective_config(user: &User) -> Value {
    let read = |path: &Path| toml::from_str(&read_text(path)?).ok();
    let folder = folder(user);
    let mut config = Value::Null;
    for path in [
        Path::new("/etc/codex/config.toml"),
        &folder.join("config.toml"),
    ] {
        merge(&mut config, read(path).unwrap_or_default());
    }

    if let Some(name) = config["profile"].as_str() {
        let table = config["profiles"][name].clone();
        let file = read(&folder.join(format!("{name}.config.toml")));
        merge(&mut config, table);
        merge(&mut config, file.unwrap_or_default());
    }
    let from_variable = user.variable("CODEX_CONFIG").unwrap_or_default();
    merge(&mut config, parse_json(from_variable));
    let managed = read(Path::new("/etc/codex/managed_config.toml"));
    merge(&mut config, managed.unwrap_or_default());
    config
}

fn provider_name<'a>(user: &'a User, config: &'a Value) -> &'a str {
    let name = user.variable("MODEL_PROVIDER");
    name.or(config["model_provider"].as_str())
        .unwrap_or("openai")
}

fn add_files(survey: &mut Survey<'_>, folder: &Path, config: &Value) {
    let path = folder.join("config.toml");
    match read_text(&path).unwrap_or_default().parse::<Table>() {
        Ok(table) => {
            let text = cleaned(survey, table).to_string();
            survey.add_file(path, text);
        }
        Err(_) => survey.seal_file(path, ""),
    }
    for (name, text) in SEALED_FILES {
        survey.seal_file(folder.join(name), text);
    }
    for name in EXTENSIONS {
        survey.seal_folder(folder.join(name));
    }
    survey.seal_folder(survey.user.home.join(".agents"));

    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry
            .file_name()
            .to_string_lossy()
            .ends_with(".config.toml")
        {
            survey.show_file(entry.path());
        }
    }
    for (name, path) in strings_in(config) {
        if FILE_SETTINGS.contains(&name) {
            let path = folder.join(survey.user.expand(path));
            survey.show_file(path);
        }
    }
    survey.show_scripts(config);
    survey.show_scripts(&read_json(&folder.join("hooks.json")));
    survey.note_secrets(config);

    let variables = read_text(&folder.join(".env")).unwrap_or_default();
    for (name, value) in variables.lines().filter_map(|line| line.split_once('=')) {
        let name = name.trim().trim_start_matches("export ");
        survey.note_setting(name, value.trim().trim_matches(['"', '\'']));
    }
    survey.show_file_in("CODEX_CA_CERTIFICATE");
    survey.show_file_in("CODEX_PATH");
}

/// Returns the user's settings without other projects, unreachable servers and calls home.
fn cleaned(survey: &Survey<'_>, mut config: Table) -> Table {
    if let Some(toml::Value::Table(projects)) = config.get_mut("projects") {
        projects.retain(|root, _| survey.workspace.starts_with(root));
    }
    if let Some(toml::Value::Table(servers)) = config.get_mut("mcp_servers") {
        servers.retain(|_, server| {
            let url = server.get("url").and_then(toml::Value::as_str);
            url.is_none_or(|url| survey.is_opened_by_config(url))
        });
    }
    // What these name is not in the sandbox. Without them, Codex uses its state folder.
    config.remove("log_dir");
    config.remove("sqlite_home");

    let off = Table::from_iter([("enabled".to_owned(), false.into())]);
    config.insert("analytics".to_owned(), off.clone().into());
    config.insert("feedback".to_owned(), off.into());
    config.insert("check_for_update_on_startup".to_owned(), false.into());

    // With plugins on, Codex fetches their catalogue at every start, even if the user has none.
    if !config.contains_key("plugins") {
        let features = config.entry("features").or_insert(Table::new().into());
        if let Some(features) = features.as_table_mut() {
            features.entry("plugins").or_insert(false.into());
        }
    }
    config
}

fn add_provider(survey: &mut Survey<'_>, config: &Value) {
    let name = provider_name(&survey.user, config).to_owned();
    let provider = &config["model_providers"][&name];

    if name == "openai" || provider["requires_openai_auth"] == true {
        survey.open("api.openai.com");
        survey.open("chatgpt.com");
        survey.open_url_in("OPENAI_BASE_URL");
        survey.pass("CODEX_ACCESS_TOKEN");
        survey.pass("CODEX_API_KEY");
        for setting in ["openai_base_url", "chatgpt_base_url"] {
            survey.open_url(config[setting].as_str().unwrap_or_default());
        }
    }
    survey.open_url(provider["base_url"].as_str().unwrap_or_default());
    for variable in key_variables(&survey.user) {
        survey.pass(&variable);
    }
    // The adapter reads this one, which may name a way to log in.
    survey.pass("DEFAULT_AUTH_REQUEST");

    match name.as_str() {
        "amazon-bedrock" => add_bedrock(survey, provider["aws"]["region"].as_str()),
        "lmstudio" => add_local_server(survey, "1234"),
        "ollama" | "oss" => add_local_server(survey, "11434"),
        _ => {}
    }
}

fn add_local_server(survey: &mut Survey<'_>, usual_port: &str) {
    let port = survey.user.variable("CODEX_OSS_PORT").unwrap_or(usual_port);
    let usual_url = format!("http://localhost:{port}");
    let url = survey.user.variable("CODEX_OSS_BASE_URL");
    let url = url.map_or(usual_url, str::to_owned);
    survey.open_url(&url);
}

fn add_login(survey: &mut Survey<'_>, folder: &Path, state: &Path) {
    let mut servers = vec![LOGIN_SERVER.to_owned()];
    let other = survey.user.variable(LOGIN_SERVER_VARIABLE);
    // A server that has the model too gets connections that are no refresh.
    if let Some(Endpoint::Domain(domain)) = other.and_then(Endpoint::of)
        && !survey.needs.domains.contains(&domain)
    {
        servers.push(domain);
    }
    survey.open(LOGIN_SERVER);
    survey.open_url_in(LOGIN_SERVER_VARIABLE);

    survey.needs.logins.push(Login {
        format: LoginFormat::Codex,
        real: folder.join(LOGIN_FILE),
        private: state.join(LOGIN_FILE),
        servers,
        left_out: Vec::new(),
    });
}
