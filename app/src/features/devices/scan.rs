//! Reads a QR code through the camera.
//!
//! Safari has no reader of its own, so the worker in `app/scanner` decodes the pictures. It is
//! fetched only when it is needed.

use std::cell::Cell;
use std::rc::Rc;

use gloo_events::EventListener;
use gloo_timers::future::TimeoutFuture;
use i18n::{Message, message};
use js_sys::{Array, Reflect};
use leptos::html::Video;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{CanvasRenderingContext2d, HtmlCanvasElement, HtmlVideoElement, ImageData, Worker};

use crate::browser::js;

/// The time between two pictures.
const PAUSE_MS: u32 = 150;

/// The worker is given up on after this long with no answer, its download included.
const PATIENCE_MS: u32 = 30_000;

/// The middle of the picture is scaled to a square with this many pixels to a side.
const SIDE: f64 = 640.0;

/// Shows what the camera sees. The camera is on for as long as this is on the page.
#[component]
pub fn Scanner(
    /// This gets the text of the code, or why none can be read.
    #[prop(into)]
    on_result: Callback<Result<String, Message>>,
) -> impl IntoView {
    let node = NodeRef::<Video>::new();
    spawn_local(scan(node, on_result));

    view! { <video node_ref=node autoplay playsinline aria-hidden="true"></video> }
}

async fn scan(node: NodeRef<Video>, on_result: Callback<Result<String, Message>>) {
    let stream = match start_camera().await {
        Ok(stream) => stream,
        Err(cause) => {
            on_result.try_run(Err(cause));
            return;
        }
    };
    if let Some(video) = node.try_get_untracked().flatten() {
        video.set_muted(true);
        let _ = Reflect::set(&video, &"srcObject".into(), &stream);
    }

    if let Ok(worker) = Worker::new("/countersign-scanner_loader.js") {
        if let Some(result) = read_code(node, &worker).await {
            on_result.try_run(result);
        }
        worker.terminate();
    }
    stop_camera(&stream);
}

async fn start_camera() -> Result<JsValue, Message> {
    let constraints = js::json(r#"{"video": {"facingMode": "environment", "width": 1280}}"#);
    match js::call(
        &js::global("navigator.mediaDevices"),
        "getUserMedia",
        &[constraints],
    )
    .await
    {
        Ok(stream) => Ok(stream),
        Err(_) if window().is_secure_context() => Err(message!("no-camera")),
        Err(_) => Err(message!("camera-insecure")),
    }
}

fn stop_camera(stream: &JsValue) {
    let Ok(tracks) = js::call_now(stream, "getTracks", &[]) else {
        return;
    };
    for track in Array::from(&tracks) {
        let _ = js::call_now(&track, "stop", &[]);
    }
}

/// Gives the worker one picture at a time, until it reads a code or fails. The result is `None` if
/// the video leaves the page first.
async fn read_code(node: NodeRef<Video>, worker: &Worker) -> Option<Result<String, Message>> {
    // This is `None` while the worker is busy, and empty if it is ready for another picture.
    let answer = Rc::new(Cell::new(None::<String>));
    let _listener = EventListener::new(worker, "message", {
        let answer = answer.clone();
        move |event| answer.set(js::get(event, "data").as_string())
    });
    let has_failed = Rc::new(Cell::new(false));
    let _error_listener = EventListener::new(worker, "error", {
        let has_failed = has_failed.clone();
        move |_| has_failed.set(true)
    });

    let mut silent_ms = 0;
    loop {
        let video = node.try_get_untracked().flatten()?;
        if has_failed.get() || silent_ms > PATIENCE_MS {
            return Some(Err(message!("no-qr-reader")));
        }
        if let Some(text) = answer.take() {
            if !text.is_empty() {
                return Some(Ok(text));
            }
            silent_ms = 0;
            let is_sent =
                take_picture(&video).is_some_and(|picture| worker.post_message(&picture).is_ok());
            if !is_sent {
                answer.set(Some(text));
            }
        }
        TimeoutFuture::new(PAUSE_MS).await;
        silent_ms += PAUSE_MS;
    }
}

/// Returns the middle of the video's current frame, once the video has one.
fn take_picture(video: &HtmlVideoElement) -> Option<ImageData> {
    let shorter_side = video.video_width().min(video.video_height());
    if shorter_side == 0 {
        return None;
    }
    let scale = SIDE / f64::from(shorter_side);
    let width = f64::from(video.video_width()) * scale;
    let height = f64::from(video.video_height()) * scale;

    let canvas: HtmlCanvasElement = document().create_element("canvas").ok()?.unchecked_into();
    canvas.set_width(SIDE as u32);
    canvas.set_height(SIDE as u32);
    let context: CanvasRenderingContext2d = canvas.get_context("2d").ok()??.unchecked_into();

    let left = (SIDE - width) / 2.0;
    let top = (SIDE - height) / 2.0;
    context
        .draw_image_with_html_video_element_and_dw_and_dh(video, left, top, width, height)
        .ok()?;
    context.get_image_data(0.0, 0.0, SIDE, SIDE).ok()
}
