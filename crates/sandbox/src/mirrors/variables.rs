//! The variables that tell tools where their mirrors and the proxy are, and not to call home.

use std::env;
use std::ffi::OsString;

use super::cleaner::{clean_value, is_private_name};

/// A variable names a mirror if its name, in upper case, starts with one of these.
const MIRROR_PREFIXES: [&str; 25] = [
    "BUN_CONFIG_REGISTRY",
    "CARGO_REGISTRIES_",
    "CONDA_CHANNEL",
    "COREPACK_NPM_REGISTRY",
    "GOPROXY",
    "GOSUMDB",
    "MAMBA_CHANNEL",
    "MVNW_REPOURL",
    "NPM_CONFIG_",
    "PDM_PYPI_URL",
    "PIPENV_PYPI_MIRROR",
    "PIP_EXTRA_INDEX_URL",
    "PIP_FIND_LINKS",
    "PIP_INDEX_URL",
    "PLAYWRIGHT_DOWNLOAD_HOST",
    "PNPM_CONFIG_",
    "RUSTUP_DIST_SERVER",
    "RUSTUP_UPDATE_ROOT",
    "UV_DEFAULT_INDEX",
    "UV_EXTRA_INDEX_URL",
    "UV_FIND_LINKS",
    "UV_INDEX",
    "UV_PYTHON_INSTALL_MIRROR",
    "YARN_NPM_REGISTRY_SERVER",
    "YARN_REGISTRY",
];

/// These get the proxy's URL. Newer versions of Yarn read only their own.
const PROXY_VARIABLES: [&str; 8] = [
    "ALL_PROXY",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "YARN_HTTPS_PROXY",
    "YARN_HTTP_PROXY",
    "all_proxy",
    "http_proxy",
    "https_proxy",
];

const LOOPBACK: &str = "localhost,127.0.0.1,::1,0.0.0.0";

/// These would lead a tool to the user's own proxy, which it cannot reach.
const REMOVED: &[&str] = &[
    "CARGO_HTTP_PROXY",
    "FTP_PROXY",
    "GLOBAL_AGENT_HTTPS_PROXY",
    "GLOBAL_AGENT_HTTP_PROXY",
    "GLOBAL_AGENT_NO_PROXY",
    "GRPC_PROXY",
    "NPM_CONFIG_HTTPS_PROXY",
    "NPM_CONFIG_HTTP_PROXY",
    "NPM_CONFIG_NOPROXY",
    "NPM_CONFIG_NO_PROXY",
    "NPM_CONFIG_PROXY",
    "PIP_PROXY",
    "SOCKS_PROXY",
    "SOCKS_SERVER",
    "YARN_PROXY",
    "ftp_proxy",
    "grpc_proxy",
    "npm_config_http_proxy",
    "npm_config_https_proxy",
    "npm_config_no_proxy",
    "npm_config_noproxy",
    "npm_config_proxy",
    "socks_proxy",
    // If these name a desktop, Chromium takes its proxy from that desktop's settings.
    "DESKTOP_SESSION",
    "GNOME_DESKTOP_SESSION_ID",
    "KDE_FULL_SESSION",
    "XDG_CURRENT_DESKTOP",
];

/// Java ignores the usual variables. `JAVA_TOOL_OPTIONS` would reach every Java program, but makes
/// each print a line, which fails the tests that compare output.
const JAVA_BUILD_OPTIONS: [&str; 4] = ["ANT_OPTS", "GRADLE_OPTS", "MAVEN_OPTS", "SBT_OPTS"];

/// These switch off update checks and telemetry, each of which would raise a card.
const QUIET: &[(&str, &str)] = &[
    ("ASTRO_DISABLE_UPDATE_CHECK", "true"),
    ("ASTRO_TELEMETRY_DISABLED", "1"),
    ("CHECKPOINT_DISABLE", "1"),
    ("CONDA_NOTIFY_OUTDATED_CONDA", "false"),
    ("COREPACK_DEFAULT_TO_LATEST", "0"),
    ("CYPRESS_CRASH_REPORTS", "0"),
    ("DENO_NO_UPDATE_CHECK", "1"),
    ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
    ("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "true"),
    ("DO_NOT_TRACK", "1"),
    ("EXPO_NO_TELEMETRY", "1"),
    ("GATSBY_TELEMETRY_DISABLED", "1"),
    ("GH_NO_UPDATE_NOTIFIER", "1"),
    ("HF_HUB_DISABLE_TELEMETRY", "1"),
    ("HOMEBREW_NO_ANALYTICS", "1"),
    ("NEXT_TELEMETRY_DISABLED", "1"),
    ("NG_CLI_ANALYTICS", "false"),
    ("NO_UPDATE_NOTIFIER", "1"),
    ("NUXT_TELEMETRY_DISABLED", "1"),
    ("PDM_CHECK_UPDATE", "false"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("POWERSHELL_TELEMETRY_OPTOUT", "1"),
    ("SCARF_ANALYTICS", "false"),
    ("SE_AVOID_STATS", "true"),
    ("STORYBOOK_DISABLE_TELEMETRY", "1"),
    ("TURBO_NO_UPDATE_NOTIFIER", "1"),
    ("TURBO_TELEMETRY_DISABLED", "1"),
    ("WRANGLER_SEND_METRICS", "false"),
    ("YARN_ENABLE_TELEMETRY", "0"),
    ("npm_config_update_notifier", "false"),
    ("pnpm_config_update_notifier", "false"),
];

/// Returns the host's variables that name a mirror with credentials, without those credentials.
pub(crate) fn variables_without_tokens() -> Vec<(OsString, OsString)> {
    env::vars_os()
        .filter_map(|(name, value)| {
            let cleaned = clean_mirror_variable(name.to_str()?, value.to_str()?)?;
            Some((name, cleaned.into()))
        })
        .collect()
}

fn clean_mirror_variable(name: &str, value: &str) -> Option<String> {
    let upper = name.to_ascii_uppercase();
    let is_mirror = MIRROR_PREFIXES.iter().any(|start| upper.starts_with(start));
    if !is_mirror || is_private_name(name) {
        return None;
    }
    clean_value(value).filter(|cleaned| cleaned != value)
}

/// Returns the variables to set for a confined command, and with no value, those to remove.
pub(crate) fn tool_variables(proxy_url: Option<&str>) -> Vec<(&'static str, Option<String>)> {
    let proxy = proxy_url.and_then(Proxy::parse);
    let if_proxied = |value: &str| proxy.as_ref().map(|_| value.to_owned());

    let mut variables = Vec::new();
    variables.extend(REMOVED.iter().map(|name| (*name, None)));
    variables.extend(PROXY_VARIABLES.map(|name| (name, proxy_url.map(str::to_owned))));
    variables.push(("NO_PROXY", if_proxied(LOOPBACK)));
    variables.push(("no_proxy", if_proxied(LOOPBACK)));
    variables.push(("NODE_USE_ENV_PROXY", if_proxied("1")));
    // Chromium prefers this to the others. The file sends only allowed domains to the proxy, so
    // the browser's own calls home raise no card.
    variables.push(("auto_proxy", proxy.as_ref().map(Proxy::pac_url)));

    if let Some(proxy) = &proxy {
        for name in JAVA_BUILD_OPTIONS {
            let own = env::var(name).unwrap_or_default();
            variables.push((name, Some(proxy.java_options(&own))));
        }
    }
    for (name, value) in QUIET {
        variables.push((name, Some((*value).to_owned())));
    }
    variables
}

/// The parts of the URL of the host's proxy.
struct Proxy<'a> {
    user_and_password: Option<(&'a str, &'a str)>,
    host: &'a str,
    port: &'a str,
}

impl<'a> Proxy<'a> {
    fn parse(url: &'a str) -> Option<Self> {
        let authority = url.strip_prefix("http://")?.trim_end_matches('/');
        let (user, address) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (host, port) = address.rsplit_once(':')?;
        Some(Self {
            user_and_password: user.split_once(':'),
            host,
            port,
        })
    }

    fn pac_url(&self) -> String {
        format!("http://{}:{}/proxy.pac", self.host, self.port)
    }

    /// Returns the user's own options, with this proxy in the place of theirs.
    fn java_options(&self, own: &str) -> String {
        let mut options: Vec<String> = own
            .split_whitespace()
            .filter(|option| !option.to_ascii_lowercase().contains("proxy"))
            .filter(|option| !masks::is_credential("", option))
            .map(str::to_owned)
            .collect();

        for scheme in ["http", "https"] {
            options.push(format!("-D{scheme}.proxyHost={}", self.host));
            options.push(format!("-D{scheme}.proxyPort={}", self.port));
            if let Some((user, password)) = self.user_and_password {
                options.push(format!("-D{scheme}.proxyUser={user}"));
                options.push(format!("-D{scheme}.proxyPassword={password}"));
            }
        }
        // Since 3.9, Maven reads those properties only if it is told to.
        options.push("-Daether.connector.http.useSystemProperties=true".to_owned());
        if self.user_and_password.is_some() {
            options.push("-Djdk.http.auth.tunneling.disabledSchemes=".to_owned());
        }
        options.join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mirror_keeps_its_address_and_other_variables_are_not_touched() {
        let cleaned = |name, value| clean_mirror_variable(name, value);
        assert_eq!(
            cleaned(
                "GOPROXY",
                "https://a:p,w@one.example,https://b:pw@two.example|direct"
            ),
            Some("https://one.example,https://two.example|direct".to_owned())
        );
        assert_eq!(
            cleaned("UV_INDEX", "own=https://token@one.example/simple"),
            Some("own=https://one.example/simple".to_owned())
        );
        assert_eq!(cleaned("PIP_INDEX_URL", "https://a:p/w@one.example"), None);
        assert_eq!(cleaned("npm_config_proxy", "http://a:b@one.example"), None);
        assert_eq!(cleaned("DATABASE_URL", "postgres://a:b@one.example"), None);
    }

    #[test]
    fn java_gets_this_proxy_in_the_place_of_the_users() {
        let proxy = Proxy::parse("http://user:word@127.0.0.1:3128").unwrap();
        let options = proxy.java_options("-Xmx1g -Dhttps.proxyHost=own -Ddb.password=hunter2");
        assert!(options.starts_with("-Xmx1g -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=3128"));
        assert!(options.contains("-Dhttps.proxyPassword=word") && !options.contains("hunter2"));
        assert_eq!(proxy.pac_url(), "http://127.0.0.1:3128/proxy.pac");
    }
}
