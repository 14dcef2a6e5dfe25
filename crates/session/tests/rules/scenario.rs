//! One session, with the test playing the user, the model and the tools.

use countersign_session::context::{History, Window};
use countersign_session::{
    CallLabel, CheckpointJob, ConnectionStatus, Effect, Facts, Input, ModelRequest, NetworkAccess,
    State, ToolReport, ToolRun, WorkspaceScan, decide, effects, fork_base, receipt,
};
use protocol::block::Content;
use protocol::command::Action;
use protocol::history_entry::Entry;
use protocol::send_message::Answers;
use protocol::*;
use serde_json::{Value, json};

pub const PLAN: &str = "# Add a flag\n\n1. Add --verbose\n2. Test it";

/// The port that the host listens on.
pub const OWN_PORT: u16 = 7420;

#[derive(Default)]
pub struct Scenario {
    pub state: State,
    pub log: Vec<Event>,
    pub partial: String,
    pub facts: Facts,
    /// Checkpoints wait for [`Self::finish_checkpoint_job`].
    pub holds_checkpoints: bool,
    /// The next checkpoint finds the files as the last one did, and so has the same id.
    pub is_untouched: bool,
    /// What the next checkpoint finds changed since the approval.
    pub changed: Vec<&'static str>,
    /// The checks whose files it finds changed since they ran.
    pub stale_checks: Vec<usize>,
    commands: usize,
}

impl Scenario {
    pub fn idle(plan_mode: bool) -> Self {
        let mut session = Self::default();
        session.facts.sandbox = SandboxKind::Bubblewrap;
        session.accept(Action::Create(CreateSession {
            plan_mode,
            ..Default::default()
        }));
        session
    }

    pub fn working(text: &str) -> Self {
        let mut session = Self::idle(false);
        session.queue(text);
        session
    }

    pub fn planning(text: &str) -> Self {
        let mut session = Self::idle(true);
        session.queue(text);
        session
    }

    pub fn pending() -> Self {
        let mut session = Self::planning("add a flag");
        session.model_submits_plan(PLAN);
        session
    }

    /// The model has proposed [`PLAN`] with these other arguments.
    pub fn proposing(mut terms: Value) -> Self {
        let mut session = Self::planning("add a flag");
        session.facts.has_overlays = true;
        session.facts.own_ports = vec![OWN_PORT];
        terms["plan"] = PLAN.into();
        session.model_calls("ExitPlanMode", terms);
        session
    }

    /// The user has approved such a plan, and ticked none of its commands.
    pub fn carrying_out(terms: Value) -> Self {
        let mut session = Self::proposing(terms);
        session.approve(&[]);
        session
    }

    /// Approves the newest plan as the app does.
    pub fn approve(&mut self, ticked: &[&str]) {
        self.approve_with(Review {
            consent: Some(consent(ticked)),
            ..Default::default()
        });
    }

    pub fn approve_with(&mut self, review: Review) {
        self.accept(approval(review));
    }

    /// Returns a fork of the whole session.
    pub fn fork(&self) -> Self {
        let base = fork_base(&self.log, "s", &ForkSession::default()).unwrap();
        let mut fork = Self {
            state: base.state,
            log: self.log.clone(),
            facts: self.facts.clone(),
            ..Self::default()
        };
        fork.happen(Input::Forked {
            source: base.source,
            title: String::new(),
        });
        fork
    }

    /// Takes the conversation back to before the newest turn.
    pub fn rewind_last_turn(&mut self) {
        let turns = countersign_session::rewind::timeline(&self.log).turns;
        self.accept(Action::Rewind(Rewind {
            target: Some(rewind::Target::Turn(turns.last().unwrap().sequence)),
            conversation: true,
            ..Default::default()
        }));
    }

    pub fn contract(&self) -> Contract {
        self.state.shared().contract.clone().unwrap()
    }

    pub fn report(&self) -> Report {
        let mut newest_first = self.log.iter().rev();
        let report = newest_first.find_map(|event| match &event.kind {
            Some(event::Kind::Reported(report)) => Some(report.clone()),
            _ => None,
        });
        report.unwrap()
    }

    /// The model runs a command, which goes on until the test ends it. This returns its key.
    pub fn model_runs(&mut self, command: &str) -> String {
        self.model_calls("Bash", json!({"command": command}));
        self.running_tool().unwrap().0
    }

    /// The model starts a job, and this returns its id.
    pub fn model_starts_job(&mut self) -> String {
        let key = self.model_runs("serve");
        self.tool_ends(ToolOutcome::Backgrounded, "Started.");
        key
    }

    pub fn network(&self) -> NetworkAccess {
        NetworkAccess::of(&self.state, self.facts.sandbox)
    }

    pub fn connection(&self, key: &str, domain: &str) -> ConnectionStatus {
        self.network().connection(key, domain, &self.facts.grants)
    }

    pub fn proxy_holds(&mut self, key: &str, domain: &str) {
        self.happen(Input::ConnectionHeld {
            key: key.into(),
            domain: domain.into(),
            port: 443,
        });
    }

    pub fn cards(&self) -> usize {
        self.state.shared().asks.len()
    }

    /// Returns what the oldest card asks to have allowed.
    pub fn card(&self) -> Approval {
        self.ask().approval().unwrap().clone()
    }

    pub fn was_just_told(&self, text: &str) -> bool {
        self.news().concat().contains(text)
    }

    pub fn command(&mut self, action: Action) -> Receipt {
        self.commands += 1;
        let command = Command {
            id: format!("c{}", self.commands),
            session_id: "s".into(),
            action: Some(action),
        };
        let outcome = decide(
            &self.state,
            Input::Command {
                command: command.clone(),
                partial: self.partial.clone(),
            },
            Facts {
                log: self.log.clone(),
                checkpoint: "now".into(),
                ..self.facts.clone()
            },
        );
        let receipt = receipt(&self.state, &command, &outcome);
        self.commit(outcome.unwrap_or_default());
        receipt
    }

    pub fn accept(&mut self, action: Action) -> String {
        let receipt = self.command(action);
        assert_eq!(receipt.refusal, None);
        receipt.command_id
    }

    pub fn refusal(&mut self, action: Action) -> Reason {
        self.command(action).refusal.unwrap().reason()
    }

    pub fn happen(&mut self, input: Input) {
        self.commit(decide(&self.state, input, self.facts.clone()).unwrap());
    }

    fn commit(&mut self, events: Vec<Event>) {
        for event in &events {
            self.state.apply(event);
            if let Some(event::Kind::AskSettled(settled)) = &event.kind {
                self.facts.grants.extend(settled.granted.clone());
            }
        }
        self.log.extend(events);
        if !self.holds_checkpoints {
            self.finish_checkpoint_job();
        }
    }

    /// The host gives the worktree's branch the name that is wanted, which checkpoints wait for.
    pub fn host_names_branch(&mut self) {
        let name = self.state.shared().wanted_branch().unwrap().to_owned();
        self.happen(Input::BranchNamed {
            wanted: name.clone(),
            name,
        });
    }

    pub fn checkpoint_job(&self) -> Option<CheckpointJob> {
        effects(&self.state).into_iter().find_map(|effect| {
            if let Effect::RunCheckpointJob(checkpoint_job) = effect {
                Some(checkpoint_job)
            } else {
                None
            }
        })
    }

    pub fn finish_checkpoint_job(&mut self) {
        match self.checkpoint_job() {
            Some(CheckpointJob::Restore(sequence, _)) => self.happen(Input::Restored(Restored {
                sequence,
                ..Default::default()
            })),
            Some(CheckpointJob::Checkpoint(sequence, _)) => {
                let files = self
                    .changed
                    .iter()
                    .map(|path| FileChange {
                        path: path.to_string(),
                        ..Default::default()
                    })
                    .collect();
                let id = match &self.state.shared().span {
                    Some(last) if std::mem::take(&mut self.is_untouched) => last.after.clone(),
                    _ => format!("k{sequence}"),
                };
                let span = Span::new(&id, &id);
                let since_baseline = Span::new(
                    self.state
                        .shared()
                        .contract
                        .clone()
                        .unwrap_or_default()
                        .baseline,
                    &span.after,
                );
                let stale_checks = self.stale_checks.clone();
                let since_approval = Some(Changes {
                    files,
                    span: Some(since_baseline),
                    ..Default::default()
                });
                self.happen(Input::Checkpointed {
                    sequence,
                    scan: WorkspaceScan {
                        span,
                        since_approval,
                        stale_checks,
                        ..Default::default()
                    },
                })
            }
            None => {}
        }
    }

    /// The running tool ends, and these files changed while it ran.
    pub fn tool_changes(&mut self, paths: &[&'static str]) {
        let (key, _) = self.running_tool().unwrap();
        let span = Span::new(
            self.state.shared().span.clone().unwrap().after,
            format!("k{key}"),
        );
        let scan = Some(WorkspaceScan {
            watched: span.clone(),
            span,
            changed: paths.iter().map(|path| path.to_string()).collect(),
            ..Default::default()
        });
        self.changed.extend(paths);
        self.happen(Input::ToolReturned {
            key,
            report: ToolReport {
                scan,
                ..Default::default()
            },
        });
    }

    /// Replays the log without its details, as the host does when it starts.
    pub fn restart_host(&mut self) {
        self.state = State::default();
        for event in &self.log {
            self.state.apply(&Event {
                detail: None,
                ..event.clone()
            });
        }
        for sequence in self.state.details_needed() {
            self.state.restore(&self.log[sequence as usize - 1]);
        }
        self.happen(Input::HostRestarted);
    }

    pub fn queue(&mut self, text: &str) -> String {
        self.accept(Action::Send(message(text)))
    }

    pub fn steer(&mut self, text: &str) -> String {
        self.accept(Action::Send(SendMessage {
            steer: true,
            run: self.state.shared().run,
            ..message(text)
        }))
    }

    pub fn type_at_plan(&mut self, plan_id: &str, text: &str) -> Receipt {
        self.command(Action::Send(SendMessage {
            answers: Some(Answers::PlanId(plan_id.into())),
            ..message(text)
        }))
    }

    pub fn decide(&mut self, decision: Decision, input: &str) -> Receipt {
        self.decide_on("", decision, input)
    }

    pub fn decide_on(&mut self, plan_id: &str, decision: Decision, input: &str) -> Receipt {
        let decision = DecidePlan {
            plan_id: plan_id.into(),
            decision: decision.into(),
            input: input.into(),
            ..Default::default()
        };
        self.command(Action::DecidePlan(decision))
    }

    pub fn set_plan_mode(&mut self, enabled: bool) {
        self.accept(Action::SetPlanMode(SetPlanMode { enabled }));
    }

    pub fn stop(&mut self) {
        self.accept(Action::Stop(Stop {
            run: self.state.shared().run,
        }));
    }

    pub fn resume(&mut self) {
        self.accept(Action::Resume(Resume::default()));
    }

    pub fn request(&self) -> u64 {
        self.requests()
            .first()
            .unwrap_or_else(|| panic!("no model request in {:?}", effects(&self.state)))
            .id
    }

    pub fn requests(&self) -> Vec<ModelRequest> {
        let request = |effect| {
            if let Effect::CallModel(step) = effect {
                Some(step)
            } else {
                None
            }
        };
        effects(&self.state)
            .into_iter()
            .filter_map(request)
            .collect()
    }

    pub fn tool_run(&self) -> Option<ToolRun> {
        effects(&self.state).into_iter().find_map(|effect| {
            if let Effect::RunTool(run) = effect {
                Some(run)
            } else {
                None
            }
        })
    }

    pub fn set_permissions(&mut self, permissions: Permissions) {
        self.accept(Action::SetPermissions(SetPermissions {
            permissions: permissions.into(),
        }));
    }

    /// Decides the oldest card that waits.
    pub fn settle(&mut self, verdict: Verdict, input: &str) -> Receipt {
        self.settle_card("", verdict, input)
    }

    pub fn settle_card(&mut self, ask_id: &str, verdict: Verdict, input: &str) -> Receipt {
        self.command(Action::DecideAsk(DecideAsk {
            ask_id: ask_id.into(),
            verdict: verdict.into(),
            input: input.into(),
            ..Default::default()
        }))
    }

    pub fn ask(&self) -> Ask {
        self.state.shared().asks[0].clone()
    }

    pub fn model_replies(&mut self, contents: Vec<Content>) {
        let mut reply = Reply {
            blocks: contents.into_iter().map(Block::from).collect(),
            ..Default::default()
        };
        let tools = intent::Tools {
            built_in: &countersign_session::own_tools(),
            ..Default::default()
        };
        intent::read_reply(&mut reply, tools);
        let labels = reply
            .calls()
            .map(|call| CallLabel {
                kind: kind_of(&call.as_meant().name),
                subject: "x".into(),
                ..Default::default()
            })
            .collect();
        self.happen(Input::Replied {
            request: self.request(),
            reply,
            labels,
        });
    }

    pub fn model_says(&mut self, text: &str) {
        self.model_replies(vec![Content::Text(text.into())]);
    }

    pub fn model_calls(&mut self, name: &str, arguments: Value) {
        self.model_replies(vec![call(name, arguments)]);
    }

    pub fn model_submits_plan(&mut self, plan: &str) {
        self.model_calls("ExitPlanMode", json!({"plan": plan}));
    }

    pub fn model_fails(&mut self) {
        self.happen(Input::ModelFailed {
            request: self.request(),
            partial: self.partial.clone(),
            error: "429".into(),
            resets_at: 0,
        });
    }

    pub fn running_tool(&self) -> Option<(String, String)> {
        self.tool_run().map(|run| (run.key, run.call.name))
    }

    pub fn tool_ends(&mut self, outcome: ToolOutcome, output: &str) {
        let (key, _) = self.running_tool().unwrap();
        let summary = ToolFinished {
            outcome: outcome.into(),
            ..Default::default()
        };
        let report = ToolReport {
            summary,
            detail: Detail {
                output: output.into(),
                ..Default::default()
            },
            scan: None,
        };
        self.happen(Input::ToolReturned { key, report });
    }

    pub fn tool_returns(&mut self, output: &str) {
        self.tool_ends(ToolOutcome::Succeeded, output);
    }

    pub fn status(&self) -> SessionStatus {
        self.state.shared().status()
    }

    pub fn plan(&self) -> Plan {
        self.state.shared().plan.clone().unwrap()
    }

    pub fn plan_id(&self) -> String {
        self.plan().id().to_owned()
    }

    pub fn plan_status(&self) -> PlanStatus {
        self.plan().status()
    }

    pub fn inbox(&self) -> Vec<&str> {
        self.state
            .shared()
            .inbox
            .iter()
            .map(|item| item.text.as_str())
            .collect()
    }

    /// Returns the model's history, with a line for each entry.
    pub fn history(&self) -> Vec<String> {
        self.history_of(None)
    }

    pub fn history_of(&self, subagent: Option<String>) -> Vec<String> {
        let mut history = History::of(subagent);
        for event in standing_events(&self.log) {
            history.apply(event);
        }
        let line = |entry: &HistoryEntry| match entry.entry.as_ref().unwrap() {
            Entry::Text(text) => format!("user: {text}"),
            Entry::Reply(reply) => {
                format!(
                    "model: {}{}",
                    reply.text(),
                    reply.calls().map(|c| &*c.name).collect::<String>()
                )
            }
            Entry::Image(image) => format!("image: {}", image.base64),
            Entry::Result(result) => format!("result: {}", result.output),
        };
        history.entries(Window(1 << 30)).iter().map(line).collect()
    }

    /// Returns what follows the model's last reply in its history.
    pub fn news(&self) -> Vec<String> {
        let history = self.history();
        let start = history
            .iter()
            .rposition(|line| line.starts_with("model: "))
            .map_or(0, |index| index + 1);
        history[start..].to_vec()
    }
}

pub fn consent(ticked: &[&str]) -> Consent {
    Consent {
        commands: ticked.iter().map(ToString::to_string).collect(),
    }
}

pub fn approval(review: Review) -> Action {
    Action::DecidePlan(DecidePlan {
        decision: Decision::Execute.into(),
        review: Some(review),
        ..Default::default()
    })
}

pub fn message(text: &str) -> SendMessage {
    SendMessage {
        text: text.into(),
        ..Default::default()
    }
}

pub fn call(name: &str, arguments: Value) -> Content {
    Content::Call(Call {
        id: "call".into(),
        name: name.into(),
        arguments: arguments.to_string(),
        malformed: false,
        intent: None,
    })
}

pub fn kind_of(name: &str) -> ToolKind {
    match name {
        "Read" => ToolKind::Read,
        "Write" => ToolKind::Write,
        "Edit" => ToolKind::Edit,
        "Bash" => ToolKind::Shell,
        "WebFetch" => ToolKind::Fetch,
        "mcp__a__b" => ToolKind::Mcp,
        "AmendPlan" => ToolKind::Amend,
        "Agent" => ToolKind::Agent,
        "AskUserQuestion" => ToolKind::Question,
        "JobOutput" => ToolKind::JobOutput,
        "ExitPlanMode" => ToolKind::Plan,
        "TaskCreate" | "TaskUpdate" => ToolKind::Task,
        _ => ToolKind::Unknown,
    }
}
