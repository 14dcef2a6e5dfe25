//! The browser's observers, tied to the life of a component.

use js_sys::Array;
use leptos::html::Div;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{IntersectionObserver, IntersectionObserverEntry, ResizeObserver};

/// An observer at work, which stops when this is dropped. An effect keeps it as its value.
struct Observation {
    disconnect: Box<dyn Fn()>,
    _callback: Closure<dyn Fn(Array)>,
}

impl Drop for Observation {
    fn drop(&mut self) {
        (self.disconnect)();
    }
}

/// Calls `on_change` when `node` first has a size, and whenever that size changes.
pub fn on_resize(node: NodeRef<Div>, on_change: impl Fn() + Copy + 'static) {
    Effect::new(move |_| {
        let element = node.get()?;
        let callback = Closure::<dyn Fn(Array)>::new(move |_| on_change());
        let observer = ResizeObserver::new(callback.as_ref().unchecked_ref()).ok()?;
        observer.observe(&element);
        Some(Observation {
            disconnect: Box::new(move || observer.disconnect()),
            _callback: callback,
        })
    });
}

/// Keeps `is_out_of_sight` true while `node` exists but is scrolled out of sight.
pub fn track_out_of_sight(node: NodeRef<Div>, is_out_of_sight: RwSignal<bool>) {
    on_cleanup(move || is_out_of_sight.set(false));
    Effect::new(move |_| {
        let element = node.get()?;
        let callback = Closure::<dyn Fn(Array)>::new(move |entries: Array| {
            let newest: IntersectionObserverEntry = entries.pop().unchecked_into();
            is_out_of_sight.try_set(!newest.is_intersecting());
        });
        let observer = IntersectionObserver::new(callback.as_ref().unchecked_ref()).ok()?;
        observer.observe(&element);
        Some(Observation {
            disconnect: Box::new(move || observer.disconnect()),
            _callback: callback,
        })
    });
}
