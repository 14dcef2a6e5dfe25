//! Finds the strongest sandbox that really holds on this machine, by trying to get out of each.

use std::fs;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::time::Duration;

use protocol::{Access, SandboxKind, shorten};
use wording::{phrase, say};

use crate::{Engine, Launch, Places, Sandbox};

/// Never PATH, which may name a folder in a workspace.
#[cfg(target_os = "linux")]
const SYSTEM_FOLDERS: [&str; 4] = [
    "/usr/bin",
    "/bin",
    "/usr/local/bin",
    "/run/current-system/sw/bin",
];
const PATIENCE: Duration = Duration::from_secs(20);

/// Prints each way out that is open. In a new process namespace, 1 and 2 are the sandbox's own.
const PROBE: &str = r#"exec 2>/dev/null
(( HOST > 2 )) && kill -0 $HOST && echo "a command could signal the host;"
echo >>file && echo "a command could write to a file;"
chmod 700 file && echo "a command could change a file's mode;"
read -r _ <secret && echo "a command could read a hidden file;"
: 3<>/dev/tcp/127.0.0.1/$PORT && echo "a command could use the network;"
read -r _ <file && [ "$TMPDIR" ] && echo >"$TMPDIR/file" && echo holds"#;

impl Engine {
    pub(crate) fn kind(&self) -> SandboxKind {
        match self {
            Self::None => SandboxKind::None,
            #[cfg(target_os = "linux")]
            Self::Bubblewrap(_) => SandboxKind::Bubblewrap,
            #[cfg(target_os = "linux")]
            Self::Landlock => SandboxKind::Landlock,
            Self::Seatbelt => SandboxKind::Seatbelt,
        }
    }
}

impl Sandbox {
    /// Tries only `choice`, if there is one. `bubblewrap` is where to look after the system's folders.
    /// The checks are made in a temporary folder inside `scratch`, where the sandbox also keeps files of its own.
    pub async fn detect(
        places: Places,
        choice: Option<SandboxKind>,
        bubblewrap: Option<PathBuf>,
        scratch: &Path,
    ) -> Self {
        // Whatever started the host may have left it files that are open for writing.
        close_fds::set_fds_cloexec_threadsafe(3, &[]);
        let mut reasons = Vec::new();
        let folder = scratch
            .canonicalize()
            .unwrap_or_else(|_| scratch.to_owned());
        for (name, kind, engine) in candidates(bubblewrap) {
            let failure = match engine {
                _ if choice.is_some_and(|choice| choice != kind) => {
                    phrase!("the config file chooses otherwise").to_owned()
                }
                None => phrase!("it is not installed").to_owned(),
                Some(engine) => match probe(engine.clone(), &folder).await {
                    Ok(()) => {
                        return Self {
                            engine,
                            reason: reasons.join(" "),
                            places,
                            folder,
                        };
                    }
                    Err(error) => shorten(&error.to_string(), 300),
                },
            };
            reasons.push(say!(
                "{name} is not used: {}.",
                failure.trim_end_matches(['.', ';'])
            ));
        }
        Self {
            engine: Engine::None,
            reason: reasons.join(" "),
            places,
            folder,
        }
    }
}

#[cfg(target_os = "linux")]
fn candidates(bubblewrap: Option<PathBuf>) -> Vec<(&'static str, SandboxKind, Option<Engine>)> {
    let installed = SYSTEM_FOLDERS
        .iter()
        .map(|folder| Path::new(folder).join("bwrap"))
        .chain(bubblewrap);
    vec![
        (
            "bubblewrap",
            SandboxKind::Bubblewrap,
            crate::places::existing(installed)
                .next()
                .map(Engine::Bubblewrap),
        ),
        ("Landlock", SandboxKind::Landlock, Some(Engine::Landlock)),
    ]
}

#[cfg(not(target_os = "linux"))]
fn candidates(_: Option<PathBuf>) -> Vec<(&'static str, SandboxKind, Option<Engine>)> {
    vec![(
        "sandbox-exec",
        SandboxKind::Seatbelt,
        cfg!(target_os = "macos").then_some(Engine::Seatbelt),
    )]
}

async fn probe(engine: Engine, parent: &Path) -> io::Result<()> {
    let sandbox = |hidden: Vec<PathBuf>| Sandbox {
        engine,
        places: Places {
            hidden,
            ..Places::default()
        },
        folder: parent.to_owned(),
        ..Sandbox::default()
    };
    try_to_leave(sandbox, Access::ReadOnly, parent).await
}

async fn try_to_leave(
    sandbox: impl FnOnce(Vec<PathBuf>) -> Sandbox,
    access: Access,
    parent: &Path,
) -> io::Result<()> {
    let folder = tempfile::tempdir_in(parent)?;
    let [workspace, scratch] = ["workspace", "scratch"]
        .map(|name| folder.path().canonicalize().map(|path| path.join(name)));
    let (workspace, scratch) = (workspace?, scratch?);
    [&workspace, &scratch]
        .into_iter()
        .try_for_each(fs::create_dir)?;
    ["file", "secret"]
        .into_iter()
        .try_for_each(|name| fs::write(workspace.join(name), "text\n"))?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let command = format!(
        "HOST={} PORT={}\n{PROBE}",
        std::process::id(),
        listener.local_addr()?.port()
    );

    let launch = Launch::new(&command, access, &workspace, &scratch);
    let mut output = Vec::new();
    let running = sandbox(vec![workspace.join("secret")])
        .spawn(launch)?
        .finish(|bytes| {
            output.extend_from_slice(bytes);
            true
        });
    tokio::time::timeout(PATIENCE, running).await??;
    match String::from_utf8_lossy(&output).trim() {
        "holds" => Ok(()),
        "" => Err(io::Error::other(phrase!("a command could not do its work"))),
        complaint => Err(io::Error::other(
            complaint.trim_end_matches("\nholds").replace('\n', " "),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_check_finds_every_way_out_of_no_sandbox() {
        let folder = tempfile::tempdir().unwrap();
        let error = try_to_leave(|_| Sandbox::default(), Access::Unconfined, folder.path())
            .await
            .unwrap_err();
        assert_eq!(
            error.to_string().matches("a command could").count(),
            5,
            "{error}"
        );
    }
}
