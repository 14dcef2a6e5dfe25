//! Tells the places that an agent can write to. Nothing in one may run with the user's credentials.

use std::env;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use sandbox::{Sandbox, find_program};

use crate::error::{LandingError, Result};
use crate::location::Location;

/// A path that takes more links than this to follow counts as writable.
const MAX_LINKS: usize = 40;
const QUOTES: [char; 2] = ['"', '\''];
/// Besides spaces and quotes, these end a word in a command or in a list of paths.
const SEPARATORS: &str = ":=,;!&|<>()`";

/// The places that an agent can write to, or could in an earlier session.
pub(crate) struct Writable {
    sandbox: Arc<Sandbox>,
    /// The folders of this repository, and those that every command can write to.
    own: Vec<PathBuf>,
    /// The folder from which a relative path in a setting would be followed.
    top: PathBuf,
    pub home: Option<PathBuf>,
    /// The folders that the user has vouched for.
    pub adopted: Vec<PathBuf>,
}

impl Writable {
    pub fn new(sandbox: Arc<Sandbox>, location: &Location, home: Option<PathBuf>) -> Self {
        let mut own = sandbox.writable();
        own.extend([&location.top, &location.common, location.main_top()].map(Path::to_owned));
        Self {
            sandbox,
            own,
            top: location.top.clone(),
            home,
            adopted: Vec::new(),
        }
    }

    /// Says whether an agent can change what is at `path`, or where that leads.
    pub fn holds(&self, path: &Path) -> bool {
        passes_through(path, |real| self.is_own(real) || self.is_other(real))
    }

    /// Says the same of a file that git reads settings from. The sandbox protects those that hold in
    /// another workspace, such as one of dotfiles.
    pub fn holds_config(&self, path: &Path) -> bool {
        passes_through(path, |real| self.is_own(real))
    }

    pub fn is_adopted(&self, real: &Path) -> bool {
        self.adopted.iter().any(|folder| folder == real)
    }

    /// Says whether a variable's value or a command has the full path of such a place in it.
    pub fn is_named_in(&self, text: &str) -> bool {
        let paths = words(text).map(|word| self.expand(word));
        paths
            .filter(|path| path.is_absolute())
            .any(|path| self.holds(&path))
    }

    /// Fails if the setting or variable `name`, whose value is a command or a file, leads to such a
    /// place. That may be by a full path, by one from the repository's top, or by a link on PATH.
    pub fn check(&self, name: &str, value: &str) -> Result<()> {
        let is_relative = |word: &str| {
            let is_path = word.contains('/') && !word.starts_with(['/', '~']);
            is_path && (word.starts_with('.') || self.top.join(word).exists())
        };
        let program = value.trim_start_matches('!').split_whitespace().next();
        let program = program.and_then(|program| find_program(program, &self.safe_path()));

        if self.is_named_in(value)
            || words(value).any(is_relative)
            || program.is_some_and(|program| self.holds(&program))
        {
            return Err(LandingError::AgentWritable(name.to_owned()));
        }
        Ok(())
    }

    /// Returns PATH without relative entries, and without such places.
    pub fn safe_path(&self) -> OsString {
        let path = env::var_os("PATH").unwrap_or_default();
        let safe =
            env::split_paths(&path).filter(|folder| folder.is_absolute() && !self.holds(folder));
        env::join_paths(safe).unwrap_or_default()
    }

    /// Finds a program on that PATH.
    pub fn program(&self, name: &str) -> Result<Option<PathBuf>> {
        match find_program(name, &self.safe_path()) {
            Some(path) if self.holds(&path) => Err(LandingError::AgentWritable(name.to_owned())),
            found => Ok(found),
        }
    }

    /// Puts the home folder in the place of a shell's words for it.
    pub fn expand(&self, word: &str) -> PathBuf {
        let mut prefixes = ["~/", "$HOME/", "${HOME}/"].into_iter();
        let rest = prefixes.find_map(|prefix| word.strip_prefix(prefix));
        match (rest, &self.home) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => word.into(),
        }
    }

    fn is_own(&self, real: &Path) -> bool {
        self.own.iter().any(|folder| real.starts_with(folder))
    }

    /// Says whether a path is in another folder that an agent has worked in. The whole home folder
    /// does not count, or one session there would leave the user with no program to trust.
    fn is_other(&self, real: &Path) -> bool {
        let holds_home = |folder: &Path| self.home.iter().any(|home| home.starts_with(folder));
        real.ancestors()
            .take_while(|folder| !holds_home(folder) && !self.is_adopted(folder))
            .any(|folder| self.sandbox.has_opened(folder))
    }
}

/// Returns every part of a text that could be a path, with or without spaces in it.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let ends_word = |letter: char| {
        letter.is_whitespace() || QUOTES.contains(&letter) || SEPARATORS.contains(letter)
    };
    text.split(':')
        .chain(text.split(QUOTES))
        .chain(text.split(ends_word))
}

/// Follows a full path as the kernel does. Says whether it ends in a place that `is_writable`, or
/// looks a name up in one on the way.
fn passes_through(path: &Path, is_writable: impl Fn(&Path) -> bool) -> bool {
    let mut real = PathBuf::from("/");
    let mut rest = path.to_owned();
    let mut links = 0;

    loop {
        let mut parts = rest.components();
        let Some(part) = parts.next() else {
            return is_writable(&real);
        };
        let mut after = parts.as_path().to_owned();

        match part {
            Component::RootDir => real = PathBuf::from("/"),
            Component::ParentDir => drop(real.pop()),
            Component::Normal(_) if is_writable(&real) || links > MAX_LINKS => return true,
            Component::Normal(name) => match real.join(name).read_link() {
                Ok(target) => {
                    links += 1;
                    after = target.join(after);
                }
                Err(_) => real.push(name),
            },
            Component::CurDir | Component::Prefix(_) => {}
        }
        rest = after;
    }
}
