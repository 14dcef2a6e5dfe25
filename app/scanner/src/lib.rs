//! A worker that reads QR codes.
//!
//! Its tables are 55 KB that do not compress, so they are kept out of the app's own wasm. It
//! answers each `ImageData` with the code's text, or with "". Its first "" says that it is ready.

use gloo_events::EventListener;
use wasm_bindgen::prelude::*;
use web_sys::{DedicatedWorkerGlobalScope, ImageData, MessageEvent};

#[wasm_bindgen(start)]
fn start() {
    let listener = EventListener::new(&worker_scope(), "message", |event| {
        let image = event.unchecked_ref::<MessageEvent>().data();
        let text = read_qr_code(&image.unchecked_into());
        answer(&text.unwrap_or_default());
    });
    listener.forget();
    answer("");
}

fn worker_scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

fn answer(text: &str) {
    let _ = worker_scope().post_message(&text.into());
}

/// Returns the text of the first code in the image that can be read.
fn read_qr_code(image: &ImageData) -> Option<String> {
    let width = image.width() as usize;
    let height = image.height() as usize;
    let pixels = image.data();

    // A pixel has four bytes, and its green one stands in for its brightness.
    let brightness = |x: usize, y: usize| pixels[(y * width + x) * 4 + 1];
    let mut prepared = rqrr::PreparedImage::prepare_from_greyscale(width, height, brightness);

    for grid in prepared.detect_grids() {
        if let Ok((_, text)) = grid.decode() {
            return Some(text);
        }
    }
    None
}
