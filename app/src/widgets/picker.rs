//! A list of choices that the arrow keys move through, while the focus stays in a text field.

use leptos::ev::KeyboardEvent;
use leptos::prelude::*;

use super::live;
use crate::reactive::{Memo, effect, memo};
use crate::text::Label;

#[derive(Clone, Default, PartialEq)]
pub struct Choice {
    pub title: String,
    /// A second line, whose middle piece is marked.
    pub detail: [String; 3],
    pub note: String,
}

#[derive(Clone, Copy)]
pub struct Picker {
    pub id: &'static str,
    pub choices: Memo<Vec<Choice>>,
    pub on_pick: Callback<usize>,
    index: RwSignal<usize>,
}

impl Picker {
    pub fn new(id: &'static str, choices: Memo<Vec<Choice>>, on_pick: Callback<usize>) -> Self {
        let (index, first) = (
            RwSignal::new(0),
            memo(move || choices.read().first().cloned()),
        );
        effect(move || first.with(|_| index.set(0)));
        Self {
            id,
            choices,
            on_pick,
            index,
        }
    }

    pub fn current(self) -> Option<usize> {
        Some(
            self.index
                .get()
                .min(self.choices.read().len().checked_sub(1)?),
        )
    }

    /// For the field's `aria-activedescendant`.
    pub fn current_id(self) -> Option<String> {
        self.current().map(|index| format!("{}-{index}", self.id))
    }

    /// False if the key is not for the list.
    pub fn take_key(self, event: &KeyboardEvent) -> bool {
        let (Some(index), count) = (self.current(), self.choices.read().len()) else {
            return false;
        };
        match event.key().as_str() {
            _ if event.shift_key() || event.alt_key() || event.ctrl_key() || event.meta_key() => {
                return false;
            }
            "ArrowDown" => self.index.set((index + 1) % count),
            "ArrowUp" => self.index.set((index + count - 1) % count),
            "Enter" => self.on_pick.run(index),
            _ => return false,
        }
        event.prevent_default();
        true
    }

    pub fn view(self, label: Label) -> AnyView {
        effect(move || {
            let row = document().get_element_by_id(&self.current_id()?)?;
            crate::js::scroll_to(&row, r#"{"block": "nearest"}"#);
            Some(())
        });
        let row = move |(
            index,
            Choice {
                title,
                detail: [before, found, after],
                note,
            },
        ): (usize, Choice)| {
            let has_detail = !(found.is_empty() && after.is_empty());
            html! {
                <div
                    class="row"
                    role="option"
                    id=format!("{}-{index}", self.id)
                    aria-selected=move || if self.current() == Some(index) { "true" } else { "false" }
                    on:click=move |_| self.on_pick.run(index)
                >
                    <span class="grow">{title} {has_detail.then(|| html! { <small class="clip">" "{before}<b>{found}</b>{after}</small> })}</span>
                    <small>{note}</small>
                </div>
            }
        };
        html! {
            <div class="picker" role="listbox" tabindex="0" id=self.id aria-label=label hidden=move || self.choices.read().is_empty() on:mousedown=|event| event.prevent_default()>
                {live(move || self.choices.get().into_iter().enumerate().map(row).collect_view())}
            </div>
        }
        .into_any()
    }
}
