//! The host and its browsers, taken through a list of steps and then left to settle.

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
use crate::checks;
use crate::host::{Bug, Crash, Host, SESSION};
use crate::step::{Fate, Step};

/// No honest exchange takes this many round trips.
const ROUND_TRIPS: usize = 300;

#[derive(Default)]
pub(crate) struct World {
    pub host: Host,
    /// The last one takes no part, and only looks at the end.
    pub browsers: [Browser; 4],
    commands: usize,
}

impl World {
    /// The number of events logged, or the promise that was broken.
    pub fn play(steps: &[Step], bug: Option<Bug>) -> Result<usize, String> {
        let mut world = Self::default();
        world.host.bug = bug;
        world.call_api(Action::Create(CreateSession::default()));
        for index in 0..3 {
            world.take(Step::Reload(index));
            world.take(Step::Flush(index));
        }
        steps.iter().for_each(|step| world.take(*step));

        world.host.crash_at = None;
        world.browsers[3].reload();
        for index in [0, 1, 2, 0, 1, 3] {
            world.take(Step::Reconnect(index));
            world.take(Step::Flush(index));
        }
        checks::all(&world).map(|()| world.host.log.len())
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::User(index, act) => {
                self.commands += 1;
                self.browsers[index].act(act, format!("{index}-{:03}", self.commands));
            }
            Step::Flush(index) => {
                for _ in 0..ROUND_TRIPS {
                    if self.browsers[index].upstream.is_empty()
                        && self.browsers[index].downstream.is_empty()
                    {
                        break;
                    }
                    self.take(Step::Upstream(index, Fate::Deliver));
                    while let Some(body) = self.browsers[index].downstream.pop_front() {
                        self.browsers[index].receive(body);
                    }
                }
            }
            Step::Upstream(index, fate) => {
                if let Some(message) = meet(&mut self.browsers[index].upstream, fate)
                    .filter(|_| self.browsers[index].is_linked)
                {
                    self.serve(index, message);
                }
            }
            Step::Downstream(index, fate) => {
                if let Some(body) = meet(&mut self.browsers[index].downstream, fate) {
                    self.browsers[index].receive(body);
                }
            }
            Step::Reconnect(index) => self.browsers[index].reconnect(),
            Step::Reload(index) => self.browsers[index].reload(),
            Step::Work(which, next) => self.on_host(|host| host.work(which, next)),
            Step::Inject => self.call_api(Action::Inject(InjectContext {
                text: "news".to_owned(),
                source: "test".to_owned(),
            })),
            Step::Rewind(which, conversation) => {
                let turns = timeline(&self.host.log)
                    .turns
                    .into_iter()
                    .map(|turn| Target::Turn(turn.sequence));
                let rewinds = self
                    .host
                    .log
                    .iter()
                    .filter(|event| matches!(event.kind, Some(Kind::Rewound(_))));
                let targets: Vec<Target> = turns
                    .chain(rewinds.map(|event| Target::Undo(event.sequence)))
                    .rev()
                    .collect();
                let target = targets.get(which % targets.len().max(1)).copied();
                self.call_api(Action::Stop(Stop::default()));
                self.call_api(Action::Rewind(Rewind {
                    target,
                    files: true,
                    conversation,
                    ..Rewind::default()
                }))
            }
            Step::JobExits => {
                if let Some(job) = self.host.state.shared.jobs.first().cloned() {
                    self.on_host(|host| {
                        host.happen(Input::JobExited {
                            job_id: job.id,
                            report: "exited.".to_owned(),
                        })
                    });
                }
            }
            Step::CrashAtNextCommit(moment) => self.host.crash_at = Some(moment),
        }
    }

    fn serve(&mut self, index: usize, message: ClientMessage) {
        let mut answers = Vec::new();
        match message.body {
            Some(Request::Command(command)) => self.on_host(|host| {
                host.handle_command(command, |receipt| answers.push(Body::Receipt(receipt)))
            }),
            Some(Request::Subscribe(subscribe)) => {
                self.browsers[index].is_subscribed = true;
                answers.push(self.host.subscribe(subscribe.cursor));
            }
            _ => {}
        }
        self.browsers[index].downstream.extend(answers);
    }

    fn call_api(&mut self, action: Action) {
        self.commands += 1;
        let command = Command {
            id: format!("api-{}", self.commands),
            session_id: SESSION.to_owned(),
            action: Some(action),
        };
        self.on_host(|host| host.handle_command(command, drop));
    }

    /// What was already on its way to a browser still arrives after a crash.
    fn on_host(&mut self, work: impl FnOnce(&mut Host) -> Result<(), Crash>) {
        if work(&mut self.host).is_err() {
            self.host.restart();
            self.browsers
                .iter_mut()
                .for_each(|browser| (browser.is_linked, browser.is_subscribed) = (false, false));
        }
        let published = std::mem::take(&mut self.host.published);
        self.browsers
            .iter_mut()
            .filter(|browser| browser.is_subscribed)
            .for_each(|browser| browser.downstream.extend(published.iter().cloned()));
    }
}

/// The next message on a link, if its fate lets it arrive.
fn meet<T: Clone>(link: &mut VecDeque<T>, fate: Fate) -> Option<T> {
    let message = link.pop_front()?;
    match fate {
        Fate::Deliver => {}
        Fate::Drop => return None,
        Fate::Repeat => link.push_back(message.clone()),
    }
    Some(message)
}
