//! Countersign's browser app. It draws what the `client` crate says, and decides nothing.

#[macro_use]
extern crate markup;

mod agent;
mod ask;
mod changes;
mod composer;
mod devices;
mod element;
mod js;
mod keyboard;
mod library;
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
use wasm_bindgen::prelude::wasm_bindgen;

#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| {
        web_sys::console::error_1(&panic.to_string().into())
    }));
    mount_to_body(shell::Shell);
}
