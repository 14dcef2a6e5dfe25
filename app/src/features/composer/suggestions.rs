//! What the message box offers as the user types: files after `@`, and commands after `/`.

use client::completion::{Completion, matching_commands};
use js_sys::JsString;
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use protocol::SlashCommand;
use protocol::inspect::Query;
use protocol::inspected::Answer;

use super::history::History;
use super::{message_textarea, plan_mode_detail, set_message};
use crate::browser::js;
use crate::state::{App, Inspection, use_app, use_is_unconfined, use_page};
use crate::text::t;
use crate::ui::{Choice, Picker};

/// The list of suggestions, and the keys of the message box that are not for its text.
#[derive(Clone, Copy)]
pub struct Suggestions {
    pub picker: Picker,
    choices: Memo<Vec<Choice>>,
    accept: Callback<usize>,
    draft: Memo<String>,
    /// The draft for which the list stays shut.
    dismissed_draft: RwSignal<String>,
    history: History,
}

impl Suggestions {
    pub fn new(draft: Memo<String>) -> Self {
        let app = use_app();
        let page = use_page();
        let dismissed_draft = RwSignal::new(String::new());
        let completion = Memo::new(move |_| {
            page.selection_changed.track();
            let draft = draft.get();
            if draft == *dismissed_draft.read() {
                return None;
            }
            completion_at_caret(draft)
        });

        let choices = load_choices(app, completion);
        let accept = Callback::new(move |index: usize| {
            let choice = choices.read().get(index).cloned();
            if let Some(choice) = choice
                && let Some(completion) = completion.get()
            {
                complete(app, &completion, &choice);
            }
        });

        Self {
            picker: Picker::new("suggestions", choices, accept),
            choices,
            accept,
            draft,
            dismissed_draft,
            history: History::new(app, draft, dismissed_draft),
        }
    }

    /// Sees a key of the message box first, and says whether it has handled it.
    pub fn handle_key(self, event: &KeyboardEvent) -> bool {
        let Some(index) = self.picker.current() else {
            return self.handle_history_key(event);
        };

        match event.key().as_str() {
            // A command that is typed out is sent.
            "Enter" if self.is_typed_out(index) => false,
            "Tab" if !event.shift_key() => {
                self.accept.run(index);
                true
            }
            "Escape" => {
                self.history.reset();
                self.dismissed_draft.set(self.draft.get());
                true
            }
            _ => self.picker.handle_key(event),
        }
    }

    fn handle_history_key(self, event: &KeyboardEvent) -> bool {
        if event.shift_key() || event.alt_key() {
            return false;
        }
        match event.key().as_str() {
            "ArrowUp" => self.history.older(),
            "ArrowDown" => self.history.newer(),
            _ => false,
        }
    }

    fn is_typed_out(self, index: usize) -> bool {
        let choices = self.choices.read();
        choices
            .get(index)
            .is_some_and(|choice| choice.title.eq_ignore_ascii_case(&self.draft.read()))
    }
}

/// Returns what the word before the caret asks for, if anything.
fn completion_at_caret(draft: String) -> Option<Completion> {
    if !draft.contains(['@', '/']) {
        return None;
    }
    // The caret counts in UTF-16 units, as a JavaScript string does.
    let caret = message_textarea()?.selection_start().ok()??;
    let before_caret = JsString::from(draft).slice(0, caret).as_string()?;
    Completion::at(&before_caret)
}

/// Asks the host for the files or the commands that could complete the word.
fn load_choices(app: App, completion: Memo<Option<Completion>>) -> Memo<Vec<Choice>> {
    let is_unconfined = use_is_unconfined();
    let wants_commands =
        Memo::new(move |_| matches!(completion.get(), Some(Completion::Command(_))));
    let commands = app.inspect(move || wants_commands.get().then_some(Query::Commands(true)));
    let files = app.inspect(move || match completion.get() {
        Some(Completion::File(typed)) => Some(Query::Files(typed)),
        _ => None,
    });

    Memo::new(move |_| match completion.get() {
        Some(Completion::File(_)) => files.paths().into_iter().map(file_choice).collect(),
        Some(Completion::Command(typed)) => {
            let mut all = built_in_commands(is_unconfined.get());
            all.extend(host_commands(commands));
            matching_commands(&all, &typed)
                .into_iter()
                .map(command_choice)
                .collect()
        }
        None => Vec::new(),
    })
}

fn file_choice(path: String) -> Choice {
    Choice {
        title: path,
        ..Choice::default()
    }
}

fn command_choice(command: SlashCommand) -> Choice {
    Choice {
        title: format!("/{}", command.name),
        excerpt: None,
        note: command.description,
    }
}

fn built_in_commands(is_unconfined: bool) -> Vec<SlashCommand> {
    let command = |name: &str, description: String| SlashCommand {
        name: name.to_owned(),
        description,
    };
    vec![
        command("plan", plan_mode_detail(is_unconfined)),
        command("changes", t!("about-changes")),
        command("rewind", t!("about-rewind")),
        command("todos", t!("about-todos")),
        command("compact", t!("about-compact")),
    ]
}

fn host_commands(inspection: Inspection) -> Vec<SlashCommand> {
    match inspection.answer.get() {
        Some(Answer::Commands(answer)) => answer.commands,
        _ => Vec::new(),
    }
}

/// Puts a choice in place of the word before the caret.
fn complete(app: App, completion: &Completion, choice: &Choice) {
    let Some(textarea) = message_textarea() else {
        return;
    };
    let Ok(Some(caret)) = textarea.selection_start() else {
        return;
    };

    let (text, word_length) = completion.replacement(choice.title.trim_start_matches('/'));
    let word_start = caret.saturating_sub(word_length);
    let arguments = [text.into(), word_start.into(), caret.into(), "end".into()];
    let _ = js::call_now(&textarea, "setRangeText", &arguments);

    set_message(app, textarea.value());
    let _ = textarea.focus();
}
