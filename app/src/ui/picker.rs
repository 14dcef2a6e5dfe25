//! A list of choices that the arrow keys move through, while the focus stays in a text field.

use leptos::ev::KeyboardEvent;
use leptos::prelude::*;

use crate::browser;

#[derive(Clone, Default, PartialEq)]
pub struct Choice {
    pub title: String,
    /// A second line, under the title.
    pub excerpt: Option<Excerpt>,
    /// A few words at the end of the row.
    pub note: String,
}

/// A piece of text whose middle is what was searched for.
#[derive(Clone, PartialEq)]
pub struct Excerpt {
    pub before: String,
    pub found: String,
    pub after: String,
}

/// The state that a [`PickerList`] shares with its text field.
#[derive(Clone, Copy)]
pub struct Picker {
    /// The id of the list's element.
    pub id: &'static str,
    choices: Memo<Vec<Choice>>,
    on_pick: Callback<usize>,
    index: RwSignal<usize>,
}

impl Picker {
    /// Makes a picker, which goes back to the top whenever its first choice changes.
    pub fn new(id: &'static str, choices: Memo<Vec<Choice>>, on_pick: Callback<usize>) -> Self {
        let index = RwSignal::new(0);
        let first = Memo::new(move |_| choices.read().first().cloned());
        Effect::watch(move || first.get(), move |_, _, _| index.set(0), true);
        Self {
            id,
            choices,
            on_pick,
            index,
        }
    }

    /// Returns the index of the highlighted choice, unless the list is empty.
    pub fn current(self) -> Option<usize> {
        let index = self.index.get();
        let last = self.choices.read().len().checked_sub(1)?;
        Some(index.min(last))
    }

    /// Returns the id of the highlighted row, for the field's `aria-activedescendant`.
    pub fn current_id(self) -> Option<String> {
        self.current().map(|index| self.row_id(index))
    }

    /// Moves or picks, and returns false if the key is not for the list.
    pub fn handle_key(self, event: &KeyboardEvent) -> bool {
        let Some(index) = self.current() else {
            return false;
        };
        if event.shift_key() || event.alt_key() || event.ctrl_key() || event.meta_key() {
            return false;
        }

        let count = self.choices.read().len();
        match event.key().as_str() {
            "ArrowDown" => self.index.set((index + 1) % count),
            "ArrowUp" => self.index.set((index + count - 1) % count),
            "Enter" => self.on_pick.run(index),
            _ => return false,
        }
        event.prevent_default();
        true
    }

    fn row_id(self, index: usize) -> String {
        format!("{}-{index}", self.id)
    }
}

/// The list of a picker's choices. Pressing on it leaves the focus in the text field.
#[component]
pub fn PickerList(picker: Picker, #[prop(into)] label: Signal<String>) -> impl IntoView {
    Effect::new(move || {
        if let Some(id) = picker.current_id()
            && let Some(row) = document().get_element_by_id(&id)
        {
            browser::scroll_into_view(&row, r#"{"block": "nearest"}"#);
        }
    });
    let rows = move || {
        let choices = picker.choices.get().into_iter().enumerate();
        choices
            .map(|(index, choice)| view! { <PickerRow picker index choice /> })
            .collect_view()
    };

    view! {
        <div
            class="picker"
            role="listbox"
            tabindex="0"
            id=picker.id
            aria-label=label
            hidden=move || picker.choices.read().is_empty()
            on:mousedown=|event| event.prevent_default()
        >
            {rows}
        </div>
    }
}

#[component]
fn PickerRow(picker: Picker, index: usize, choice: Choice) -> impl IntoView {
    let is_current = move || picker.current() == Some(index);
    let excerpt = choice.excerpt.map(
        |Excerpt {
             before,
             found,
             after,
         }| {
            view! { <small class="clip">" " {before} <b>{found}</b> {after}</small> }
        },
    );

    view! {
        <div
            class="row"
            role="option"
            id=picker.row_id(index)
            aria-selected=move || is_current().to_string()
            on:click=move |_| picker.on_pick.run(index)
        >
            <span class="grow">{choice.title} {excerpt}</span>
            <small>{choice.note}</small>
        </div>
    }
}
