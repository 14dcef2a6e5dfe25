//! The files of the message that is being written: pasted, dropped, picked or photographed.

use client::composer::is_long_paste;
use icondata_lu::{LuTextCursorInput, LuX};
use js_sys::Array;
use leptos::prelude::*;
use leptos::task::spawn_local;
use protocol::limits::{ATTACHMENTS, MESSAGE_BYTES};
use protocol::{Attachment, Refusal, sanitize};
use wasm_bindgen::JsValue;
use web_sys::{Event, HtmlInputElement};

use super::AttachmentChip;
use super::read::read_file;
use crate::browser::{self, js};
use crate::state::{App, use_app};
use crate::text::{explain, t};
use crate::ui::{IconButton, Spinner};

/// Takes in files for the message box. [`TrayContents`] shows them.
#[derive(Clone, Copy)]
pub struct Tray {
    app: App,
    /// How many batches of files are still being read.
    reading: RwSignal<usize>,
    /// Whether files are being dragged over the page.
    pub is_dragging: RwSignal<bool>,
}

impl Tray {
    /// Makes a tray, which takes files that are dropped anywhere on the page.
    pub fn new(app: App) -> Self {
        let tray = Self {
            app,
            reading: RwSignal::new(0),
            is_dragging: RwSignal::new(false),
        };
        for event in ["dragover", "dragleave", "drop"] {
            browser::intercept_on_document(event, move |event| tray.on_drag(event));
        }
        tray
    }

    pub fn is_reading(self) -> bool {
        self.reading.get() > 0
    }

    /// Opens the browser's file picker.
    pub fn choose_files(self) {
        browser::click("#files");
    }

    /// Opens a phone's camera.
    pub fn take_photo(self) {
        browser::click("#camera");
    }

    /// Attaches files or a long text that are pasted. Any other paste goes into the field.
    pub fn on_paste(self, event: &Event) {
        let clipboard = js::get(event, "clipboardData");
        let text = js::call_now(&clipboard, "getData", &["text/plain".into()]).unwrap_or_default();
        let text = text.as_string().unwrap_or_default();

        let has_files = js::get(&js::get(&clipboard, "files"), "length").is_truthy();
        // Office programs put a picture of the text beside the text.
        let is_document = !text.is_empty() && has_type(&clipboard, "text/html");

        if has_files && !is_document {
            event.prevent_default();
            self.add_files(&clipboard);
        } else if is_long_paste(&text, &self.app.screen.read_untracked()) {
            event.prevent_default();
            let name = t!("pasted-text");
            let session_id = self.app.session_id.get_untracked();
            self.attach(&session_id, &name, Attachment::new(&name, text.into()));
        }
    }

    fn on_drag(self, event: &Event) {
        let transfer = js::get(event, "dataTransfer");
        if !transfer.is_truthy() || !has_type(&transfer, "Files") {
            return;
        }
        event.prevent_default();
        self.is_dragging.set(event.type_() == "dragover");
        if event.type_() == "drop" {
            self.add_files(&transfer);
        }
    }

    /// Reads and attaches the `files` of an input, a paste or a drop.
    fn add_files(self, source: &JsValue) {
        // One more than the limit is enough to be told about the limit.
        let files = Array::from(&js::get(source, "files")).slice(0, ATTACHMENTS as u32 + 1);
        let session_id = self.app.session_id.get_untracked();
        self.app.error.set(None);

        self.reading.update(|count| *count += 1);
        spawn_local(async move {
            for file in files {
                let name = js::get_string(&file, "name");
                let attachment = read_file(&name, file).await;
                self.attach(&session_id, &name, attachment);
            }
            self.reading.try_update(|count| *count -= 1);
        });
    }

    /// Adds what was read to a session's message box, or tells the user why it was not added.
    fn attach(self, session_id: &str, name: &str, attachment: Result<Attachment, Refusal>) {
        let result = attachment.and_then(|attachment| self.app.attach(session_id, attachment));
        if let Err(refusal) = result {
            let error = t!(
                "not-attached",
                name = sanitize(name),
                cause = explain(&refusal)
            );
            self.app.error.set(Some(error));
        }
    }
}

/// Says whether a `DataTransfer` holds data of a type.
fn has_type(transfer: &JsValue, data_type: &str) -> bool {
    Array::from(&js::get(transfer, "types")).includes(&data_type.into(), 0)
}

/// The attachments in the message box, and the hidden inputs that pick more.
#[component]
pub fn TrayContents(tray: Tray) -> impl IntoView {
    let app = use_app();
    let keys = Memo::new(move |_| app.attachment_keys(&app.session_id.read()));
    let on_change = move |event: Event| {
        let input = event_target::<HtmlInputElement>(&event);
        tray.add_files(&input);
        input.set_value("");
    };

    view! {
        <div class="chips">
            <For each=move || keys.get() key=String::clone let:draft_key>
                <AttachedFile draft_key />
            </For>
            <Show when=move || tray.is_reading()>
                <Spinner />
            </Show>
        </div>
        <input type="file" id="files" hidden multiple on:change=on_change />
        <input
            type="file"
            id="camera"
            hidden
            accept="image/*"
            capture="environment"
            on:change=on_change
        />
    }
}

#[component]
fn AttachedFile(draft_key: String) -> impl IntoView {
    let app = use_app();
    let attachment = app.attachment(&draft_key);
    let fits_in_message =
        !attachment.is_image() && (1..MESSAGE_BYTES).contains(&attachment.data.len());
    let draft_key = StoredValue::new(draft_key);

    let remove = move || app.discard_draft(&draft_key.get_value());
    let move_into_text = move || {
        let session_id = app.session_id.get();
        let attachment = app.attachment(&draft_key.get_value());
        app.set_draft(&session_id, app.draft(&session_id) + attachment.text());
        remove();
    };

    view! {
        <div class="row attached">
            <AttachmentChip attachment />
            <Show when=move || fits_in_message>
                <IconButton
                    icon=LuTextCursorInput
                    label=move || t!("unfold-paste")
                    on_click=move_into_text
                />
            </Show>
            <IconButton icon=LuX label=move || t!("remove") on_click=remove />
        </div>
    }
}
