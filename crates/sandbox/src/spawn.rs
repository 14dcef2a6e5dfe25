//! The one way to start a command, an MCP server or an outside agent.

use std::ffi::OsStr;

use crate::advice::Advice;
#[cfg(target_os = "linux")]
use crate::covers::Covers;
use crate::launcher::{Launcher, Stdio};
use crate::layout::Layout;
use crate::policy::{Confinement, Limits, Policy};
use crate::scratch::Quota;
use crate::{Engine, Process, Sandbox, SpawnError, seatbelt};
#[cfg(target_os = "linux")]
use crate::{bubblewrap, landlock, seccomp};

/// Returns the program and the arguments that run `command` in the shell.
pub fn shell_argv(command: &str) -> [&str; 3] {
    ["bash", "-c", command]
}

impl Sandbox {
    /// Starts the program that is first in `argv`, with the rest as its arguments.
    ///
    /// This never falls back: a process that should be confined and cannot be is not started. It
    /// must be called inside a tokio runtime.
    pub fn spawn(
        &self,
        argv: &[impl AsRef<OsStr>],
        policy: Policy<'_>,
        stdio: Stdio,
    ) -> Result<Process, SpawnError> {
        let argv: Vec<&OsStr> = argv.iter().map(AsRef::as_ref).collect();

        let mut launcher = Launcher::new(policy.workspace, stdio);
        if let Some(scratch) = policy.scratch {
            launcher.command.env("TMPDIR", scratch);
        }
        launcher.remove_variables(&self.places.hidden_variables);
        let quota = policy.scratch.map(Quota::new);

        let mut process = match (policy.confinement, stdio) {
            (Confinement::Unconfined, _) => {
                launcher.set_variables(policy.variables);
                launcher.command.args(argv);
                launcher.spawn()?
            }
            (Confinement::Confined(limits), Stdio::Captured) => {
                self.spawn_confined(launcher, &argv, &policy, limits)?
            }
            // Part of the confinement is kept up by `Process::finish`, which such a process lacks.
            (Confinement::Confined(_), Stdio::Piped) => return Err(SpawnError::ConfinedWithPipes),
        };
        process.quota = quota;
        Ok(process)
    }

    fn spawn_confined(
        &self,
        mut launcher: Launcher,
        argv: &[&OsStr],
        policy: &Policy<'_>,
        limits: Limits,
    ) -> Result<Process, SpawnError> {
        let (layout, git_watch) = Layout::new(&self.places, policy, limits, &self.folder)?;
        let withheld = self.places.withheld_variables();
        launcher.remove_variables(&withheld);
        launcher.set_variables(policy.variables);

        let mut process = match &self.engine {
            Engine::None => return Err(SpawnError::NoSandbox),
            #[cfg(target_os = "linux")]
            Engine::Bubblewrap(program) => {
                let covers = Covers::watch(layout.protected_paths())?;
                bubblewrap::wrap(&mut launcher.command, program, &layout, policy.substitutes)?;
                launcher.command.args(argv);

                let mut process =
                    launcher.spawn_restricted(|| Ok(seccomp::apply_beside_bubblewrap()?))?;
                if let Some(covers) = covers {
                    process.keep_covered(covers)?;
                }
                process
            }
            #[cfg(target_os = "linux")]
            Engine::Landlock => {
                launcher.command.args(argv).envs(layout.variables());
                launcher.spawn_restricted(|| {
                    landlock::apply(&layout)?;
                    Ok(seccomp::apply_beside_landlock(limits)?)
                })?
            }
            Engine::Seatbelt => {
                launcher.command.args(seatbelt::arguments(&layout));
                launcher.command.args(argv).envs(layout.variables());
                launcher.spawn()?
            }
        };
        process.git_watch = git_watch;
        process.advice = Some(Advice { layout, withheld });
        Ok(process)
    }
}

#[cfg(test)]
mod tests {
    use protocol::Access;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn a_piped_program_gets_its_arguments_its_variables_and_three_streams() {
        let folder = tempfile::tempdir().unwrap();
        let argv = ["sh", "-c", "cat; echo \"$0 $GIVEN\" >&2", "two words"];
        let variables = [("GIVEN".to_owned(), "value".into())];
        let policy = Policy::unconfined(folder.path(), &variables);
        let mut process = Sandbox::default()
            .spawn(&argv, policy, Stdio::Piped)
            .unwrap();

        let mut pipes = process.take_pipes().unwrap();
        pipes.stdin.write_all(b"echoed").await.unwrap();
        drop(pipes.stdin);
        let mut output = String::new();
        pipes.stdout.read_to_string(&mut output).await.unwrap();
        let mut errors = String::new();
        pipes.stderr.read_to_string(&mut errors).await.unwrap();

        assert_eq!(output, "echoed");
        assert_eq!(errors, "two words value\n");
        assert!(process.wait().await.unwrap().success());
    }

    #[tokio::test]
    async fn a_process_that_cannot_be_confined_is_not_started() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().canonicalize().unwrap();
        let sandbox = Sandbox {
            folder: path.clone(),
            ..Sandbox::default()
        };
        let policy = Policy::for_command(Access::Workspace, &path, &path);

        let captured = sandbox.spawn(&["true"], policy, Stdio::Captured);
        assert!(matches!(captured, Err(SpawnError::NoSandbox)));
        let piped = sandbox.spawn(&["true"], policy, Stdio::Piped);
        assert!(matches!(piped, Err(SpawnError::ConfinedWithPipes)));
    }
}
