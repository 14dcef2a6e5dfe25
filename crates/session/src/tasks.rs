//! The task list: an approved plan's steps, which the model ticks off and may extend.

use protocol::event::Kind;
use protocol::{Call, Sharing, Task, TaskList, TaskStatus, ToolDefinition, ToolKind, shorten};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::change::Change;

const CREATE: &str = "TaskCreate";
const UPDATE: &str = "TaskUpdate";
const MAX_TASKS: usize = 100;
const TITLE_CHARS: usize = 500;

#[derive(Deserialize)]
struct Create {
    #[serde(alias = "subject")]
    title: String,
}

#[derive(Deserialize)]
struct Update {
    /// Models send a number or a string of one.
    #[serde(alias = "taskId")]
    id: Value,
    status: String,
}

const STATUSES: [(&str, TaskStatus); 4] = [
    ("pending", TaskStatus::Pending),
    ("in_progress", TaskStatus::InProgress),
    ("completed", TaskStatus::Completed),
    ("skipped", TaskStatus::Skipped),
];

/// A status as the model and the JSON API spell it.
pub fn status_name(status: TaskStatus) -> &'static str {
    STATUSES
        .iter()
        .find(|(_, known)| *known == status)
        .map_or("", |(name, _)| name)
}

pub(crate) fn tools() -> [ToolDefinition; 2] {
    let define = |name: &str, description: &str, schema: Value| ToolDefinition {
        name: name.to_owned(),
        kind: ToolKind::Task.into(),
        sharing: Sharing::Conversation.into(),
        description: description.to_owned(),
        schema: schema.to_string(),
    };
    [
        define(
            CREATE,
            "Add a task to the checklist that the user watches. An approved plan's steps are already on it.",
            json!({"type": "object", "required": ["title"], "properties": {"title": {"type": "string"}}}),
        ),
        define(
            UPDATE,
            "Set a task's status: in_progress when you start it, completed as soon as it is done.",
            json!({"type": "object", "required": ["id", "status"], "properties": {
                "id": {"type": "integer", "description": "The task's number, from 1."},
                "status": {"type": "string", "enum": STATUSES.map(|(name, _)| name)},
            }}),
        ),
    ]
}

pub(crate) fn task_list(id: &str, titles: &[String]) -> TaskList {
    TaskList {
        id: id.to_owned(),
        tasks: titles
            .iter()
            .take(MAX_TASKS)
            .map(|title| task(title))
            .collect(),
    }
}

fn task(title: &str) -> Task {
    Task {
        title: shorten(title.trim(), TITLE_CHARS),
        status: TaskStatus::Pending.into(),
    }
}

impl Change {
    pub(crate) fn change_tasks(&mut self, call: &Call) -> Result<String, String> {
        if call.name == CREATE {
            self.create_task(call.parse(serde_json::from_str)?)
        } else {
            self.update_task(call.parse(serde_json::from_str)?)
        }
    }

    /// While a plan is carried out, the agent's own list takes the place of its steps.
    pub(crate) fn replace_tasks(&mut self, tasks: Vec<Task>) {
        let tasks = tasks.into_iter().take(MAX_TASKS).map(|new| Task {
            status: new.status,
            ..task(&new.title)
        });
        let of_plan = self
            .state()
            .contract_in_force()
            .map(|contract| contract.plan_id.clone());
        let is_own = |list: &TaskList| {
            self.shared()
                .contract
                .iter()
                .all(|contract| contract.plan_id != list.id)
        };
        let id = of_plan.unwrap_or_else(|| {
            self.current_list()
                .filter(is_own)
                .unwrap_or_else(|| self.new_list())
                .id
        });
        let list = TaskList {
            id,
            tasks: tasks.collect(),
        };
        if !list.tasks.is_empty() && self.shared().tasks.as_ref() != Some(&list) {
            self.emit(Kind::TasksSet(list));
        }
    }

    /// A paragraph for the model, or nothing.
    pub(crate) fn tasks_in_words(&self) -> String {
        let tasks = (1..).zip(self.shared().tasks.iter().flat_map(|list| &list.tasks));
        let lines: String = tasks
            .map(|(number, task)| {
                format!(
                    "\n{number}. [{}] {}",
                    status_name(task.status()),
                    task.title
                )
            })
            .collect();
        if lines.is_empty() {
            lines
        } else {
            format!("\n\nYour tasks:{lines}")
        }
    }

    /// A list that an earlier run finished is history. New work gets a new one.
    fn current_list(&self) -> Option<TaskList> {
        self.shared()
            .tasks
            .clone()
            .filter(|list| !list.is_done() || self.state().tasks_run == self.shared().run)
    }

    fn new_list(&self) -> TaskList {
        task_list(&format!("tasks-{}", self.next_sequence()), &[])
    }

    fn create_task(&mut self, create: Create) -> Result<String, String> {
        if create.title.trim().is_empty() {
            return Err("A task needs a title.".to_owned());
        }
        let mut list = self.current_list().unwrap_or_else(|| self.new_list());
        if list.tasks.len() >= MAX_TASKS {
            return Err(format!("The list is full at {MAX_TASKS} tasks."));
        }
        list.tasks.push(task(&create.title));
        let number = list.tasks.len();
        self.emit(Kind::TasksSet(list));
        Ok(format!("Created task {number}."))
    }

    fn update_task(&mut self, update: Update) -> Result<String, String> {
        let known = STATUSES.iter().find(|(name, _)| *name == update.status);
        let (name, status) =
            known.ok_or("The status must be pending, in_progress, completed or skipped.")?;
        let mut list = self.shared().tasks.clone().unwrap_or_default();
        let count = list.tasks.len();
        let number: usize = update.id.to_string().trim_matches('"').parse().unwrap_or(0);
        let task = number
            .checked_sub(1)
            .and_then(|index| list.tasks.get_mut(index));
        task.ok_or_else(|| {
            format!("There is no such task. The list has {count}, numbered from 1.")
        })?
        .set_status(*status);
        // Taking up a plan's step again is carrying on with that plan.
        self.amend(|contract| contract.is_in_force |= contract.plan_id == list.id);
        self.emit(Kind::TasksSet(list));
        Ok(format!("Task {number} is {name}."))
    }
}
