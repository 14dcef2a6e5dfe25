//! One turn of an outside agent. The host tells it what it has not heard, records what it does, and
//! scans the workspace meanwhile.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use acp::Update;
use i18n::{Message, message};
use models::Progress;
use protocol::history_entry::Entry;
use protocol::{Activity, ToolKind};
use session::context::OutsidePrompt;
use session::{AgentControl, AgentEvent, HostedStatus, WorkspaceScan};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until};

use super::ExternalDriver;
use super::hosted_calls::{HostedCalls, Waiting};
use super::running::RunningAgent;
use super::tools::HostedCall;
use crate::agents::driver::{Assignment, Reporter, command_output};
use crate::agents::history::{Attachments, read_history};
use crate::services::checkpoints::{ActivityGuard, WorkspaceCheckpoints};

/// The time between two scans of the workspace while the agent plans.
const SCAN_INTERVAL: Duration = Duration::from_secs(1);
/// Where a scan is slow, the time until the next is this many times what it took.
const SCAN_PAUSE_FACTOR: u32 = 10;

const RESTARTED: &str = include_str!("restarted.md");

pub(super) struct Turn {
    driver: Arc<ExternalDriver>,
    assignment: Assignment,
    reporter: Reporter,
    checkpoints: Arc<WorkspaceCheckpoints>,
    next_scan_at: Instant,
    hosted: HostedCalls,
    /// Whether the session knows that the agent has listed the host's tools.
    is_listing_recorded: bool,
    /// Tells other sessions that the agent could be changing the workspace, unless it only plans.
    _activity: Option<ActivityGuard>,
}

/// How one process's part in a turn has ended.
enum Ending {
    /// The turn is over. This last event has not been recorded.
    Finished(AgentEvent),
    /// The process has the wrong reach, so another has to go on with the turn.
    WrongReach,
}

/// The last lines that one of the agent's calls has printed.
#[derive(Default)]
struct Tail {
    call_key: String,
    last_lines: String,
}

impl Turn {
    pub fn new(driver: Arc<ExternalDriver>, assignment: Assignment, reporter: Reporter) -> Self {
        let services = &driver.agents.services;
        let checkpoints = services.checkpoints.of(&assignment.request.folder);
        let activity = if assignment.request.planning {
            None
        } else {
            Some(checkpoints.note_running(&assignment.session_id))
        };

        Self {
            driver,
            assignment,
            reporter,
            checkpoints,
            next_scan_at: Instant::now() + SCAN_INTERVAL,
            hosted: HostedCalls::default(),
            is_listing_recorded: false,
            _activity: activity,
        }
    }

    /// Prompts the agent in `slot`, which is started first if need be. Returns the event that ends
    /// the turn, which has not been recorded.
    pub async fn run(&mut self, slot: &mut Option<RunningAgent>) -> Result<AgentEvent, Message> {
        let mut preface = None;
        loop {
            let running = self.make_ready(slot).await?;
            let ending = match self.prompt(running, preface).await {
                Ok(ending) => ending,
                Err(error) => {
                    self.defer_all().await;
                    return Err(error);
                }
            };
            if let Ending::Finished(event) = ending {
                self.defer_all().await;
                return Ok(event);
            }

            let events = running.agent.break_off();
            *slot = None;
            self.defer_all().await;
            for mut event in events {
                self.scan_for(&mut event).await;
                if let AgentEvent::Ended(_) = event {
                    return Ok(event);
                }
                self.record(event).await;
            }
            preface = Some(RESTARTED);
        }
    }

    /// Returns a process that can take a prompt, and whose reach is the one that is called for.
    async fn make_ready<'a>(
        &mut self,
        slot: &'a mut Option<RunningAgent>,
    ) -> Result<&'a mut RunningAgent, Message> {
        loop {
            let control = self.newest_control();
            if let Some(running) = slot.as_mut()
                && !self.can_go_on(running, &control).await
            {
                *slot = None;
            }
            if slot.is_none() {
                *slot = Some(self.start(&control).await?);
            }
            if let Some(running) = slot.as_mut() {
                self.describe(running).await;
            }

            // Starting takes seconds, in which the user may have changed the settings.
            if self.newest_control().settings == control.settings
                && let Some(running) = slot.take()
            {
                return Ok(slot.insert(running));
            }
        }
    }

    async fn start(&self, control: &AgentControl) -> Result<RunningAgent, Message> {
        let driver = &self.driver;
        let running = driver
            .agents
            .start(&driver.name, &*driver.site, &self.assignment, control)
            .await?;

        let masks = running.enclosure.masks.clone();
        tokio::spawn(driver.notes.clone().follow(running.process.clone(), masks));
        Ok(running)
    }

    async fn can_go_on(&self, running: &mut RunningAgent, control: &AgentControl) -> bool {
        Path::new(&self.assignment.request.folder).is_dir()
            && !running.needs_restart(&control.settings)
            && running.agent.make_ready(control).await
            && running.open_workspace_for(&control.settings).await
    }

    /// Tells the agent what it has not heard, and supervises it.
    async fn prompt(
        &mut self,
        running: &mut RunningAgent,
        preface: Option<&str>,
    ) -> Result<Ending, Message> {
        // If this is a new conversation, it has heard nothing, so the control is read again.
        let control = self.newest_control();
        let mut entries = self.retell(control.unheard.clone()).await?;
        entries.extend(preface.map(|text| Entry::Text(text.to_owned())));
        let notes = self.driver.notes.take_untold().into_iter();
        entries.extend(notes.map(|note| Entry::Text(format!("[{note}]"))));

        self.driver.site.open_ports().await;
        running.enclosure.is_prompted.store(true, Ordering::Relaxed);
        let calls = running.tools.open_turn();
        let prompted = running.agent.prompt(&control, entries).await;
        prompted.map_err(|error| running.enclosure.explain(&error))?;

        let (tail, tail_changes) = watch::channel(Tail::default());
        let show_output = self.reporter.clone().show_output(tail_changes, |tail| {
            command_output(&tail.call_key, &tail.last_lines)
        });
        tokio::select! {
            never = show_output => match never {},
            outcome = self.supervise(running, calls, tail) => outcome,
        }
    }

    /// Records what the agent does and passes the user's decisions on, until its turn ends.
    async fn supervise(
        &mut self,
        running: &mut RunningAgent,
        mut calls: mpsc::Receiver<HostedCall>,
        tail: watch::Sender<Tail>,
    ) -> Result<Ending, Message> {
        let mut control = self.newest_control();
        loop {
            if self.reporter.control.has_changed().unwrap_or(false) {
                control = self.newest_control();
            }
            // This comes before any answer, since the rules allow more to an agent that plans.
            if running.reaches_too_far(&control.settings)
                || !running.open_workspace_for(&control.settings).await
            {
                return Ok(Ending::WrongReach);
            }
            if let Some((waiting, status)) = self.hosted.take_due(&control) {
                self.answer(waiting, status).await;
                continue;
            }
            if running.agent.is_caught_up() {
                self.pass_on_decisions(running, &control).await?;
            }

            let waits_for_card = running
                .enclosure
                .network
                .borrow_and_update()
                .waits_for_user();
            let is_held_up = waits_for_card || !self.hosted.is_empty();
            running.agent.set_held_up(is_held_up);

            // The agent's words come before the call that follows them, so the order counts.
            let update = tokio::select! {
                biased;
                Ok(()) = self.reporter.control.changed() => {
                    control = self.newest_control();
                    continue;
                }
                () = sleep_until(self.next_scan_at), if control.settings.planning => {
                    self.scan_and_record().await;
                    continue;
                }
                update = running.agent.next() => update,
                Some(call) = calls.recv() => {
                    self.take_call(running, call).await;
                    continue;
                }
                () = self.hosted.until_overdue() => continue,
                Ok(()) = running.enclosure.network.changed() => continue,
            };

            match update.map_err(|error| running.enclosure.explain(&error))? {
                Update::Event(event) => {
                    if let Some(last_event) = self.take_event(running, event).await {
                        return Ok(Ending::Finished(last_event));
                    }
                }
                other => self.show(other, &control, &tail),
            }
        }
    }

    async fn pass_on_decisions(
        &self,
        running: &mut RunningAgent,
        control: &AgentControl,
    ) -> Result<(), Message> {
        let applied = running.agent.apply_control(control);
        applied.map_err(|error| running.enclosure.explain(&error))?;
        if let Some(events) = running.agent.due_steer(control) {
            running.agent.steer(control, self.retell(events).await?);
        }
        Ok(())
    }

    /// Shows progress, which is not stored.
    fn show(&self, update: Update, control: &AgentControl, tail: &watch::Sender<Tail>) {
        let request_id = self.assignment.request_id();
        match update {
            Update::Text(text) => self.reporter.progress(request_id, Progress::Text(text)),
            Update::Thinking => {
                let thinking = Progress::Activity(Activity::Thinking);
                self.reporter.progress(request_id, thinking);
            }
            Update::Output {
                call_id,
                last_lines,
            } => {
                if let Some(key) = control.key(&call_id) {
                    let _ = tail.send(Tail {
                        call_key: key.to_owned(),
                        last_lines,
                    });
                }
            }
            Update::ReadyForSteer | Update::Event(_) => {}
        }
    }

    /// Records an event, unless it ends the turn. Such a one is returned.
    async fn take_event(
        &mut self,
        running: &mut RunningAgent,
        mut event: AgentEvent,
    ) -> Option<AgentEvent> {
        if running.tools.is_listed() && !self.is_listing_recorded {
            self.describe(running).await;
        }
        match event {
            AgentEvent::Heard(_) => self.warn_of_missing_tools(running).await,
            AgentEvent::Planned(..) | AgentEvent::Ended(_) if running.enclosure.is_confined => {
                running.process.settle().await;
                let masks = &running.enclosure.masks;
                self.driver.notes.pass_on(&running.process, masks).await;
            }
            _ => {}
        }

        self.scan_for(&mut event).await;
        if let AgentEvent::Ended(_) = event {
            return Some(event);
        }
        self.record(event).await;
        None
    }

    /// Has the session log a call to one of the host's tools, and run it.
    async fn take_call(&mut self, running: &mut RunningAgent, hosted: HostedCall) {
        self.hosted.add(&hosted.call.id, hosted.answer);
        let reply = running.agent.reply_with(hosted.call);
        self.record(AgentEvent::Hosted(reply, hosted.label)).await;
    }

    /// Gives a hosted call its result, or has that told later if there is none yet.
    async fn answer(&self, waiting: Waiting, status: HostedStatus) {
        match status {
            HostedStatus::Running | HostedStatus::WaitsForUser => {
                self.record(AgentEvent::Deferred(waiting.id.clone())).await;
                waiting.defer();
            }
            HostedStatus::Finished { .. } | HostedStatus::Unknown => {
                // The call may have been granted a port, which the agent will try at once.
                self.driver.site.open_ports().await;
                waiting.finish(status, &self.driver.notes.take_untold());
            }
        }
    }

    /// Has the results of the hosted calls told later, since their caller has stopped listening.
    async fn defer_all(&mut self) {
        for waiting in self.hosted.take_all() {
            self.answer(waiting, HostedStatus::Running).await;
        }
    }

    async fn describe(&mut self, running: &mut RunningAgent) {
        self.is_listing_recorded = running.tools.is_listed();
        self.record(AgentEvent::Described(running.agent.info()))
            .await;
    }

    /// Tells the user, once, if the agent is at work without the host's tools.
    async fn warn_of_missing_tools(&self, running: &mut RunningAgent) {
        if running.tools.is_listed()
            || self
                .driver
                .has_warned_of_tools
                .swap(true, Ordering::Relaxed)
        {
            return;
        }
        let warning = message!(
            "agents-tools-not-reached",
            title = running.agent.info().title
        );
        self.record(AgentEvent::Warned(warning)).await;
    }

    /// Scans the workspace before an event is recorded, if files may have changed with it.
    async fn scan_for(&mut self, event: &mut AgentEvent) {
        match event {
            AgentEvent::Finished(_, label, report) => {
                let only_reads = matches!(label.kind, ToolKind::Read | ToolKind::Search);
                let is_planning = self.reporter.control.borrow().settings.planning;
                if is_planning || !only_reads {
                    report.scan = self.scan().await;
                }
            }
            AgentEvent::Planned(..) | AgentEvent::Ended(_) => self.scan_and_record().await,
            _ => {}
        }
    }

    /// Scans the workspace, and records the scan if anything has changed or it has failed.
    async fn scan_and_record(&mut self) {
        let Some(scan) = self.scan().await else {
            return;
        };
        if !scan.span.is_empty() || !scan.uncovered.error.is_empty() {
            self.record(AgentEvent::Seen(scan)).await;
        }
    }

    /// Scans the workspace, if the rules want it watched.
    async fn scan(&mut self) -> Option<WorkspaceScan> {
        let started_at = Instant::now();
        self.next_scan_at = started_at + SCAN_INTERVAL;

        let options = self.reporter.control.borrow().scan_options.clone()?;
        let session_id = &self.assignment.session_id;
        let scan = self.checkpoints.scan_since(session_id, options).await;

        let pause = SCAN_INTERVAL.max(started_at.elapsed() * SCAN_PAUSE_FACTOR);
        self.next_scan_at = Instant::now() + pause;
        Some(scan)
    }

    fn newest_control(&mut self) -> AgentControl {
        self.reporter.control.borrow_and_update().clone()
    }

    async fn record(&self, event: AgentEvent) {
        let request_id = self.assignment.request_id();
        self.reporter.record(request_id, event).await;
    }

    /// Puts events of the log into words for the agent.
    async fn retell(&self, mut events: Range<u64>) -> Result<Vec<Entry>, Message> {
        let mut prompt = OutsidePrompt::default();
        read_history(
            &self.driver.agents.services.store,
            &self.assignment.session_id,
            &mut events,
            Attachments::Load,
            |event| prompt.apply(event),
        )
        .await
        .map_err(|error| Message::from(&error))?;
        Ok(prompt.entries())
    }
}
