//! Effects and memos that box their closures. Leptos would otherwise put a copy of its machinery in the wasm for each.

use leptos::prelude::*;

/// What `work` returns is dropped.
pub fn effect<T>(mut work: impl FnMut() -> T + 'static) {
    boxed_effect(Box::new(move || drop(work())));
}

#[inline(never)]
fn boxed_effect(work: Box<dyn FnMut()>) {
    Effect::new(work);
}

pub fn memo<T: PartialEq + Send + Sync + 'static>(compute: impl Fn() -> T + Send + Sync + 'static) -> Memo<T> {
    boxed_memo(Box::new(compute))
}

#[inline(never)]
fn boxed_memo<T: PartialEq + Send + Sync + 'static>(compute: Box<dyn Fn() -> T + Send + Sync>) -> Memo<T> {
    Memo::new(move |_| compute())
}
