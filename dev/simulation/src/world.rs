//! The host and its browsers, taken through a list of operations and then left to settle.

use std::collections::VecDeque;

use protocol::client_message::Body as Request;
use protocol::command::Action;
use protocol::event::Kind;
use protocol::host_message::Body;
use protocol::rewind::Target;
use protocol::{ClientMessage, Command, CreateSession, InjectContext, Rewind, Stop};
use session::Input;
use session::rewind::timeline;

use crate::browser::Browser;
use crate::checks::{self, BrokenPromise};
use crate::coverage::Coverage;
use crate::host::{Bug, Crash, Host, SESSION};
use crate::operation::{ACTIVE_BROWSERS, Fate, Operation, picked_by};

/// No honest exchange takes this many round trips.
const MAX_ROUND_TRIPS: usize = 300;

/// The last browser takes no part, and only looks at the end.
const OBSERVER: usize = ACTIVE_BROWSERS;

#[derive(Default)]
pub(crate) struct World {
    pub host: Host,
    pub browsers: [Browser; ACTIVE_BROWSERS + 1],
    /// The number in the last command's id.
    last_command: usize,
}

impl World {
    /// Returns what the story reached, or the promise that was broken.
    pub fn play(operations: &[Operation], bug: Option<Bug>) -> Result<Coverage, BrokenPromise> {
        let mut world = Self::default();
        world.host.bug = bug;
        world.call_api(Action::Create(CreateSession::default()));
        for browser in 0..ACTIVE_BROWSERS {
            world.browsers[browser].reload();
            world.flush(browser);
        }

        for operation in operations {
            world.perform(*operation);
        }

        world.settle();
        checks::check_all(&world)?;
        Ok(Coverage::of(&world.host))
    }

    /// Returns the browser that saw nothing until the end, with which the others must agree.
    pub fn observer(&self) -> &Browser {
        &self.browsers[OBSERVER]
    }

    /// Ends all faults, and lets every browser send its outbox and catch up.
    fn settle(&mut self) {
        self.host.next_crash = None;
        self.browsers[OBSERVER].reload();

        // The first two have another turn, to learn what those after them sent.
        for browser in [0, 1, 2, 0, 1, OBSERVER] {
            self.browsers[browser].reconnect();
            self.flush(browser);
        }
    }

    fn perform(&mut self, operation: Operation) {
        match operation {
            Operation::User { browser, action } => {
                // Ids sort in the order in which their browser made them.
                self.last_command += 1;
                let command_id = format!("{browser}-{:03}", self.last_command);
                self.browsers[browser].act(action, command_id);
            }
            Operation::Flush { browser } => self.flush(browser),
            Operation::Upstream { browser, fate } => self.pass_upstream(browser, fate),
            Operation::Downstream { browser, fate } => self.pass_downstream(browser, fate),
            Operation::Reconnect { browser } => self.browsers[browser].reconnect(),
            Operation::Reload { browser } => self.browsers[browser].reload(),
            Operation::Work { effect, behaviour } => {
                self.on_host(|host| host.advance_effect(effect, behaviour))
            }
            Operation::Connect { command, domain } => {
                self.on_host(|host| host.connect(command, domain));
            }
            Operation::Inject => self.call_api(Action::Inject(InjectContext {
                text: "news".to_owned(),
                source: "test".to_owned(),
            })),
            Operation::Rewind {
                target,
                conversation,
            } => self.rewind(target, conversation),
            Operation::JobExits => self.end_first_job(),
            Operation::CrashAtNextCommit(point) => self.host.next_crash = Some(point),
        }
    }

    /// Delivers messages both ways until a browser's link is empty.
    fn flush(&mut self, index: usize) {
        for _ in 0..MAX_ROUND_TRIPS {
            let browser = &self.browsers[index];
            if browser.upstream.is_empty() && browser.downstream.is_empty() {
                return;
            }

            self.pass_upstream(index, Fate::Deliver);
            while !self.browsers[index].downstream.is_empty() {
                self.pass_downstream(index, Fate::Deliver);
            }
        }
    }

    fn pass_upstream(&mut self, index: usize, fate: Fate) {
        let browser = &mut self.browsers[index];
        if let Some(message) = next_arrival(&mut browser.upstream, fate)
            && browser.is_linked
        {
            self.serve(index, message);
        }
    }

    fn pass_downstream(&mut self, index: usize, fate: Fate) {
        let browser = &mut self.browsers[index];
        if let Some(body) = next_arrival(&mut browser.downstream, fate) {
            browser.receive(body);
        }
    }

    /// Has the host handle a browser's message, and puts its answers on that browser's link.
    fn serve(&mut self, index: usize, message: ClientMessage) {
        let mut answers = Vec::new();
        match message.body {
            Some(Request::Command(command)) => {
                let acknowledge = |receipt| answers.push(Body::Receipt(receipt));
                self.on_host(|host| host.handle_command(command, acknowledge));
            }
            Some(Request::Subscribe(subscribe)) => {
                self.browsers[index].is_subscribed = true;
                answers.push(self.host.subscribe(subscribe.cursor));
            }
            _ => {}
        }
        self.browsers[index].downstream.extend(answers);
    }

    /// Stops the run, and then goes back to a turn or undoes a rewind.
    fn rewind(&mut self, number: usize, conversation: bool) {
        let mut targets = Vec::new();
        for turn in timeline(&self.host.log).turns {
            targets.push(Target::Turn(turn.sequence));
        }
        for event in &self.host.log {
            if let Some(Kind::Rewound(_)) = event.kind {
                targets.push(Target::Undo(event.sequence));
            }
        }
        // The numbers are small, and should favour what is recent.
        targets.reverse();
        let target = picked_by(&targets, number).copied();

        self.call_api(Action::Stop(Stop::default()));
        self.call_api(Action::Rewind(Rewind {
            target,
            files: true,
            conversation,
            ..Rewind::default()
        }));
    }

    fn end_first_job(&mut self) {
        let Some(job) = self.host.state.shared().jobs.first().cloned() else {
            return;
        };
        let exit = Input::JobExited {
            job_id: job.id,
            report: "exited.".to_owned(),
        };
        self.on_host(|host| host.handle_input(exit));
    }

    /// Sends a command as a script would: over no link, and with no interest in its receipt.
    fn call_api(&mut self, action: Action) {
        self.last_command += 1;
        let command = Command {
            id: format!("api-{}", self.last_command),
            session_id: SESSION.to_owned(),
            action: Some(action),
        };
        self.on_host(|host| host.handle_command(command, |_receipt| {}));
    }

    /// Has the host do some work, restarts it if it crashes, and sends on what it published. What
    /// was already on its way to a browser still arrives after a crash.
    fn on_host(&mut self, work: impl FnOnce(&mut Host) -> Result<(), Crash>) {
        if let Err(Crash) = work(&mut self.host) {
            self.host.restart();
            for browser in &mut self.browsers {
                browser.is_linked = false;
                browser.is_subscribed = false;
            }
        }

        let published = std::mem::take(&mut self.host.published);
        for browser in &mut self.browsers {
            if browser.is_subscribed {
                browser.downstream.extend(published.iter().cloned());
            }
        }
    }
}

/// Takes the next message off a link, and returns it if its fate lets it arrive.
fn next_arrival<T: Clone>(link: &mut VecDeque<T>, fate: Fate) -> Option<T> {
    let message = link.pop_front()?;
    match fate {
        Fate::Deliver => Some(message),
        Fate::Drop => None,
        Fate::Repeat => {
            link.push_back(message.clone());
            Some(message)
        }
    }
}
