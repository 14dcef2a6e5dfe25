//! What the scripted model does in a task, and what it must be told at each step.

use countersign_e2e::{Fixture, Reply};
use regex::Regex;
use serde_json::{Value, json};

/// This stands for the id of the newest job, which only the host's answer gives.
const JOB: &str = "NEWEST_JOB";

pub struct Script {
    /// The user's one message.
    pub request: &'static str,
    /// The model makes these calls while it plans.
    pub research: Vec<Step>,
    /// These are the arguments of `ExitPlanMode`.
    pub plan: Value,
    /// The model makes these calls once the plan is approved.
    pub work: Vec<Step>,
}

/// One call of a tool, and how it must end.
pub struct Step {
    tool: &'static str,
    arguments: Value,
    outcome: &'static str,
    /// The result must have this text.
    expected: String,
}

impl Script {
    /// Returns a model that makes one call to a reply, and then sums up whenever it is asked.
    pub fn model(&self) -> Fixture {
        let call = |step: &Step| (step.tool, step.arguments.clone());
        let mut calls: Vec<_> = self.research.iter().map(call).collect();
        calls.push(("ExitPlanMode", self.plan.clone()));
        calls.extend(self.work.iter().map(call));

        Fixture::by_rule(move |request| {
            let messages = request["messages"].as_array().unwrap();
            let replies = messages.iter().filter(|entry| entry["role"] == "assistant");
            match calls.get(replies.count()) {
                Some((tool, arguments)) => {
                    Reply::default().calls(tool, with_job(arguments, request))
                }
                None => Reply::default().says("The plan is carried out."),
            }
        })
    }
}

fn with_job(arguments: &Value, request: &Value) -> Value {
    let mut arguments = arguments.clone();
    if arguments["job_id"] == JOB {
        let started = Regex::new(r"Started job (\S+)\. ").unwrap();
        let history = request["messages"].to_string();
        if let Some(found) = started.captures_iter(&history).last() {
            arguments["job_id"] = found[1].into();
        }
    }
    arguments
}

/// Fails unless the transcript shows that each of these steps ended as it should.
pub fn assert_followed<'a>(steps: impl IntoIterator<Item = &'a Step>, transcript: &Value) {
    let mut entries = transcript.as_array().unwrap().iter();
    // A transcript leaves the ticks out. The report shows their effect.
    for step in steps.into_iter().filter(|step| step.tool != "TaskUpdate") {
        let Some(entry) = entries.find(|entry| entry["name"] == step.tool) else {
            panic!("{} never ran: {transcript:#}", step.arguments);
        };
        let result = entry["text"].as_str().unwrap();
        let told = format!("{} {}:\n{result}", step.tool, step.arguments);

        assert_eq!(entry["outcome"], step.outcome, "{told}");
        assert!(result.contains(&step.expected), "{told}");
        // The sandbox refuses nothing here, so not even a failure may be blamed on it.
        assert!(!has_hint(result), "{told}");
    }
}

/// Says whether a result has one of the host's bracketed notes about the sandbox.
fn has_hint(result: &str) -> bool {
    let note = Regex::new(r"(?im)^\[.*(sandbox|plan mode|network|refused).*\]$").unwrap();
    note.is_match(result)
}

impl Step {
    fn new(tool: &'static str, arguments: Value) -> Self {
        Self {
            tool,
            arguments,
            outcome: "succeeded",
            expected: String::new(),
        }
    }

    pub fn prints(mut self, text: &str) -> Self {
        self.expected = text.to_owned();
        self
    }

    pub fn fails_with(mut self, text: &str) -> Self {
        self.outcome = "failed";
        self.prints(text)
    }
}

pub fn run(command: &str) -> Step {
    Step::new("Bash", json!({"command": command}))
}

pub fn start_job(command: &str) -> Step {
    Step {
        outcome: "backgrounded",
        ..Step::new("Bash", json!({"command": command, "background": true}))
    }
}

pub fn end_job() -> Step {
    Step::new("JobEnd", json!({"job_id": JOB}))
}

pub fn read(path: &str) -> Step {
    Step::new("Read", json!({"path": path}))
}

pub fn write(path: &str, content: &str) -> Step {
    Step::new("Write", json!({"path": path, "content": content}))
}

pub fn edit(path: &str, old: &str, new: &str) -> Step {
    let arguments = json!({"path": path, "old_string": old, "new_string": new});
    Step::new("Edit", arguments)
}

/// Marks one of the plan's steps as completed, counting from 1.
pub fn tick(step: u32) -> Step {
    Step::new("TaskUpdate", json!({"id": step, "status": "completed"}))
}
