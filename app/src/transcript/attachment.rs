//! An attachment: a chip that opens to the image or the text.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use icondata_lu::{LuFileText, LuImage};
use leptos::prelude::*;
use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::{Attachment, sanitize, shorten};

use crate::reactive::effect;
use crate::shell::use_page;
use crate::state::use_app;
use crate::text::{label, size, unanswered};
use crate::widgets::{Dialog, icon, live};

const CHARS_SHOWN: usize = 100_000;

pub fn chip(attachment: Attachment) -> AnyView {
    let (page, name, size, is_image) = (
        use_page(),
        sanitize(&attachment.name),
        size(attachment.size),
        attachment.is_image(),
    );
    let whole = loaded(attachment.clone(), is_image);
    let picture = move || match whole.get() {
        Ok(image) if is_image => html! { <img alt="" src=address(&image) /> }.into_any(),
        _ => icon(if is_image { LuImage } else { LuFileText }),
    };
    let open = move |_| {
        page.attachment
            .set(Some(whole.get().unwrap_or(attachment.clone())))
    };
    html! { <button type="button" class="chip" on:click=open>{live(picture)} <span class="clip">{name}</span> <small>{size}</small></button> }.into_any()
}

#[component]
pub fn AttachmentDialog() -> impl IntoView {
    let (page, is_open) = (use_page(), RwSignal::new(false));
    effect(move || is_open.set(page.attachment.read().is_some()));
    let contents = move || {
        let attachment = page.attachment.get_untracked().unwrap_or_default();
        let (name, whole) = (sanitize(&attachment.name), loaded(attachment, true));
        let body = move || match whole.get() {
            Ok(image) if image.is_image() => {
                html! { <img class="wide whole" alt=image.name.clone() src=address(&image) /> }
                    .into_any()
            }
            text => {
                let text = text.map_or_else(
                    |cause| cause,
                    |text| sanitize(&shorten(text.text(), CHARS_SHOWN)),
                );
                html! { <pre class="wide output" tabindex="0">{text}</pre> }.into_any()
            }
        };
        html! { <code class="wrap">{name}</code> {live(body)} }
    };
    html! { <Dialog title=label!(attachment) is_open>{contents()}</Dialog> }
}

/// With its data, which the host has once it has given it an id; or why not.
fn loaded(attachment: Attachment, is_wanted: bool) -> Signal<Result<Attachment, String>> {
    let (has_data, id) = (
        attachment.data.len() == attachment.size as usize,
        attachment.id.clone(),
    );
    let asked = use_app().inspect(move || {
        (is_wanted && !has_data && !id.is_empty()).then(|| Query::Attachment(id.clone()))
    });
    Signal::derive(move || match asked.answer.get() {
        _ if has_data => Ok(attachment.clone()),
        Some(Answer::Attachment(whole)) => Ok(whole),
        other => Err(unanswered(other)),
    })
}

fn address(image: &Attachment) -> String {
    format!(
        "data:{};base64,{}",
        image.media_type,
        BASE64_STANDARD.encode(&image.data)
    )
}
