//! Countersign's browser app. It draws what the `client` crate says, and decides nothing.

mod ask;
mod changes;
mod composer;
mod devices;
mod js;
mod models;
mod plan;
mod reactive;
mod shell;
mod state;
mod text;
mod transcript;
mod welcome;
mod widgets;

use leptos::prelude::*;

// The locale macros look for their tables at `crate::i18n`.
use crate::text::tables::i18n;

fn main() {
    std::panic::set_hook(Box::new(|panic| web_sys::console::error_1(&panic.to_string().into())));
    mount_to_body(shell::Shell);
}
