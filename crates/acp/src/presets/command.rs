//! What any agent's command line asks for: its program, its files and its ports.

use std::env;
use std::path::{Path, PathBuf};

use super::settings::is_script;
use super::survey::{Endpoint, Survey};

/// These options of `env` are followed by a value.
const ENV_OPTIONS_WITH_VALUE: [&str; 4] = ["-u", "--unset", "-C", "--chdir"];

/// A command, with a leading `env` taken apart.
pub(crate) struct CommandParts<'a> {
    /// The variables that it sets.
    pub assignments: Vec<(&'a str, &'a str)>,
    /// The program that it starts in the end, and that program's arguments.
    pub words: &'a [String],
}

impl<'a> CommandParts<'a> {
    pub fn of(command: &'a [String]) -> Self {
        let mut assignments = Vec::new();
        let mut words = command;
        let mut is_behind_env = false;

        while let Some((word, rest)) = words.split_first() {
            if word.rsplit('/').next() == Some("env") && !word.contains('=') {
                is_behind_env = true;
            } else if !is_behind_env {
                break;
            } else if ENV_OPTIONS_WITH_VALUE.contains(&word.as_str()) {
                words = rest.get(1..).unwrap_or_default();
                continue;
            } else if !word.starts_with('-') {
                match word.split_once('=') {
                    Some(assignment) => assignments.push(assignment),
                    None => break,
                }
            }
            words = rest;
        }
        Self { assignments, words }
    }
}

pub(super) fn add(survey: &mut Survey<'_>, command: &[String]) {
    if let Some(program) = CommandParts::of(command).words.first()
        && let Some(path) = find_on_path(survey, program)
    {
        survey.show(path);
    }

    for word in command {
        let value = word.split_once('=').map(|(_, value)| value);
        for text in [word.as_str()].into_iter().chain(value) {
            if let Some(Endpoint::Port(port)) = Endpoint::of(text) {
                survey.needs.ports.push(port);
            }
            if is_to_be_shown(survey, Path::new(text)) {
                survey.show(text.into());
            }
        }
    }
}

/// The workspace has its own rules. A device, a pipe or a socket is no file to read, and a folder
/// that is around the workspace or the home folder would show all that the user has.
fn is_to_be_shown(survey: &Survey<'_>, path: &Path) -> bool {
    let Ok(real) = path.canonicalize() else {
        return false;
    };
    let is_too_wide = survey.workspace.starts_with(&real) || survey.user.home.starts_with(&real);
    let is_systems = ["/dev", "/proc", "/sys"]
        .iter()
        .any(|it| path.starts_with(it));
    let is_shared = ["/run", "/tmp", "/var/tmp"]
        .iter()
        .any(|it| real == Path::new(it));

    path.is_absolute()
        && !path.starts_with(survey.workspace)
        && (real.is_file() || real.is_dir())
        && !(is_too_wide || is_systems || is_shared)
}

/// The agent's PATH leaves the workspace out, so this does too.
fn find_on_path(survey: &Survey<'_>, program: &str) -> Option<PathBuf> {
    if program.contains('/') {
        return None;
    }
    let is_outside = |folder: &PathBuf| {
        let real = folder.canonicalize();
        folder.is_absolute() && real.is_ok_and(|real| !real.starts_with(survey.workspace))
    };
    env::split_paths(survey.user.variable("PATH")?)
        .filter(is_outside)
        .map(|folder| folder.join(program))
        .find(|path| is_script(path))
}
