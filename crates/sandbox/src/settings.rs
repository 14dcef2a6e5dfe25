//! Gives a confined process the user's settings for package managers, without their tokens.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::layout::{Layout, Rule};
use crate::mirrors::settings_without_tokens;
use crate::places::{Places, existing, is_in_any};
use crate::space::name_for;
use crate::view::View;

/// With no mounts, a variable tells each of these tools where the copy of its file is.
const VARIABLES: [(&str, &str); 6] = [
    (".condarc", "CONDARC"),
    (".npmrc", "npm_config_userconfig"),
    ("go/env", "GOENV"),
    ("mise/config.toml", "MISE_GLOBAL_CONFIG_FILE"),
    ("pip.conf", "PIP_CONFIG_FILE"),
    ("uv/uv.toml", "UV_CONFIG_FILE"),
];

/// The files of settings that this machine has.
pub(crate) struct CleanedSettings(Vec<CleanedFile>);

struct CleanedFile {
    /// The path at which a tool looks for the file.
    usual_path: PathBuf,
    /// The path that this leads to.
    real_path: PathBuf,
    /// The text that a process is to find there.
    text: String,
}

impl CleanedSettings {
    /// Reads the files, except for those that are to stay hidden.
    pub fn read(places: &Places, hidden: &[PathBuf], view: &mut View<'_>) -> Self {
        let chosen: Vec<PathBuf> = existing(&places.hidden).collect();
        let mut files = Vec::new();
        for (usual_path, text) in places
            .home
            .iter()
            .flat_map(|home| settings_without_tokens(home))
        {
            let Some(real_path) = view.follow(&usual_path) else {
                continue;
            };
            // npm's file is hidden only for the sake of its tokens.
            let secrets = if usual_path.ends_with(".npmrc") {
                &chosen
            } else {
                hidden
            };
            if !is_in_any(&real_path, secrets) {
                files.push(CleanedFile {
                    usual_path,
                    real_path,
                    text,
                });
            }
        }
        Self(files)
    }

    /// Adds the files to the layout. Their copies are saved in `own_folder`.
    pub fn show(&self, layout: &mut Layout, own_folder: &Path) -> io::Result<()> {
        for file in &self.0 {
            let is_shown = layout.rule_at(&file.real_path) != Rule::Hidden;
            let is_unchanged =
                fs::read(&file.real_path).is_ok_and(|real| real == file.text.as_bytes());
            let is_secret = file.usual_path.ends_with(".npmrc");

            if is_shown && (is_unchanged || layout.is_users_choice(&file.real_path)) {
                // The real file is already there.
            } else if layout.has_mounts() {
                layout
                    .files
                    .insert(file.real_path.clone(), file.save(own_folder)?);
            } else if is_unchanged && !is_secret {
                layout.rules.insert(file.real_path.clone(), Rule::ReadOnly);
            } else if let Some(variable) = file.variable().filter(|_| !is_shown) {
                let copy = file.save(own_folder)?;
                layout.variables.insert(variable, copy.clone().into());
                layout.files.insert(copy.clone(), copy);
            }
            file.follow_cargo_home(layout, own_folder)?;
        }
        Ok(())
    }
}

impl CleanedFile {
    fn variable(&self) -> Option<&'static str> {
        let entry = VARIABLES
            .iter()
            .find(|(end, _)| self.usual_path.ends_with(end));
        entry.map(|(_, variable)| *variable)
    }

    /// Writes the text to a file in `folder` that is named for it, and returns that file's path.
    fn save(&self, folder: &Path) -> io::Result<PathBuf> {
        let mut path = folder.join(format!("settings-{}", name_for(self.text.as_bytes())));
        // Some tools tell a file's format by its name.
        path.set_extension(self.usual_path.extension().unwrap_or_default());
        if !path.exists() {
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(self.text.as_bytes())?;
            file.persist(&path)?;
        }
        Ok(path)
    }

    /// Links to the copy from Cargo's home, if this is Cargo's config and that home has been moved.
    fn follow_cargo_home(&self, layout: &mut Layout, own_folder: &Path) -> io::Result<()> {
        let (Some(moved), Some(folder), Some(name)) = (
            layout.variables.get("CARGO_HOME"),
            self.usual_path.parent(),
            self.usual_path.file_name(),
        ) else {
            return Ok(());
        };
        let is_cargos = match std::env::var_os("CARGO_HOME") {
            Some(cargo_home) => folder == cargo_home,
            None => folder.ends_with(".cargo"),
        };
        if !is_cargos {
            return Ok(());
        }

        let link = Path::new(moved).join(name);
        let copy = self.save(own_folder)?;
        if !fs::read_link(&link).is_ok_and(|target| target == copy) {
            let _ = fs::remove_file(&link);
            let _ = symlink(&copy, &link);
        }
        layout.files.insert(copy.clone(), copy);
        Ok(())
    }
}
