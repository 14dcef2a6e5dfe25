//! Runs the host as a launchd agent. This has not been run on a Mac.

use std::path::{Path, PathBuf};

use anyhow::Result;
use directories::BaseDirs;

use super::{Service, ServiceManager, run_command};

const LABEL: &str = "countersign.host";

pub(super) struct Launchd {
    plist: PathBuf,
}

impl Launchd {
    pub fn new(folders: &BaseDirs) -> Self {
        let agents = folders.home_dir().join("Library/LaunchAgents");
        Self {
            plist: agents.join(format!("{LABEL}.plist")),
        }
    }

    fn launchctl(&self, verb: &str) -> Result<()> {
        let domain = format!("gui/{}", rustix::process::getuid().as_raw());
        run_command("launchctl", &[verb, &domain, &self.plist.to_string_lossy()])
    }
}

impl ServiceManager for Launchd {
    fn file(&self) -> &Path {
        &self.plist
    }

    fn file_contents(&self, service: &Service) -> String {
        let mut words = string_element(&service.program);
        for argument in &service.arguments {
            words.push_str(&string_element(argument));
        }
        format!(
            include_str!("countersign.plist"),
            label = LABEL,
            words = words,
            folder = string_element(&service.working_folder),
            search_path = string_element(&service.search_path),
        )
    }

    fn start(&self) -> Result<()> {
        self.launchctl("bootstrap")
    }

    fn stop(&self) -> Result<()> {
        self.launchctl("bootout")
    }

    fn advice(&self, _: &Service) -> String {
        "launchd is untested. It does not have this shell's keys: connect a model in the app."
            .to_owned()
    }
}

fn string_element(text: &str) -> String {
    let escaped = text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    format!("<string>{escaped}</string>")
}
