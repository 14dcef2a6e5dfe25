//! What opencode needs.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use logins::{Login, LoginFormat};
use serde_json::Value;

use super::clouds::{add_bedrock, add_vertex};
use super::providers::{self, Provider};
use super::settings::{members, merge, parse_json, read_json, read_text, strings_in};
use super::survey::Survey;

const LOGIN_FILE: &str = "auth.json";

/// The providers whose logins it refreshes at a server of its own, each with that server.
const LOGIN_SERVERS: [(&str, &str); 2] = [("openai", "auth.openai.com"), ("xai", "auth.x.ai")];

/// It writes this file to each folder of settings that has none, and exits if it cannot.
const GITIGNORE: &str = "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore\n";

/// These folders of its cache hold the programs and packages that it has installed.
const INSTALLED: [&str; 3] = ["bin", "node_modules", "packages"];

const QUIET: [&str; 3] = [
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
    "OPENCODE_DISABLE_MODELS_FETCH",
];

pub(super) fn add(survey: &mut Survey<'_>) -> io::Result<()> {
    let [data, cache, state] = [
        ("XDG_DATA_HOME", ".local/share"),
        ("XDG_CACHE_HOME", ".cache"),
        ("XDG_STATE_HOME", ".local/state"),
    ]
    .map(|(variable, usual)| survey.user.folder(variable, usual).join("opencode"));
    let private_data = survey.add_state(&data, "opencode-data")?;
    survey.add_state(&cache, "opencode-cache")?;
    survey.add_state(&state, "opencode-state")?;
    if let Some(caches) = cache.parent() {
        // The sandbox would otherwise move this, and so hide what opencode has installed.
        survey.redirect("XDG_CACHE_HOME", caches);
    }
    survey.redirect("OPENCODE_DB", &data.join("opencode.db"));

    for name in INSTALLED {
        survey.seal_folder(cache.join(name));
    }
    // The catalogue names each provider's package. With an empty one, it uses its built-in one.
    survey.seal_file(cache.join("models.json"), "");
    survey.show_file_in("OPENCODE_MODELS_PATH");
    survey.show_file(state.join("model.json"));
    for name in QUIET {
        survey.set_default(name, "1");
    }

    let catalogue = survey.user.path_in("OPENCODE_MODELS_PATH");
    let setup = Setup {
        config: add_settings(survey),
        logins: read_logins(survey, &data),
        recent: read_json(&state.join("model.json")),
    };
    add_providers(
        survey,
        &setup,
        &read_json(&catalogue.unwrap_or(cache.join("models.json"))),
    );

    let ids = members(&setup.logins).map(|(id, _)| id.clone());
    survey.needs.logins.push(Login {
        format: LoginFormat::Opencode,
        real: data.join(LOGIN_FILE),
        private: private_data.join(LOGIN_FILE),
        servers: LOGIN_SERVERS.map(|(_, it)| it.to_owned()).to_vec(),
        left_out: ids.filter(|id| !setup.is_enabled(id)).collect(),
    });
    Ok(())
}

/// How the user has set opencode up.
struct Setup {
    config: Value,
    /// The login for each provider.
    logins: Value,
    /// The models that were last chosen.
    recent: Value,
}

impl Setup {
    fn is_enabled(&self, id: &str) -> bool {
        let lists = |setting: &str| {
            let list = self.config[setting].as_array()?;
            Some(list.iter().any(|entry| entry == id))
        };
        // A login under a URL is to an organisation's server of settings, and not to a provider.
        let is_provider = !id.contains("://");
        !is_provider
            || (lists("enabled_providers") != Some(false)
                && lists("disabled_providers") != Some(true))
    }

    /// Returns the providers that the user has logged in to, set up or chosen a model of.
    fn named_providers(&self) -> BTreeSet<String> {
        let tables = members(&self.logins).chain(members(&self.config["provider"]));
        let mut ids: BTreeSet<&str> = tables.map(|(id, _)| id.as_str()).collect();

        for (name, value) in strings_in(&self.config) {
            if name == "model" || name == "small_model" {
                ids.extend(value.split_once('/').map(|(id, _)| id));
            }
        }
        ids.extend(self.recent["recent"][0]["providerID"].as_str());
        ids.into_iter().map(str::to_owned).collect()
    }
}

fn read_logins(survey: &mut Survey<'_>, data: &Path) -> Value {
    let variable = "OPENCODE_AUTH_CONTENT";
    let Some(text) = survey.setting(variable) else {
        return read_json(&data.join(LOGIN_FILE));
    };
    let logins = parse_json(&text);
    survey.pass(variable);
    survey.note_secrets(&logins);
    logins
}

/// Shows the user's settings, plugins and instructions, and returns the settings.
fn add_settings(survey: &mut Survey<'_>) -> Value {
    let home = survey.user.home.clone();
    let usual = survey.user.folder("XDG_CONFIG_HOME", ".config");
    let mut folders = vec![usual.join("opencode"), home.join(".opencode")];
    folders.extend(survey.user.path_in("OPENCODE_CONFIG_DIR"));

    let mut files: Vec<PathBuf> = Vec::new();
    for folder in &folders {
        survey.seal_folder(folder.clone());
        add_gitignore(survey, folder);
        let names = ["config.json", "opencode.json", "opencode.jsonc"];
        files.extend(names.map(|name| folder.join(name)));
    }
    files.extend(survey.user.path_in("OPENCODE_CONFIG"));
    files.extend(["opencode.json", "opencode.jsonc"].map(|it| Path::new("/etc/opencode").join(it)));
    survey.show_file_in("OPENCODE_CONFIG");

    // It also reads the instructions and skills of other agents.
    for name in [".agents/skills", ".claude/CLAUDE.md", ".claude/skills"] {
        survey.show(home.join(name));
    }

    let mut config = Value::Null;
    for file in files {
        let settings = read_json(&file);
        show_named_files(survey, &settings, file.parent().unwrap_or(&home));
        merge(&mut config, settings);
    }
    if let Some(text) = survey.setting("OPENCODE_CONFIG_CONTENT") {
        survey.pass("OPENCODE_CONFIG_CONTENT");
        merge(&mut config, parse_json(&text));
    }
    survey.show_scripts(&config);
    survey.note_secrets(&config);
    config
}

fn add_gitignore(survey: &mut Survey<'_>, folder: &Path) {
    let place = folder.join(".gitignore");
    if place.symlink_metadata().is_err() {
        survey.add_file(place, GITIGNORE);
    }
}

/// Shows the plugins and instructions that settings name, and what they include with `{file:…}`.
fn show_named_files(survey: &mut Survey<'_>, settings: &Value, folder: &Path) {
    for (name, text) in strings_in(settings) {
        for included in placeholders(text, "{file:") {
            let path = folder.join(survey.user.expand(included));
            if masks::is_credential_name(name) {
                let key = read_text(&path).unwrap_or_default();
                survey.needs.secrets.push(key.trim().to_owned());
            }
            survey.show_file(path);
        }
        let path = survey.user.expand(text.trim_start_matches("file://"));
        match name {
            "plugin" => survey.show(path),
            "instructions" => survey.show_file(path),
            _ => {}
        }
    }
}

fn add_providers(survey: &mut Survey<'_>, setup: &Setup, catalogue: &Value) {
    let known = providers::known(catalogue);
    let mut ids = setup.named_providers();
    // It has free models of its own.
    ids.insert("opencode".to_owned());
    for (id, provider) in &known {
        // A token such as `GITHUB_TOKEN` is good for much else, so it does not choose a provider.
        let is_set_key = |name: &String| {
            name.ends_with("_API_KEY")
                && (survey.setting(name).is_some() || survey.definition.host_keys.contains(name))
        };
        if provider.variables.iter().any(is_set_key) {
            ids.insert(id.clone());
        }
    }

    for id in ids.iter().filter(|id| setup.is_enabled(id)) {
        let provider = known.get(id).cloned().unwrap_or_default();
        add_provider(survey, &provider, &setup.config["provider"][id]);
        add_particulars(survey, id, setup);
    }
}

fn add_provider(survey: &mut Survey<'_>, provider: &Provider, config: &Value) {
    for name in &provider.variables {
        survey.pass(name);
    }
    for (name, text) in strings_in(config) {
        for variable in placeholders(text, "{env:") {
            survey.pass(variable);
        }
        match name {
            "env" => survey.pass(text),
            "api" | "baseURL" | "endpoint" => open_template(survey, text),
            _ => {}
        }
    }

    if config["options"]["baseURL"].is_null() {
        for url in &provider.urls {
            open_template(survey, url);
        }
    }
}

/// Adds what depends on a provider's login or region.
fn add_particulars(survey: &mut Survey<'_>, id: &str, setup: &Setup) {
    let login = &setup.logins[id];
    let options = &setup.config["provider"][id]["options"];
    let is_refreshed = login["type"] == "oauth";
    for (provider, server) in LOGIN_SERVERS {
        if provider == id && is_refreshed {
            survey.open(server);
        }
    }

    match id {
        "amazon-bedrock" => add_bedrock(survey, options["region"].as_str()),
        "anthropic" => survey.open_url_in("ANTHROPIC_BASE_URL"),
        "github-copilot" => {
            if let Some(server) = login["enterpriseUrl"].as_str() {
                survey.open(&format!("copilot-api.{server}"));
            }
        }
        "google-vertex" | "google-vertex-anthropic" => {
            let region = options["location"].as_str().map(str::to_owned);
            let region = region.or_else(|| survey.setting("GOOGLE_VERTEX_LOCATION"));
            add_vertex(survey, region.as_deref());
        }
        "openai" if is_refreshed => survey.open("chatgpt.com"),
        "openai" => survey.open_url_in("OPENAI_BASE_URL"),
        _ if login["type"] == "wellknown" => survey.open_url(id),
        _ => {}
    }
}

/// Opens a URL in which `${NAME}` and `{env:NAME}` stand for variables, if all of those are set.
fn open_template(survey: &mut Survey<'_>, template: &str) {
    let mut url = template.to_owned();
    for opening in ["${", "{env:"] {
        for name in placeholders(template, opening) {
            let Some(value) = survey.setting(name) else {
                return;
            };
            url = url.replace(&format!("{opening}{name}}}"), &value);
        }
    }
    survey.open_url(&url);
}

/// Returns what stands between each `opening` and the next closing brace.
fn placeholders<'a>(text: &'a str, opening: &'a str) -> impl Iterator<Item = &'a str> {
    let starts = text.split(opening).skip(1);
    starts.filter_map(|rest| Some(rest.split_once('}')?.0))
}
