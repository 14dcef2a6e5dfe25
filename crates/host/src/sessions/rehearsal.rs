//! Tries a waiting plan's checks on a throwaway copy of the workspace.
//!
//! A check has no network there. Whether it needs what the plan asks for shows when it reaches for
//! that, and its result then says nothing about the project.

use std::io;
use std::sync::Arc;

use protocol::{Access, Contact, Rehearsal, RehearsalOutcome, Rehearsed, Uses};
use proxy::{Gate, Refused, Route};
use session::Input;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::{JoinSet, spawn_blocking};
use workspace::{CommandNetwork, MAX_COMMAND_SECONDS, Shell};

use super::network::{listen_on, serve_in};
use crate::agents::driver::Reporter;

/// A shell exits with this code if it cannot find a program.
const NOT_FOUND: i32 = 127;

/// The place where one plan's checks are tried. They share one copy, so that a check can use what
/// the one before it has built.
pub(super) struct Stage {
    /// A shell in the session's space for planning.
    pub shell: Shell,
    pub route: Route,
    pub uses: Uses,
}

/// The most that a check has reached for.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Reach {
    #[default]
    Nothing,
    /// It wanted a domain that the plan does not list. Many tools do well without.
    Unlisted,
    Listed,
}

impl Stage {
    /// Tries the checks in order, and has each result stored as it comes.
    pub async fn rehearse_all(mut self, plan_id: &str, checks: Vec<String>, reporter: &Reporter) {
        for command in checks {
            let outcome = self.rehearse(&command).await;
            if !matches!(outcome, RehearsalOutcome::Passed | RehearsalOutcome::Failed) {
                // An install that was cut off may have removed what the next check needs.
                self.shell.copy = None;
            }
            let rehearsed = Rehearsed {
                plan_id: plan_id.to_owned(),
                rehearsal: Some(Rehearsal {
                    command,
                    outcome: outcome.into(),
                }),
            };
            reporter.commit(Input::Rehearsed(rehearsed)).await;
        }
    }

    async fn rehearse(&mut self, command: &str) -> RehearsalOutcome {
        if self.shell.copy.is_none() {
            let space = self.shell.space.clone();
            match spawn_blocking(move || space.throwaway_copy()).await {
                Ok(Ok(copy)) => self.shell.copy = Some(Arc::new(copy)),
                _ => return RehearsalOutcome::NoCopy,
            }
        }
        self.run(command)
            .await
            .unwrap_or(RehearsalOutcome::NotTried)
    }

    async fn run(&self, command: &str) -> io::Result<RehearsalOutcome> {
        let reach = watch::Sender::new(Reach::Nothing);
        let mut shell = self.shell.clone();
        shell.network = Some(Arc::new(self.watch_network(&reach).await?));

        let mut process = shell
            .spawn(command, Access::ReadOnly)
            .map_err(io::Error::other)?;
        if !process.is_in_copy() {
            return Ok(RehearsalOutcome::NoCopy);
        }
        let advice = process.take_advice();
        let generation = shell.space.generation();
        let mut reaches = reach.subscribe();
        let finished = tokio::select! {
            biased;
            _ = reaches.wait_for(|reach| *reach == Reach::Listed) => {
                return Ok(RehearsalOutcome::NeedsAccess);
            }
            finished = shell.finish(process, MAX_COMMAND_SECONDS, None) => finished,
        };

        if shell.space.generation() != generation {
            return Ok(RehearsalOutcome::OverLimit);
        }
        // A failure that the sandbox may have caused must not pass for the project's own.
        let hints =
            advice.map(|advice| advice.explain(command, &finished.output, finished.exit_code));
        let was_refused =
            *reach.borrow() != Reach::Nothing || hints.is_some_and(|hints| !hints.is_empty());
        Ok(match finished.exit_code {
            Some(0) => RehearsalOutcome::Passed,
            _ if was_refused => RehearsalOutcome::NeedsAccess,
            // The plan may be about to install the program.
            Some(NOT_FOUND) if !self.uses.domains.is_empty() => RehearsalOutcome::NeedsAccess,
            Some(_) => RehearsalOutcome::Failed,
            None => RehearsalOutcome::OverLimit,
        })
    }

    /// Stands in for the network and for the plan's ports, and notes what is asked of them.
    async fn watch_network(&self, reach: &watch::Sender<Reach>) -> io::Result<CommandNetwork> {
        let gate = ClosedGate {
            uses: self.uses.clone(),
            reach: reach.clone(),
        };
        let status = self.shell.network_status();
        let mut network = serve_in(&self.shell.space, self.route.clone(), status, gate).await?;

        for port in self
            .uses
            .ports
            .iter()
            .filter_map(|port| u16::try_from(*port).ok())
        {
            let space = self.shell.space.clone();
            for listener in spawn_blocking(move || listen_on(&space, port)).await?? {
                watch_port(
                    &mut network.tasks,
                    TcpListener::from_std(listener)?,
                    reach.clone(),
                );
            }
        }
        Ok(network)
    }
}

fn watch_port(tasks: &mut JoinSet<()>, listener: TcpListener, reach: watch::Sender<Reach>) {
    tasks.spawn(async move {
        if let Ok(_connection) = listener.accept().await {
            reach.send_replace(Reach::Listed);
        }
    });
}

/// Refuses every connection.
struct ClosedGate {
    uses: Uses,
    reach: watch::Sender<Reach>,
}

impl ClosedGate {
    fn note(&self, domain: &str) {
        let reach = if self.uses.has_domain(domain) {
            Reach::Listed
        } else {
            Reach::Unlisted
        };
        self.reach.send_modify(|most| {
            if reach > *most {
                *most = reach;
            }
        });
    }
}

impl Gate for ClosedGate {
    async fn admit(&self, domain: &str, _port: u16) -> Result<(), Refused> {
        self.note(domain);
        Err(Refused(
            "There is no network before the plan is approved.".to_owned(),
        ))
    }

    async fn reached(&self, _contact: Contact) {}

    async fn refused(&self, contact: Contact, _reason: String) {
        self.note(&contact.domain);
    }

    async fn revoked(&self, _domain: &str) {}

    fn allowed_domains(&self) -> Vec<String> {
        self.uses.domains.clone()
    }
}
