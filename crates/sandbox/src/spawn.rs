//! The one way to start a command, an MCP server or an outside agent.

use std::ffi::OsStr;
#[cfg(target_os = "linux")]
use std::path::{Path, PathBuf};
#[cfg(target_os = "linux")]
use std::sync::Arc;

use crate::advice::Advice;
#[cfg(target_os = "linux")]
use crate::bubblewrap::{self, Mounts, SpaceMounts, Tree};
#[cfg(target_os = "linux")]
use crate::covers::Covers;
use crate::git::Upstreams;
use crate::launcher::{Launcher, Stdio};
use crate::layout::{Draft, Layout};
use crate::policy::{Confinement, Limits, Policy};
#[cfg(target_os = "linux")]
use crate::seccomp::UnixSockets;
use crate::space::{Folders, QuotaWatch};
use crate::{Engine, Process, Sandbox, SpawnError, mirrors, seatbelt};
#[cfg(target_os = "linux")]
use crate::{landlock, seccomp};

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

        let folders = policy.space.map(|space| space.folders()).transpose()?;
        let quota = policy.space.map(|space| QuotaWatch::new(&space.quota));

        let mut process = match (policy.confinement, stdio, &folders) {
            (Confinement::Unconfined, _, _) => {
                let mut launcher = self.launcher(&policy, stdio);
                if let Some(folders) = &folders {
                    launcher.command.env("TMPDIR", &folders.scratch);
                }
                launcher.set_variables(policy.variables);
                launcher.command.args(argv);
                launcher.spawn()?
            }
            (Confinement::Confined(limits), Stdio::Captured, Some(folders)) => {
                self.spawn_in_copy_or_not(&argv, policy, limits, folders)?
            }
            // Part of the confinement is kept up by `Process::finish`, which such a process lacks.
            (Confinement::Confined(_), Stdio::Piped, _) => {
                return Err(SpawnError::ConfinedWithPipes);
            }
            (Confinement::Confined(_), _, None) => return Err(SpawnError::ConfinedWithoutSpace),
        };
        process.quota = quota;
        Ok(process)
    }

    /// Starts a confined process. If its workspace cannot be copied, it gets the real one instead,
    /// which is read-only for it.
    fn spawn_in_copy_or_not(
        &self,
        argv: &[&OsStr],
        policy: Policy<'_>,
        limits: Limits,
        folders: &Folders,
    ) -> Result<Process, SpawnError> {
        match self.spawn_confined(argv, &policy, limits, folders) {
            Err(error @ SpawnError::CannotCopy { .. }) => {
                let policy = Policy {
                    copy: None,
                    ..policy
                };
                let mut process = self.spawn_confined(argv, &policy, limits, folders)?;
                process.notes.push(format!(
                    "\n[The workspace was read-only for this command, because {error}. \
                     Write to $TMPDIR instead.]"
                ));
                Ok(process)
            }
            started => started,
        }
    }

    fn spawn_confined(
        &self,
        argv: &[&OsStr],
        policy: &Policy<'_>,
        limits: Limits,
        folders: &Folders,
    ) -> Result<Process, SpawnError> {
        let draft = Draft::new(self, policy, limits, folders)?;
        let upstreams = draft.writable_repository.as_deref().and_then(|repository| {
            Upstreams::watch(policy.workspace, self.home(), repository, argv)
        });

        let (mut process, layout, git_watch) = match &self.engine {
            Engine::None => return Err(SpawnError::NoSandbox),
            #[cfg(target_os = "linux")]
            Engine::Bubblewrap(program) => {
                let (space_mounts, overlaid) = self.space_mounts(policy, &draft, folders)?;
                let (layout, git_watch) = draft.finish(overlaid, folders, &self.folder)?;
                let process = self.spawn_in_bubblewrap(
                    program,
                    argv,
                    policy,
                    &layout,
                    space_mounts,
                    &folders.root,
                )?;
                (process, layout, git_watch)
            }
            #[cfg(target_os = "linux")]
            Engine::Landlock => {
                let (layout, git_watch) = draft.finish(Vec::new(), folders, &self.folder)?;
                let mut launcher = self.confined_launcher(policy, &layout);
                launcher.command.args(argv);
                let ports = policy.host_ports;
                let process = launcher.spawn_restricted(|| {
                    landlock::apply(&layout, ports)?;
                    Ok(seccomp::apply_beside_landlock(limits, ports)?)
                })?;
                (process, layout, git_watch)
            }
            Engine::Seatbelt => {
                let (layout, git_watch) = draft.finish(Vec::new(), folders, &self.folder)?;
                let mut launcher = self.confined_launcher(policy, &layout);
                let arguments = seatbelt::arguments(&layout, policy.host_ports, &folders.scratch);
                launcher.command.args(arguments).args(argv);
                (launcher.spawn()?, layout, git_watch)
            }
        };
        process.git_watch = git_watch;
        process.upstreams = upstreams;
        process.advice = Some(Advice::new(layout, &self.places, policy, self.kind()));
        Ok(process)
    }

    /// Returns the mounts of the process's space, and those of its caches that have overlays there.
    #[cfg(target_os = "linux")]
    fn space_mounts(
        &self,
        policy: &Policy<'_>,
        draft: &Draft,
        folders: &Folders,
    ) -> Result<(Arc<SpaceMounts>, Vec<PathBuf>), SpawnError> {
        let space = policy.space.ok_or(SpawnError::ConfinedWithoutSpace)?;
        let namespaces = space
            .namespaces
            .as_ref()
            .ok_or(SpawnError::ConfinedWithoutSpace)?;

        let mut caches = Vec::new();
        if self.has_overlays {
            caches = draft.caches_to_overlay();
        }
        let mounts = namespaces.mounts(folders, &caches, space.quota.generation())?;
        caches.retain(|cache| mounts.overlays.contains_key(cache));
        Ok((mounts, caches))
    }

    #[cfg(target_os = "linux")]
    fn spawn_in_bubblewrap(
        &self,
        program: &Path,
        argv: &[&OsStr],
        policy: &Policy<'_>,
        layout: &Layout,
        space_mounts: Arc<SpaceMounts>,
        root: &Path,
    ) -> Result<Process, SpawnError> {
        let covers = Covers::watch(layout.protected_paths())?;
        // If the user's sockets cannot be found, the command may have none of its own.
        let (unix_sockets, exposed) = match self.sockets.exposed_by(layout) {
            Ok(exposed) => (UnixSockets::Allowed, exposed),
            Err(_) => (UnixSockets::Refused, Vec::new()),
        };
        let sockets = exposed.into_iter().map(|socket| socket.place).collect();
        let mounts = Mounts::plan(layout, policy, &space_mounts, sockets);

        let mut launcher = self.confined_launcher(policy, layout);
        let command = &mut launcher.command;
        bubblewrap::wrap(command, program, layout, &mounts, root)?;
        command.args(argv);
        let tree = Tree::build_before_exec(command, mounts, Arc::clone(&space_mounts), root)?;
        let started =
            launcher.spawn_restricted(|| Ok(seccomp::apply_beside_bubblewrap(unix_sockets)?));
        let mut process = started.map_err(|error| tree.explain(error))?;

        process.space_mounts = Some(space_mounts);
        if layout.is_copied(&layout.workspace) {
            process.copy = policy.copy.cloned();
        }
        if let Some(covers) = covers {
            process.keep_covered(covers)?;
        }
        if unix_sockets == UnixSockets::Allowed {
            process.guard_sockets(self.sockets.clone(), layout.clone())?;
        }
        Ok(process)
    }

    fn launcher(&self, policy: &Policy<'_>, stdio: Stdio) -> Launcher {
        let mut launcher = Launcher::new(policy.workspace, stdio);
        launcher.remove_variables(&self.places.hidden_variables);
        launcher
    }

    /// Returns a launcher that has the variables of a confined process.
    fn confined_launcher(&self, policy: &Policy<'_>, layout: &Layout) -> Launcher {
        let places = &self.places;
        let mut launcher = self.launcher(policy, Stdio::Captured);
        launcher.remove_variables(&places.withheld_variables());

        for (name, value) in mirrors::variables_without_tokens() {
            if !places.passed_variables.contains(&name) && !places.hidden_variables.contains(&name)
            {
                launcher.command.env(name, value);
            }
        }
        for (name, value) in mirrors::tool_variables(policy.proxy_url) {
            match value {
                Some(value) => launcher.command.env(name, value),
                None => launcher.command.env_remove(name),
            };
        }
        launcher.set_variables(policy.variables);

        for (name, value) in &layout.variables {
            // npm also reads its variables in capitals, and the user may have set one so.
            launcher.command.env_remove(name.to_uppercase());
            launcher.command.env(name, value);
        }
        launcher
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
        let space = sandbox.space(path.join("space"));
        let policy = Policy::for_command(Access::Workspace, &path, &space);

        let captured = sandbox.spawn(&["true"], policy, Stdio::Captured);
        assert!(matches!(captured, Err(SpawnError::NoSandbox)));
        let piped = sandbox.spawn(&["true"], policy, Stdio::Piped);
        assert!(matches!(piped, Err(SpawnError::ConfinedWithPipes)));
    }
}
