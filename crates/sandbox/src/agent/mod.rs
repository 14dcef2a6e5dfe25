//! What an outside agent finds in the sandbox, besides what every command finds.

mod programs;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::places::Places;
use crate::protection::links_in;
use crate::view::View;

/// The files that an outside agent needs. Each path is absolute, and may hold symbolic links.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AgentView {
    /// Its program, the files on its command line, and the user's settings, hooks and plugins. It
    /// can never change them, not even inside a state folder. Hidden places stay hidden.
    pub readable: Vec<PathBuf>,
    /// The folders in which it keeps its conversations and its login.
    pub state: Vec<StateFolder>,
    /// The files that it finds in place of whatever the user has there.
    pub files: Vec<PrivateFile>,
    /// The names in a state folder or the home folder that would make it start programs.
    pub sealed: Vec<Sealed>,
}

/// A writable folder of the host's that an agent finds in place of one of the user's.
#[derive(Clone, Debug, PartialEq)]
pub struct StateFolder {
    /// The path that the agent looks at. It may be a hidden place.
    pub place: PathBuf,
    /// The folder that it finds there. The agent can put links in it, so the host must follow none.
    pub source: PathBuf,
}

/// A read-only file that exists only for an agent.
#[derive(Clone, Debug, PartialEq)]
pub struct PrivateFile {
    /// The path that the agent looks at.
    pub place: PathBuf,
    /// What it reads there.
    pub text: Vec<u8>,
}

/// A name that an agent can neither make nor change. If the user has something of that name, the
/// agent finds that. Otherwise it finds what the variant says.
#[derive(Clone, Debug, PartialEq)]
pub enum Sealed {
    /// An empty folder.
    Folder(PathBuf),
    /// A file with a harmless text.
    File(PrivateFile),
}

impl Sealed {
    pub(crate) fn place(&self) -> &Path {
        match self {
            Self::Folder(place) | Self::File(PrivateFile { place, .. }) => place,
        }
    }
}

impl AgentView {
    /// Adds the agent's programs to the view, and returns the user's files that it is to find. Each
    /// path that it would look at comes with the real path.
    pub(crate) fn find(&self, places: &Places, view: &mut View<'_>) -> BTreeMap<PathBuf, PathBuf> {
        let mut hidden = places.hidden_paths();
        hidden.extend(places.existing_hidden_paths());
        let resolve = |view: &View<'_>, path: &Path| {
            view.resolve(path).filter(|real| {
                let touches =
                    |secret: &PathBuf| real.starts_with(secret) || secret.starts_with(real);
                !view.is_personal(real) && !is_machinery(real) && !hidden.iter().any(touches)
            })
        };

        let mut found = BTreeMap::new();
        let readable = self.readable.iter().map(PathBuf::as_path);
        for path in readable.chain(self.sealed.iter().map(Sealed::place)) {
            view.show_to_run(path, places.home.as_deref());
            let Some(real) = resolve(view, path) else {
                continue;
            };
            for link in links_in(&real) {
                if let Some(named) = named_by_link(&link, &real, path)
                    && let Some(target) = resolve(view, &link)
                {
                    found.insert(named, target);
                }
            }
            found.insert(path.to_owned(), real);
        }
        found
    }
}

/// Returns the path that a link leads to, for a process that finds the folder `real` at `place`.
fn named_by_link(link: &Path, real: &Path, place: &Path) -> Option<PathBuf> {
    let inside = link.parent()?.strip_prefix(real).ok()?;
    Some(place.join(inside).join(fs::read_link(link).ok()?))
}

/// Says whether the sandbox has something of its own at a path, or it is no file or folder.
fn is_machinery(real: &Path) -> bool {
    let is_ordinary = real.is_file() || real.is_dir();
    !is_ordinary
        || real.starts_with("/proc")
        || real == Path::new("/dev")
        || real == Path::new("/run")
}
