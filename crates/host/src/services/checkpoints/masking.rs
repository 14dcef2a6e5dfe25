//! The secrets that are masked in one workspace: the host's own, and those of its `.env` files.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fs, io};

use checkpoints::read_regular;
use masks::{Masks, Secret, is_env_file, is_env_template, secrets_in_env_file, secrets_in_urls};

use super::WorkspaceCheckpoints;
use crate::util::lock;

const MAX_ENV_FILES: usize = 500;
const MAX_ENV_FILE_BYTES: u64 = 1 << 20;
/// Past this many values, those that are in no file any more are forgotten.
const MAX_VALUES: usize = 5000;

/// What is known of one workspace's secrets.
#[derive(Default)]
pub(super) struct WorkspaceSecrets {
    /// The `.env` files that the newest checkpoint found, by their absolute paths.
    env_files: Mutex<Vec<PathBuf>>,
    known: Mutex<KnownValues>,
}

/// The values that have been met. One stays masked after it has left its file, since copies of it
/// may not have.
#[derive(Default)]
struct KnownValues {
    secrets: Vec<Secret>,
    /// Whether each value is in a tracked file or a template, and so is no secret.
    is_public: HashMap<String, bool>,
    masks: Masks,
}

impl WorkspaceSecrets {
    pub fn note_env_files(&self, files: &[PathBuf]) {
        *lock(&self.env_files) = files.iter().take(MAX_ENV_FILES).cloned().collect();
    }
}

impl WorkspaceCheckpoints {
    /// Returns the masks as they are now. `folder` is where the tool works, and `files` are those
    /// that it is about to show.
    pub async fn masks(
        self: &Arc<Self>,
        host_secrets: Vec<Secret>,
        folder: PathBuf,
        files: Vec<PathBuf>,
    ) -> Masks {
        let masks = self.blocking(move |this| {
            let mut more_files = env_files_in(&folder);
            more_files.extend(files.into_iter().filter(|file| is_env_path(file)));
            Ok(this.update_masks(host_secrets, more_files))
        });
        match masks.await {
            Ok(masks) => masks,
            Err(_) => lock(&self.secrets.known).masks.clone(),
        }
    }

    /// Returns what `read` gives with the masks as they are now. It may be called twice.
    ///
    /// Telling a secret from a public value takes a search of every tracked file. So `read` is first
    /// given masks for both, and if `has_masks` finds none in its result, nobody waits for that.
    pub async fn read_masked<T: Send + 'static>(
        self: &Arc<Self>,
        host_secrets: Vec<Secret>,
        folder: PathBuf,
        read: impl Fn(Masks) -> T + Send + 'static,
        has_masks: impl FnOnce(&T) -> bool + Send + 'static,
    ) -> io::Result<T> {
        self.blocking(move |this| {
            let more_files = env_files_in(&folder);
            let (mut possible, _) = this.current_values(host_secrets.clone(), more_files.clone());
            possible.extend_from_slice(&lock(&this.secrets.known).secrets);
            let result = read(Masks::new(possible));
            if !has_masks(&result) {
                return Ok(result);
            }
            Ok(read(this.update_masks(host_secrets, more_files)))
        })
        .await
    }

    /// Returns the masks for showing `paths` from these checkpoints. They also cover the values
    /// that the `.env` files had then.
    pub(super) fn masks_for_checkpoints(
        &self,
        mut secrets: Vec<Secret>,
        checkpoints: &[&str],
        paths: &[&str],
    ) -> Masks {
        let env_files = self.env_files(Vec::new());
        let inside_workspace = env_files
            .iter()
            .filter_map(|file| file.strip_prefix(&self.root).ok());

        for path in inside_workspace.chain(paths.iter().map(Path::new)) {
            if !is_env_path(path) || is_template_path(path) {
                continue;
            }
            for checkpoint in checkpoints {
                if let Ok(Some(entry)) = self.snapshots.entry(checkpoint, path)
                    && let Ok(bytes) = self.snapshots.contents(entry)
                {
                    secrets.extend(secrets_in_env_file(&text_of(&bytes)));
                }
            }
        }
        self.update_masks(secrets, Vec::new())
    }

    /// Learns these secrets, and those in the workspace's files and in `more_files`. Returns the
    /// masks for all that are known.
    fn update_masks(&self, secrets: Vec<Secret>, more_files: Vec<PathBuf>) -> Masks {
        let (current, templates) = self.current_values(secrets, more_files);
        let mut known = lock(&self.secrets.known);
        let new: Vec<Secret> = current
            .iter()
            .filter(|secret| !known.is_public.contains_key(&secret.value))
            .cloned()
            .collect();
        if !new.is_empty() {
            let public = self.public_values(&new, &templates);
            known.learn(new, &public, &current);
        }
        known.masks.clone()
    }

    /// Adds to `current` the values in the workspace's files and in `more_files`. Also returns the
    /// templates among those files.
    fn current_values(
        &self,
        mut current: Vec<Secret>,
        more_files: Vec<PathBuf>,
    ) -> (Vec<Secret>, Vec<PathBuf>) {
        let mut templates = Vec::new();
        for file in self.env_files(more_files) {
            if is_template_path(&file) {
                templates.push(file);
            } else {
                current.extend(secrets_in_env_file(&read_text(&file)));
            }
        }
        if let Some(git_dir) = sandbox::git_directory(&self.root) {
            let config = read_text(&git_dir.join("config"));
            current.extend(secrets_in_urls("GIT_REMOTE", &config));
        }
        (current, templates)
    }

    /// Returns the values among `candidates` that are meant to be shared, and so are no secrets.
    fn public_values(&self, candidates: &[Secret], templates: &[PathBuf]) -> HashSet<String> {
        let candidates = Masks::new(candidates.to_vec());
        let mut public = self.snapshots.tracked_values(&candidates);

        // Where git tracks nothing, a template is what tells a placeholder from a secret.
        if !self.snapshots.has_tracked_files() {
            for template in templates {
                let text = read_text(template);
                public.extend(candidates.found_in(text.as_bytes()).map(str::to_owned));
            }
        }
        public
    }

    /// Adds the workspace's `.env` files to `files`: those that the newest checkpoint found, and
    /// those at its top and above it in its repository, which are found even with no checkpoint.
    fn env_files(&self, mut files: Vec<PathBuf>) -> Vec<PathBuf> {
        files.extend_from_slice(&lock(&self.secrets.env_files));

        let top = self
            .root
            .ancestors()
            .find(|folder| folder.join(".git").exists())
            .unwrap_or(&self.root);
        for folder in self.root.ancestors() {
            if !folder.starts_with(top) {
                break;
            }
            files.extend(env_files_in(folder));
        }

        files.sort();
        files.dedup();
        files
    }
}

impl KnownValues {
    /// Takes in new values. `current` are all the secrets that are in a file or known to the host.
    fn learn(&mut self, new: Vec<Secret>, public: &HashSet<String>, current: &[Secret]) {
        for secret in new {
            let is_public = public.contains(&secret.value);
            let earlier = self.is_public.insert(secret.value.clone(), is_public);
            if earlier.is_none() && !is_public {
                self.secrets.push(secret);
            }
        }

        if self.is_public.len() > MAX_VALUES {
            let current: HashSet<&String> = current.iter().map(|secret| &secret.value).collect();
            self.is_public.retain(|value, _| current.contains(value));
            self.secrets
                .retain(|secret| current.contains(&secret.value));
        }
        self.masks = Masks::new(self.secrets.clone());
    }
}

/// Reads a small, regular file. Anything else is empty.
fn read_text(file: &Path) -> String {
    text_of(&read_regular(file, MAX_ENV_FILE_BYTES).unwrap_or_default())
}

/// Returns a file's text as a command's output would have it, and also as `Read` decodes it, if that
/// differs. A secret must be masked in both.
fn text_of(bytes: &[u8]) -> String {
    let printed = String::from_utf8_lossy(bytes).into_owned();
    match charsets::decode(bytes) {
        Some(decoded) if str::from_utf8(bytes).is_err() => format!("{decoded}\n{printed}"),
        _ => printed,
    }
}

fn env_files_in(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else {
        return Vec::new();
    };
    entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| is_env_path(path))
        .take(MAX_ENV_FILES)
        .collect()
}

pub(super) fn is_env_path(path: &Path) -> bool {
    file_name(path).is_some_and(is_env_file)
}

fn is_template_path(path: &Path) -> bool {
    file_name(path).is_some_and(is_env_template)
}

fn file_name(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()
}
