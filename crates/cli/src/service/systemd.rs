//! Runs the host as a systemd user unit.
//!
//! systemd.syntax(7) and systemd.service(5) have the rules for quoting.

use std::path::{Path, PathBuf};

use anyhow::Result;
use directories::BaseDirs;

use super::{Service, ServiceManager, run_command};

const UNIT: &str = "countersign.service";

pub(super) struct Systemd {
    unit_file: PathBuf,
}

impl Systemd {
    pub fn new(folders: &BaseDirs) -> Self {
        Self {
            unit_file: folders.config_dir().join("systemd/user").join(UNIT),
        }
    }
}

impl ServiceManager for Systemd {
    fn file(&self) -> &Path {
        &self.unit_file
    }

    fn file_contents(&self, service: &Service) -> String {
        let arguments: Vec<String> = service.arguments.iter().map(|word| quote(word)).collect();
        format!(
            include_str!("countersign.service"),
            // The colon turns the expansion of variables off.
            program = quote(&format!(":{}", service.program)),
            arguments = arguments.join(" "),
            // The slash keeps a last space or backslash in the folder's name.
            folder = escape_specifiers(&service.working_folder) + "/",
            search_path = quote(&format!("PATH={}", service.search_path)),
            config_home = quote(&format!("XDG_CONFIG_HOME={}", service.config_home)),
            variables_file = escape_specifiers(&service.variables_file),
        )
    }

    fn start(&self) -> Result<()> {
        run_command("systemctl", &["--user", "daemon-reload"])?;
        // The unit is named by its path, since the manager may look in another config folder than
        // this shell's.
        let path = self.unit_file.to_string_lossy();
        run_command("systemctl", &["--user", "enable", "--now", &path])
    }

    fn stop(&self) -> Result<()> {
        run_command("systemctl", &["--user", "disable", "--now", UNIT])
    }

    fn advice(&self, service: &Service) -> String {
        format!(
            "It does not have this shell's keys. \
             Connect a model in the app, or put NAME=VALUE lines in {}.\n\
             `systemctl --user status countersign` shows how it is, \
             and `loginctl enable-linger` keeps it running after you log out.",
            service.variables_file
        )
    }
}

fn escape_specifiers(text: &str) -> String {
    text.replace('%', "%%")
}

fn quote(text: &str) -> String {
    let escaped = escape_specifiers(text)
        .replace('\\', r"\\")
        .replace('"', "\\\"");
    format!("\"{escaped}\"")
}
