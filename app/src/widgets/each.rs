//! Leptos's `For`, with one copy of its machinery for every list.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use leptos::prelude::*;

type Row = (u64, Box<dyn FnOnce() -> AnyView + Send>);

#[component]
pub fn Each<Items: IntoIterator<Item = T>, T: Send + 'static, Key: Hash, View: IntoAny>(
    each: impl Fn() -> Items + Send + 'static,
    key: impl Fn(&T) -> Key + Send + 'static,
    children: impl Fn(T) -> View + Send + Sync + 'static,
) -> impl IntoView {
    let children = Arc::new(children);
    let row = move |item: T| -> Row {
        let (mut hasher, children) = (DefaultHasher::new(), children.clone());
        key(&item).hash(&mut hasher);
        (hasher.finish(), Box::new(move || children(item).into_any()))
    };
    rows(Box::new(move || each().into_iter().map(&row).collect()))
}

#[inline(never)]
fn rows(each: Box<dyn Fn() -> Vec<Row> + Send>) -> AnyView {
    view! { <For each key=|(key, _)| *key children=|(_, draw)| draw() /> }.into_any()
}
