//! This browser's preferences. They are in localStorage, which can be read before anything is drawn.

use leptos::prelude::*;

use crate::reactive::effect;

thread_local! {
    static VALUES: [ArcRwSignal<String>; 3] = Setting::ALL.map(|setting| ArcRwSignal::new(setting.load()));
}

/// An empty value means the default.
#[derive(Clone, Copy)]
pub enum Setting {
    /// "en" or "zh".
    Language,
    /// "light" or "dark".
    Theme,
    /// "steer".
    EnterKey,
}

impl Setting {
    const ALL: [Self; 3] = [Self::Language, Self::Theme, Self::EnterKey];

    pub fn get(self) -> String {
        VALUES.with(|values| values[self as usize].get())
    }

    /// Whether Enter steers and Ctrl+Enter queues, in place of the other way round.
    pub fn is_enter_swapped() -> bool {
        Self::EnterKey.get() == "steer"
    }

    /// If it cannot be stored, it still holds for this visit.
    pub fn set(self, value: String) {
        let _ = window()
            .local_storage()
            .ok()
            .flatten()
            .map(|storage| storage.set_item(self.key(), &value));
        VALUES.with(|values| values[self as usize].set(value));
    }

    fn load(self) -> String {
        window()
            .local_storage()
            .ok()
            .flatten()
            .and_then(|storage| storage.get_item(self.key()).ok()?)
            .unwrap_or_default()
    }

    fn key(self) -> &'static str {
        [
            "countersign.language",
            "countersign.theme",
            "countersign.enter",
        ][self as usize]
    }
}

pub fn is_chinese() -> bool {
    let chosen = Some(Setting::Language.get()).filter(|language| !language.is_empty());
    let language = chosen
        .or_else(|| window().navigator().language())
        .unwrap_or_default();
    language.starts_with("zh")
}

/// Keeps the page's own attributes in line with the settings.
pub(super) fn apply() {
    effect(|| {
        let root = document().document_element()?;
        root.set_attribute("lang", if is_chinese() { "zh-Hans" } else { "en" })
            .ok()?;
        root.set_attribute("data-theme", &Setting::Theme.get()).ok()
    });
}
