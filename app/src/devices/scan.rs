//! Reads a QR code through the camera. Safari has no reader of its own, so `app/scanner` decodes it.

use std::cell::Cell;
use std::rc::Rc;

use gloo_events::EventListener;
use gloo_timers::future::TimeoutFuture;
use js_sys::{Array, Reflect};
use leptos::html::Video;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::JsCast;
use web_sys::{CanvasRenderingContext2d, HtmlCanvasElement, HtmlVideoElement, ImageData, Worker};

use crate::js::{call, get, global, literal};
use crate::text::tr;

const PAUSE_MS: u32 = 150;
/// The middle of the picture is scaled to this many pixels square.
const SIDE: usize = 640;

/// The camera is on for as long as this is shown.
#[component]
pub fn Scanner(on_result: Callback<Result<String, &'static str>>) -> impl IntoView {
    let node = NodeRef::<Video>::new();
    spawn_local(async move {
        let wish = literal(r#"{"video": {"facingMode": "environment", "width": 1280}}"#);
        let Ok(stream) = call(&global("navigator.mediaDevices"), "getUserMedia", &[wish]).await
        else {
            let cause = if window().is_secure_context() {
                tr!(no_camera)
            } else {
                tr!(camera_insecure)
            };
            return on_result.try_run(Err(cause)).unwrap_or_default();
        };
        if let Some(video) = node.try_get_untracked().flatten() {
            video.set_muted(true);
            let _ = Reflect::set(&video, &"srcObject".into(), &stream);
        }
        if let Ok(reader) = Worker::new("/countersign-scanner_loader.js") {
            watch(node, &reader)
                .await
                .into_iter()
                .for_each(|text| on_result.try_run(Ok(text)).unwrap_or_default());
            reader.terminate();
        }
        for track in call(&stream, "getTracks", &[])
            .await
            .map(|tracks| Array::from(&tracks))
            .unwrap_or_default()
        {
            let _ = call(&track, "stop", &[]).await;
        }
    });
    html! { <video node_ref=node autoplay playsinline aria-hidden="true"></video> }
}

/// Until a code has been read, or the video is no longer shown. The reader gets one picture at a time.
async fn watch(node: NodeRef<Video>, reader: &Worker) -> Option<String> {
    let answer = Rc::new(Cell::new(None::<String>));
    let latest = answer.clone();
    let _listener = EventListener::new(reader, "message", move |event| {
        latest.set(get(event, "data").as_string())
    });
    loop {
        let video = node.try_get_untracked().flatten()?;
        match answer.take() {
            Some(text) if !text.is_empty() => return Some(text),
            Some(_)
                if picture(&video).is_some_and(|picture| reader.post_message(&picture).is_ok()) => {
            }
            idle => answer.set(idle),
        }
        TimeoutFuture::new(PAUSE_MS).await;
    }
}

fn picture(video: &HtmlVideoElement) -> Option<ImageData> {
    let canvas: HtmlCanvasElement = document().create_element("canvas").ok()?.unchecked_into();
    canvas.set_width(SIDE as u32);
    canvas.set_height(SIDE as u32);
    let context: CanvasRenderingContext2d = canvas.get_context("2d").ok()??.unchecked_into();
    let (width, height, side) = (
        f64::from(video.video_width()),
        f64::from(video.video_height()),
        SIDE as f64,
    );
    let scale = side / Some(width.min(height)).filter(|shorter| *shorter > 0.0)?;
    let (width, height) = (width * scale, height * scale);
    context
        .draw_image_with_html_video_element_and_dw_and_dh(
            video,
            (side - width) / 2.0,
            (side - height) / 2.0,
            width,
            height,
        )
        .ok()?;
    context.get_image_data(0.0, 0.0, side, side).ok()
}
