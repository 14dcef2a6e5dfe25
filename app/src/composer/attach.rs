//! Files for the message that is being written: pasted, dropped, picked or photographed.

use client::composer::is_long_paste;
use gloo_events::{EventListener, EventListenerOptions};
use icondata_lu::{LuTextCursorInput, LuX};
use js_sys::{Array, Reflect, Uint8Array};
use leptos::prelude::*;
use leptos::task::spawn_local;
use protocol::limits::{ATTACHMENT_BYTES, ATTACHMENTS, IMAGE_BYTES, MESSAGE_BYTES};
use protocol::{Attachment, Reason, Refusal};
use wasm_bindgen::JsValue;

use crate::js::{call, construct, get, global, literal};
use crate::reactive::memo;
use crate::state::App;
use crate::text::{explain, label, tr};
use crate::transcript::chip;
use crate::widgets::{icon_button, live, spinner, when};

/// Providers scale a longer side down themselves, or refuse it.
const IMAGE_SIDE: f64 = 2000.0;
/// The first revision of the protocol with attachments. An older host would drop them without a word.
const REVISION: u32 = 3;

#[derive(Clone, Copy)]
pub struct Tray {
    app: App,
    /// How many files are still being read.
    pub reading: RwSignal<usize>,
    pub is_dragging: RwSignal<bool>,
}

impl Tray {
    /// Files may be dropped anywhere on the page.
    pub fn new(app: App) -> Self {
        let tray = Self {
            app,
            reading: RwSignal::new(0),
            is_dragging: RwSignal::new(false),
        };
        let on_drag = move |event: &web_sys::Event| {
            let data = get(event, "dataTransfer");
            if data.is_truthy() && Array::from(&get(&data, "types")).includes(&"Files".into(), 0) {
                event.prevent_default();
                tray.is_dragging.set(event.type_() == "dragover");
                (event.type_() == "drop").then(|| tray.take(&data));
            }
        };
        let listen = |name: &'static str| {
            EventListener::new_with_options(
                &document(),
                name,
                EventListenerOptions::enable_prevent_default(),
                on_drag,
            )
        };
        StoredValue::new_local(["dragover", "dragleave", "drop"].map(listen));
        tray
    }

    pub fn paste(self, event: &web_sys::Event) {
        let data = get(event, "clipboardData");
        let text = crate::js::call_now(&data, "getData", &["text/plain".into()])
            .ok()
            .and_then(|text| text.as_string())
            .unwrap_or_default();
        // Office programs put a picture of the text beside the text.
        let has_files = get(&get(&data, "files"), "length").is_truthy();
        let is_document =
            !text.is_empty() && Array::from(&get(&data, "types")).includes(&"text/html".into(), 0);
        if has_files && !is_document {
            event.prevent_default();
            self.take(&data);
        } else if is_long_paste(&text, &self.app.screen.read_untracked()) && self.is_possible() {
            event.prevent_default();
            self.keep(
                &self.app.session_id.get_untracked(),
                tr!(pasted_text),
                Attachment::new(tr!(pasted_text), text.into()),
            );
        }
    }

    /// `source` has `files`, as an input and a drop do.
    pub fn take(self, source: &JsValue) {
        let (files, session_id) = (
            Array::from(&get(source, "files")).slice(0, ATTACHMENTS as u32 + 1),
            self.app.session_id.get_untracked(),
        );
        if !self.is_possible() {
            return self.app.problem.set(Some(tr!(error_old_host).to_owned()));
        }
        self.app.problem.set(None);
        self.reading.update(|count| *count += 1);
        spawn_local(async move {
            for file in files {
                let name = get(&file, "name").as_string().unwrap_or_default();
                self.keep(&session_id, &name, read(&name, file).await);
            }
            self.reading.try_update(|count| *count -= 1);
        });
    }

    pub fn view(self) -> AnyView {
        let app = self.app;
        let keys = memo(move || app.attachment_keys(&app.session_id.read()));
        let item = move |key: String| {
            let (attachment, key) = (app.attachment(&key), StoredValue::new(key));
            let can_unfold =
                !attachment.is_image() && (1..MESSAGE_BYTES).contains(&attachment.data.len());
            let unfold = move || {
                let (key, session_id) = (key.get_value(), app.session_id.get_untracked());
                app.set_draft(
                    &session_id,
                    app.draft(&session_id) + app.attachment(&key).text(),
                );
                app.discard_draft(&key);
            };
            html! {
                <div class="row attached">
                    {chip(attachment)}
                    {can_unfold.then(|| icon_button(LuTextCursorInput, label!(unfold_paste), unfold))}
                    {icon_button(LuX, label!(remove), move || app.discard_draft(&key.get_value()))}
                </div>
            }
        };
        let chooser = move |id: &'static str, is_camera: bool| {
            let on_change = move |event: web_sys::Event| {
                let input = event_target::<web_sys::HtmlInputElement>(&event);
                self.take(&input);
                input.set_value("");
            };
            html! { <input type="file" id=id hidden multiple=!is_camera accept=is_camera.then_some("image/*") capture=is_camera.then_some("environment") on:change=on_change /> }
        };
        html! {
            <div class="chips">{live(move || keys.get().into_iter().map(item).collect_view())} {when(move || self.reading.get() > 0, spinner)}</div>
            {chooser("files", false)}
            {chooser("camera", true)}
        }
        .into_any()
    }

    fn is_possible(self) -> bool {
        self.app
            .host
            .read_untracked()
            .as_ref()
            .is_none_or(|host| host.revision >= REVISION)
    }

    fn keep(self, session_id: &str, name: &str, attachment: Result<Attachment, Refusal>) {
        if let Err(refusal) =
            attachment.and_then(|attachment| self.app.attach(session_id, attachment))
        {
            self.app.problem.set(Some(tr!(
                not_attached,
                protocol::sanitize(name),
                explain(&refusal)
            )));
        }
    }
}

async fn read(name: &str, mut file: JsValue) -> Result<Attachment, Refusal> {
    let unreadable = |_| Refusal::new(Reason::AttachmentType, "");
    if number(&file, "size") > ATTACHMENT_BYTES as f64 {
        return Err(Attachment::too_large());
    }
    if get(&file, "type")
        .as_string()
        .is_some_and(|kind| kind.starts_with("image/") && !kind.contains("svg"))
    {
        file = fitted(file).await.map_err(unreadable)?;
    }
    Attachment::new(
        name,
        Uint8Array::new(&call(&file, "arrayBuffer", &[]).await.map_err(unreadable)?)
            .to_vec()
            .into(),
    )
}

/// An image that a provider would refuse becomes a JPEG that it takes. A damaged one fails here.
async fn fitted(file: JsValue) -> Result<JsValue, JsValue> {
    let picture = call(
        &global("window"),
        "createImageBitmap",
        std::slice::from_ref(&file),
    )
    .await?;
    let sides = ["width", "height"].map(|side| number(&picture, side));
    let scale = (IMAGE_SIDE / sides[0].max(sides[1])).min(1.0);
    let is_usual = ["image/png", "image/jpeg", "image/gif", "image/webp"]
        .into_iter()
        .any(|kind| get(&file, "type") == kind);
    if scale == 1.0 && is_usual && number(&file, "size") <= IMAGE_BYTES as f64 {
        return Ok(file);
    }
    let [width, height] = sides.map(|side| JsValue::from((side * scale).ceil()));
    let canvas = construct("OffscreenCanvas", &[width.clone(), height.clone()])?;
    let (pen, area) = (
        call(&canvas, "getContext", &["2d".into()]).await?,
        [0.into(), 0.into(), width, height],
    );
    Reflect::set(&pen, &"fillStyle".into(), &"white".into())?;
    call(&pen, "fillRect", &area).await?;
    call(&pen, "drawImage", &[&[picture][..], &area].concat()).await?;
    call(
        &canvas,
        "convertToBlob",
        &[literal(r#"{"type": "image/jpeg", "quality": 0.88}"#)],
    )
    .await
}

fn number(object: &JsValue, name: &str) -> f64 {
    get(object, name).as_f64().unwrap_or_default()
}
