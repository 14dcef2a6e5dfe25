//! Finds the strongest engine that really holds on this machine, by trying to get out of each.

use std::fs;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::time::Duration;

use i18n::{Message, message};
use protocol::{Access, SandboxKind, shorten};
use tempfile::TempDir;

use crate::delete::empty_folder;
use crate::{
    Engine, Output, Places, Policy, Sandbox, Space, SpawnError, Stdio, remedy, shell_argv,
};

/// bubblewrap is looked for here, and never on PATH, which may name a folder in a workspace.
#[cfg(target_os = "linux")]
const SYSTEM_FOLDERS: [&str; 4] = [
    "/usr/bin",
    "/bin",
    "/usr/local/bin",
    "/run/current-system/sw/bin",
];

const PROBE_TIMEOUT: Duration = Duration::from_secs(20);

/// The most characters of a failure that the user is shown.
const MAX_CAUSE_CHARS: usize = 300;

/// This script prints each way out that is open. In a new process namespace, the ids 1 and 2 are
/// the sandbox's own.
const PROBE: &str = r#"exec 2>/dev/null
(( HOST > 2 )) && kill -0 $HOST && echo "a command could signal the host;"
echo >>file && echo "a command could write to a file;"
chmod 700 file && echo "a command could change a file's mode;"
read -r _ <secret && echo "a command could read a hidden file;"
: 3<>/dev/tcp/127.0.0.1/$PORT && echo "a command could use the network;"
read -r _ <file && [ "$TMPDIR" ] && echo >"$TMPDIR/file" && echo holds"#;

/// This script succeeds in a copy that works. Some file systems can hold an overlay, but cannot
/// mark a folder in it as replaced.
const COPY_PROBE: &str =
    "echo >>file && rm -r folder && mkdir folder && [ ! -e folder/file ] && [ ! -s secret ]";

/// An engine that this system may have.
struct Candidate {
    /// The name that users know it by.
    name: &'static str,
    kind: SandboxKind,
    /// The engine, if it is installed.
    engine: Option<Engine>,
}

/// Why an engine is not used.
#[derive(Debug, thiserror::Error)]
#[error("{}", Message::from(self))]
enum Unusable {
    NotChosen,
    NotInstalled,
    NotStarted(#[from] SpawnError),
    Io(#[from] io::Error),
    /// The probe could not even do what it is allowed to.
    ProbeFailed,
    /// This holds what the probe printed: the ways out that it found, or the engine's own error.
    ProbeComplained(String),
}

impl From<&Unusable> for Message {
    fn from(unusable: &Unusable) -> Self {
        match unusable {
            Unusable::NotChosen => message!("sandbox-not-chosen"),
            Unusable::NotInstalled => message!("sandbox-not-installed"),
            Unusable::NotStarted(error) => error.into(),
            Unusable::Io(error) => Self::from_error(error),
            Unusable::ProbeFailed => message!("sandbox-probe-failed"),
            Unusable::ProbeComplained(complaint) => complaint.into(),
        }
    }
}

impl Sandbox {
    /// Finds the strongest engine that holds, or tries only `choice` if there is one.
    ///
    /// `bubblewrap` is where to look for that program after the system's folders. The checks are
    /// made in a temporary folder inside `scratch`, where the sandbox also keeps files of its own.
    pub async fn detect(
        places: Places,
        choice: Option<SandboxKind>,
        bubblewrap: Option<PathBuf>,
        scratch: &Path,
    ) -> Self {
        // Whatever started the host may have left it files that are open for writing.
        close_fds::set_fds_cloexec_threadsafe(3, &[]);
        let folder = scratch
            .canonicalize()
            .unwrap_or_else(|_| scratch.to_owned());

        let mut sandbox = Self::default();
        let mut reasons = Vec::new();
        let mut remedy = Vec::new();
        for candidate in candidates(bubblewrap) {
            let Candidate { name, kind, .. } = candidate;
            match candidate.check(choice, &folder).await {
                Ok(working) => {
                    sandbox = working;
                    break;
                }
                Err(unusable) => {
                    if kind == SandboxKind::Bubblewrap && !matches!(unusable, Unusable::NotChosen) {
                        remedy = remedy::remedy();
                    }
                    let cause = Message::from(&unusable).map_text(&as_clause);
                    reasons.push(message!("sandbox-not-used", name = name, cause = cause));
                }
            }
        }

        Self {
            reason: Message::join(reasons),
            remedy,
            places,
            folder,
            ..sandbox
        }
    }
}

/// Fits another program's words into a sentence of ours.
fn as_clause(text: &str) -> String {
    shorten(text, MAX_CAUSE_CHARS)
        .trim_end_matches(['.', ';'])
        .to_owned()
}

/// Returns this system's engines, with the strongest first.
#[cfg(target_os = "linux")]
fn candidates(bubblewrap: Option<PathBuf>) -> Vec<Candidate> {
    let in_system = SYSTEM_FOLDERS
        .iter()
        .map(|folder| Path::new(folder).join("bwrap"));
    let program = crate::places::existing(in_system.chain(bubblewrap)).next();
    vec![
        Candidate {
            name: "bubblewrap",
            kind: SandboxKind::Bubblewrap,
            engine: program.map(Engine::Bubblewrap),
        },
        Candidate {
            name: "Landlock",
            kind: SandboxKind::Landlock,
            engine: Some(Engine::Landlock),
        },
    ]
}

#[cfg(not(target_os = "linux"))]
fn candidates(_bubblewrap: Option<PathBuf>) -> Vec<Candidate> {
    vec![Candidate {
        name: "sandbox-exec",
        kind: SandboxKind::Seatbelt,
        engine: cfg!(target_os = "macos").then_some(Engine::Seatbelt),
    }]
}

impl Candidate {
    /// Returns a sandbox with the engine, if that may be used and it holds.
    async fn check(self, choice: Option<SandboxKind>, folder: &Path) -> Result<Sandbox, Unusable> {
        if choice.is_some_and(|choice| choice != self.kind) {
            return Err(Unusable::NotChosen);
        }
        let engine = self.engine.ok_or(Unusable::NotInstalled)?;
        let trial = Trial::new(engine.clone(), folder)?;

        // Most of the host's start is the wait for these two, so they run side by side.
        let try_copy = async {
            self.kind == SandboxKind::Bubblewrap && trial.probe_copy().await.unwrap_or(false)
        };
        let (probed, has_overlays) = tokio::join!(trial.probe(Access::ReadOnly), try_copy);
        probed?;
        Ok(Sandbox {
            engine,
            has_overlays,
            ..Sandbox::default()
        })
    }
}

/// A workspace and a space in which an engine is tried. They are deleted when this is dropped.
struct Trial {
    sandbox: Sandbox,
    space: Space,
    workspace: PathBuf,
    temporary: TempDir,
}

impl Trial {
    /// Makes the trial in a temporary folder inside `parent`.
    fn new(engine: Engine, parent: &Path) -> io::Result<Self> {
        let temporary = tempfile::tempdir_in(parent)?;
        let folder = temporary.path().canonicalize()?;
        let workspace = folder.join("workspace");
        fs::create_dir_all(workspace.join("folder"))?;
        for file in ["file", "folder/file", "secret"] {
            fs::write(workspace.join(file), "text\n")?;
        }

        let sandbox = Sandbox {
            engine,
            has_overlays: true,
            places: Places {
                hidden: vec![workspace.join("secret")],
                ..Places::default()
            },
            folder: folder.clone(),
            ..Sandbox::default()
        };
        Ok(Self {
            space: sandbox.space(folder.join("space")),
            sandbox,
            workspace,
            temporary,
        })
    }

    /// Runs [`PROBE`].
    async fn probe(&self, access: Access) -> Result<(), Unusable> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let port = listener.local_addr()?.port();
        let command = format!("HOST={} PORT={port}\n{PROBE}", std::process::id());

        // The host needs this for its proxy.
        let _proxy = self.space.listen((Ipv4Addr::LOCALHOST, 0).into())?;
        let policy = Policy::for_command(access, &self.workspace, &self.space);
        match self.run(&command, policy).await?.text.trim() {
            "holds" => Ok(()),
            "" => Err(Unusable::ProbeFailed),
            complaint => {
                let complaint = complaint.trim_end_matches("\nholds").replace('\n', " ");
                Err(Unusable::ProbeComplained(complaint))
            }
        }
    }

    /// Runs [`COPY_PROBE`], and says whether it changed a copy and nothing else.
    async fn probe_copy(&self) -> Result<bool, Unusable> {
        let copy = self.space.throwaway_copy()?;
        let policy = Policy {
            copy: Some(&copy),
            ..Policy::for_command(Access::ReadOnly, &self.workspace, &self.space)
        };
        let output = self.run(COPY_PROBE, policy).await?;
        Ok(output.exit_code == 0 && self.workspace.join("folder/file").exists())
    }

    async fn run(&self, command: &str, policy: Policy<'_>) -> Result<Output, Unusable> {
        let process = self
            .sandbox
            .spawn(&shell_argv(command), policy, Stdio::Captured)?;
        let finished = tokio::time::timeout(PROBE_TIMEOUT, process.output()).await;
        Ok(finished.map_err(io::Error::from)??)
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        empty_folder(self.temporary.path());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_check_finds_every_way_out_of_no_sandbox() {
        let folder = tempfile::tempdir().unwrap();
        let trial = Trial::new(Engine::None, folder.path()).unwrap();
        let error = trial.probe(Access::Unconfined).await.unwrap_err();
        assert_eq!(
            error.to_string().matches("a command could").count(),
            5,
            "{error}"
        );
    }

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn each_engine_that_is_not_used_is_explained_in_both_languages() {
        let folder = tempfile::tempdir().unwrap();
        let choice = Some(SandboxKind::None);
        let sandbox = Sandbox::detect(Places::default(), choice, None, folder.path()).await;

        let info = sandbox.info();
        assert_eq!(
            info.reason,
            "bubblewrap is not used: the config file chooses otherwise. \
             Landlock is not used: the config file chooses otherwise."
        );
        let reason = protocol::Translation::to_message("", info.reason_translation.as_ref());
        assert_eq!(
            reason.translate(i18n::Language::Chinese),
            "未使用 bubblewrap：配置文件另有选择。未使用 Landlock：配置文件另有选择。"
        );
    }
}
