//! Times, sizes, numbers and paths, as a user reads them.

use client::Decided;
use client::ask::reveal;
use js_sys::Date;
use leptos::prelude::document;

use super::t;
use crate::browser::js;

/// A longer list of paths ends with how many more there are.
const PATHS_LISTED: usize = 20;

const KILOBYTE: u32 = 1024;
const MEGABYTE: u32 = 1024 * KILOBYTE;

/// Returns the last part of a path.
pub fn folder_name(path: &str) -> String {
    let name = path.rsplit('/').find(|part| !part.is_empty());
    name.unwrap_or(path).to_owned()
}

/// Returns a session's title, or what stands in for it until there is one.
pub fn session_title(title: &str) -> String {
    if title.is_empty() {
        t!("new-session")
    } else {
        title.to_owned()
    }
}

/// Returns a size such as "12 KB" or "1.5 MB", rounded down.
pub fn file_size(bytes: u32) -> String {
    match bytes {
        ..KILOBYTE => format!("{bytes} B"),
        KILOBYTE..MEGABYTE => format!("{} KB", bytes / KILOBYTE),
        MEGABYTE.. => {
            let tenths = bytes % MEGABYTE * 10 / MEGABYTE;
            format!("{}.{tenths} MB", bytes / MEGABYTE)
        }
    }
}

/// Says how long ago a time was. Times are milliseconds since 1970.
pub fn age(at: i64) -> String {
    let minutes = (Date::now() as i64 - at) / 60_000;
    match minutes {
        ..1 => t!("just-now"),
        1..60 => t!("minutes", count = minutes),
        60..1440 => t!("hours", count = minutes / 60),
        1440.. => t!("days", count = minutes / 1440),
    }
}

/// Returns a date and a time, or the time alone if it is today.
pub fn date_time(at: i64) -> String {
    let date = Date::new(&(at as f64).into());
    let is_today = date.to_date_string() == Date::new_0().to_date_string();
    let options = if is_today {
        r#"{"timeStyle": "short"}"#
    } else {
        r#"{"timeStyle": "short", "dateStyle": "medium"}"#
    };

    let root = document().document_element();
    let locale = root.and_then(|root| root.get_attribute("lang"));
    date.to_locale_string(locale.as_deref().unwrap_or("en"), &js::json(options))
        .into()
}

/// Says who settled a card, and when.
pub fn decided_by(decided: &Decided) -> String {
    let time = date_time(decided.at);
    match decided.device.as_deref() {
        Some(device) => t!("by-device", device = device, time = time),
        None => t!("by-script", time = time),
    }
}

/// Returns a number with commas between its thousands.
pub fn thousands(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", thousands(number / 1000), number % 1000)
    }
}

/// Lists the first few of `total` paths, and says how many more there are.
pub fn path_list(paths: &[String], total: usize) -> String {
    let listed = &paths[..paths.len().min(PATHS_LISTED)];
    let names = reveal(&listed.join(&t!("comma")));
    match total.saturating_sub(listed.len()) {
        0 => names,
        more => t!("and-more", names = names, count = more),
    }
}
