//! The app's words. `locales/` has them in each language.

use std::fmt::Display;

use client::Decided;
use js_sys::Date;
use leptos::prelude::document;
use protocol::inspected::Answer;
use protocol::{Reason, Refusal};

include!(concat!(env!("OUT_DIR"), "/texts.rs"));

thread_local! {
    static TEXTS: [Vec<&'static str>; 2] = PACKED.map(|texts| texts.split('\u{1f}').collect());
}

/// The text for a key, in the current language. Each further argument takes the place of a `{}`.
macro_rules! tr {
    ($key:ident) => {
        $crate::text::text_of($crate::text::Key::$key)
    };
    ($key:ident, $($value:expr),+) => {
        $crate::text::fill($crate::text::tr!($key), &[$(&$value),+])
    };
}

/// The same as a signal, for a view.
macro_rules! label {
    ($key:ident) => {
        $crate::text::label_of($crate::text::Key::$key)
    };
}

pub(crate) use {label, tr};

pub type Label = leptos::prelude::Signal<&'static str>;

#[inline(never)]
pub fn text_of(key: Key) -> &'static str {
    TEXTS.with(|texts| texts[usize::from(crate::state::is_chinese())][key as usize])
}

#[inline(never)]
pub fn label_of(key: Key) -> Label {
    Label::derive(move || text_of(key))
}

pub fn fill(template: &str, values: &[&dyn Display]) -> String {
    let values = values
        .iter()
        .map(ToString::to_string)
        .chain([String::new()]);
    template
        .split("{}")
        .zip(values)
        .flat_map(|(text, value)| [text.to_owned(), value])
        .collect()
}

/// A message of the host's, in the user's language.
pub fn from_host(english: &str) -> String {
    if crate::state::is_chinese() {
        wording::in_chinese(english)
    } else {
        english.to_owned()
    }
}

pub fn explain(refusal: &Refusal) -> String {
    let text = match refusal.reason() {
        Reason::EmptyMessage => tr!(error_empty),
        Reason::TooLarge => tr!(error_too_large),
        Reason::QueueFull => tr!(error_queue_full),
        Reason::NoSuchSession => tr!(error_no_session),
        Reason::NoSuchPlan => tr!(error_no_plan),
        Reason::NoSuchAsk => tr!(error_no_ask),
        Reason::ItemGone => tr!(error_item_gone),
        Reason::AlreadySettled => tr!(error_settled),
        Reason::Busy => tr!(error_busy),
        Reason::RunEnded => tr!(error_run_ended),
        Reason::StalePreview => tr!(error_stale_preview),
        Reason::Storage => tr!(error_storage),
        Reason::Forbidden => tr!(error_forbidden),
        Reason::BadLink => tr!(error_bad_link),
        Reason::UnknownDevice => tr!(error_unknown_device),
        Reason::AttachmentSize => tr!(error_attachment_size),
        Reason::AttachmentType => tr!(error_attachment_type),
        _ => return from_host(&refusal.message),
    };
    text.to_owned()
}

/// What stands in for the answer to an inspection: the refusal, or why none has come.
pub fn unanswered(answer: Option<Answer>) -> String {
    match answer {
        Some(Answer::Refusal(refusal)) => explain(&refusal),
        _ if crate::state::use_app().is_online() => tr!(loading).to_owned(),
        _ => tr!(unreachable).to_owned(),
    }
}

pub fn folder_name(path: &str) -> String {
    path.rsplit('/')
        .find(|part| !part.is_empty())
        .unwrap_or(path)
        .to_owned()
}

pub fn title_or_new(title: &str) -> String {
    if title.is_empty() {
        tr!(new_session)
    } else {
        title
    }
    .to_owned()
}

pub fn size(bytes: u32) -> String {
    match bytes {
        ..1024 => format!("{bytes} B"),
        1024..0x10_0000 => format!("{} KB", bytes >> 10),
        _ => format!("{}.{} MB", bytes >> 20, ((bytes & 0xf_ffff) * 10) >> 20),
    }
}

pub fn age(at: i64) -> String {
    match (Date::now() as i64 - at) / 60_000 {
        ..1 => tr!(just_now).to_owned(),
        minutes @ 1..60 => tr!(minutes, minutes),
        minutes @ 60..1440 => tr!(hours, minutes / 60),
        minutes => tr!(days, minutes / 1440),
    }
}

/// The time alone, if it is today.
pub fn moment(at: i64) -> String {
    let date = Date::new(&(at as f64).into());
    let is_today = date.to_date_string() == Date::new_0().to_date_string();
    let options = if is_today {
        r#"{"timeStyle": "short"}"#
    } else {
        r#"{"timeStyle": "short", "dateStyle": "medium"}"#
    };
    let language = document()
        .document_element()
        .and_then(|root| root.get_attribute("lang"))
        .unwrap_or("en".to_owned());
    date.to_locale_string(&language, &crate::js::literal(options))
        .into()
}

pub fn decided(Decided { device, at }: &Decided) -> String {
    device.as_ref().map_or_else(
        || tr!(by_script, moment(*at)),
        |device| tr!(by_device, device, moment(*at)),
    )
}

/// With its thousands set apart.
pub fn count(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", count(number / 1000), number % 1000)
    }
}

/// The first few of `count` paths, and how many more there are.
pub fn named(paths: &[String], count: u32) -> String {
    const PATHS_NAMED: usize = 20;
    let shown = &paths[..paths.len().min(PATHS_NAMED)];
    match count as usize - shown.len() {
        0 => client::ask::reveal(&shown.join(tr!(comma))),
        more => tr!(and_more, client::ask::reveal(&shown.join(tr!(comma))), more),
    }
}
