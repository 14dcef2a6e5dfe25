//! A worker that reads QR codes. Its tables are 55 KB that do not compress, so they are kept out of the app's own wasm.
//!
//! It answers each `ImageData` with the code's text, or with "". Its first "" says that it is ready.

use gloo_events::EventListener;
use wasm_bindgen::prelude::*;
use web_sys::{DedicatedWorkerGlobalScope, ImageData, MessageEvent};

#[wasm_bindgen(start)]
fn start() {
    let scope = || js_sys::global().unchecked_into::<DedicatedWorkerGlobalScope>();
    let answer =
        move |text: Option<String>| drop(scope().post_message(&text.unwrap_or_default().into()));
    let on_picture = move |event: &web_sys::Event| {
        answer(read(
            &event
                .unchecked_ref::<MessageEvent>()
                .data()
                .unchecked_into(),
        ))
    };
    EventListener::new(&scope(), "message", on_picture).forget();
    answer(None);
}

fn read(image: &ImageData) -> Option<String> {
    let (width, height, pixels) = (
        image.width() as usize,
        image.height() as usize,
        image.data(),
    );
    let mut picture = rqrr::PreparedImage::prepare_from_greyscale(width, height, |x, y| {
        pixels[(y * width + x) * 4 + 1]
    });
    picture
        .detect_grids()
        .iter()
        .find_map(|grid| Some(grid.decode().ok()?.1))
}
