//! Views that follow signals. Each has one copy of its machinery in the wasm, however often it is used.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use leptos::prelude::*;

use crate::reactive::memo;

type Row = (u64, Box<dyn FnOnce() -> AnyView + Send>);

/// Draws `view` again whenever a signal that it reads changes. A bare closure in a view does the same, but brings its own
/// copy of that machinery into the wasm.
pub fn live<V: IntoAny>(mut view: impl FnMut() -> V + Send + 'static) -> AnyView {
    boxed_live(Box::new(move || view().into_any()))
}

#[inline(never)]
fn boxed_live(view: Box<dyn FnMut() -> AnyView + Send>) -> AnyView {
    view.into_any()
}

/// Shows `view` while `condition` holds, and builds it only when that changes.
pub fn when(
    condition: impl Fn() -> bool + Send + Sync + 'static,
    view: impl Fn() -> AnyView + Send + Sync + 'static,
) -> AnyView {
    boxed_when(Box::new(condition), Box::new(view))
}

fn boxed_when(
    condition: Box<dyn Fn() -> bool + Send + Sync>,
    view: Box<dyn Fn() -> AnyView + Send + Sync>,
) -> AnyView {
    let holds = memo(condition);
    live(move || holds.get().then(|| untrack(&view)))
}

/// Leptos's `For`.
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
