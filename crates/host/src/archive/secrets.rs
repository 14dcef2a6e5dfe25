//! The secrets that are masked in one workspace: the host's own, and those of its `.env` files.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use checkpoints::read_regular;
use masks::{
    Masks, Secret, is_env_file, is_env_template, is_plainly_public, secrets_in_env_file,
    secrets_in_urls,
};

use super::{Archive, lock};
use crate::host::Host;

const ENV_FILES: usize = 500;
const ENV_FILE_BYTES: u64 = 1 << 20;
/// Past this, the values that are in no file any more are forgotten.
const VALUES: usize = 5000;

#[derive(Default)]
pub(super) struct Secrets {
    /// The `.env` files that the newest checkpoint found, by their absolute paths.
    env_files: Mutex<Vec<PathBuf>>,
    known: Mutex<Known>,
}

/// A value stays masked after it has left its file, since copies of it may not have.
#[derive(Default)]
struct Known {
    secrets: Vec<Secret>,
    /// Whether each value that has been met is in a tracked file or a template, and so is no secret.
    is_public: HashMap<String, bool>,
    masks: Masks,
}

impl Secrets {
    pub fn note_env_files(&self, files: &[PathBuf]) {
        *lock(&self.env_files) = files.iter().take(ENV_FILES).cloned().collect();
    }
}

impl Host {
    /// The keys that it holds, and the credentials in its environment.
    pub(crate) async fn own_secrets(&self) -> Vec<Secret> {
        let is_setting = |value: &str| {
            is_plainly_public(value) || (value.starts_with('/') && Path::new(value).exists())
        };
        let keys = self
            .secrets()
            .await
            .unwrap_or_else(|_| self.secrets_in_memory());
        let keys = keys.into_iter().map(|key| ("HOST_KEY".to_owned(), key));
        let variables = sandbox::credentials()
            .map(|(name, value)| (name.to_string_lossy().into_owned(), value));
        let mut secrets = Vec::new();
        for (name, value) in keys
            .chain(variables)
            .filter(|(_, value)| !is_setting(value))
        {
            secrets.extend(Secret::new(&name, &value));
            secrets.extend(secrets_in_urls(&format!("{name}.password"), &value));
        }
        secrets
    }
}

impl Archive {
    /// The masks as they are now. `folder` is where the tool works, and `file` is one that it is about to show.
    pub async fn masks(
        self: &Arc<Self>,
        own: Vec<Secret>,
        folder: PathBuf,
        file: Option<PathBuf>,
    ) -> Masks {
        let found = self.with(move |archive| {
            let more = env_files_in(&folder).chain(file.filter(|file| is_env_path(file)));
            Ok(archive.masks_with(own, more.collect()))
        });
        found
            .await
            .unwrap_or_else(|_| lock(&self.secrets.known).masks.clone())
    }

    /// The same, for what is shown from these checkpoints, with the values that the `.env` files had then.
    pub(super) fn masks_for_checkpoints(
        &self,
        mut own: Vec<Secret>,
        checkpoints: &[&str],
        paths: &[&str],
    ) -> Masks {
        let known = self.env_files(Vec::new()).into_iter();
        let known =
            known.filter_map(|file| Some(file.strip_prefix(&self.workspace).ok()?.to_owned()));
        let is_source = |path: &PathBuf| is_env_path(path) && !is_template_path(path);
        for path in known
            .chain(paths.iter().map(PathBuf::from))
            .filter(is_source)
        {
            let entries = checkpoints
                .iter()
                .filter_map(|id| self.checkpoints.entry(id, &path).ok().flatten());
            for bytes in entries.filter_map(|entry| self.checkpoints.contents(entry).ok()) {
                own.extend(secrets_in_env_file(&String::from_utf8_lossy(&bytes)));
            }
        }
        self.masks_with(own, Vec::new())
    }

    fn masks_with(&self, mut found: Vec<Secret>, more_files: Vec<PathBuf>) -> Masks {
        let text = |file: &Path| {
            String::from_utf8_lossy(&read_regular(file, ENV_FILE_BYTES).unwrap_or_default())
                .into_owned()
        };
        let (templates, files): (Vec<PathBuf>, Vec<PathBuf>) = self
            .env_files(more_files)
            .into_iter()
            .partition(|file| is_template_path(file));
        found.extend(
            files
                .iter()
                .flat_map(|file| secrets_in_env_file(&text(file))),
        );
        if let Some(repository) = sandbox::git_directory(&self.workspace) {
            found.extend(secrets_in_urls(
                "GIT_REMOTE",
                &text(&repository.join("config")),
            ));
        }

        let mut known = lock(&self.secrets.known);
        let new: Vec<Secret> = found
            .iter()
            .filter(|secret| !known.is_public.contains_key(&secret.value))
            .cloned()
            .collect();
        if new.is_empty() {
            return known.masks.clone();
        }
        let candidates = Masks::new(new.clone());
        let mut public = self.checkpoints.tracked_values(&candidates);
        // Where git tracks nothing, a template is what tells a placeholder from a secret.
        if !self.checkpoints.has_tracked_files() {
            for template in templates.iter().map(|file| text(file)) {
                public.extend(candidates.found_in(template.as_bytes()).map(str::to_owned));
            }
        }
        known.learn(new, &public, &found);
        known.masks.clone()
    }

    /// Those that the newest checkpoint found, and those at the top of the workspace and above it in its repository, which
    /// are found even if there is no checkpoint.
    fn env_files(&self, mut files: Vec<PathBuf>) -> Vec<PathBuf> {
        files.extend(lock(&self.secrets.env_files).iter().cloned());
        let top = self
            .workspace
            .ancestors()
            .find(|folder| folder.join(".git").exists())
            .unwrap_or(&self.workspace);
        files.extend(
            self.workspace
                .ancestors()
                .take_while(|folder| folder.starts_with(top))
                .flat_map(env_files_in),
        );
        files.sort();
        files.dedup();
        files
    }
}

impl Known {
    /// `current` are all the secrets that are in a file or known to the host now.
    fn learn(&mut self, new: Vec<Secret>, public: &HashSet<String>, current: &[Secret]) {
        for secret in new {
            let is_public = public.contains(&secret.value);
            if self
                .is_public
                .insert(secret.value.clone(), is_public)
                .is_none()
                && !is_public
            {
                self.secrets.push(secret);
            }
        }
        if self.is_public.len() > VALUES {
            let current: HashSet<&String> = current.iter().map(|secret| &secret.value).collect();
            self.is_public.retain(|value, _| current.contains(value));
            self.secrets
                .retain(|secret| current.contains(&secret.value));
        }
        self.masks = Masks::new(self.secrets.clone());
    }
}

fn env_files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .map(|entry| entry.path())
        .filter(|path| is_env_path(path))
        .take(ENV_FILES)
}

fn is_env_path(path: &Path) -> bool {
    path.file_name()
        .and_then(|name| name.to_str())
        .is_some_and(is_env_file)
}

fn is_template_path(path: &Path) -> bool {
    path.file_name()
        .and_then(|name| name.to_str())
        .is_some_and(is_env_template)
}
