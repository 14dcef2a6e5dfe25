//! The browser's observers, tied to the life of a component.

use js_sys::Array;
use leptos::html::Div;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{IntersectionObserver, IntersectionObserverEntry, ResizeObserver};

struct Observation {
    disconnect: Box<dyn Fn()>,
    _callback: Closure<dyn Fn(Array)>,
}

impl Drop for Observation {
    fn drop(&mut self) {
        (self.disconnect)();
    }
}

pub fn on_resize(node: NodeRef<Div>, callback: impl Fn() + Copy + 'static) {
    Effect::new(move |_| {
        let (element, callback) = (
            node.get()?,
            Closure::<dyn Fn(Array)>::new(move |_| callback()),
        );
        let observer = ResizeObserver::new(callback.as_ref().unchecked_ref()).ok()?;
        observer.observe(&element);
        Some(Observation {
            disconnect: Box::new(move || observer.disconnect()),
            _callback: callback,
        })
    });
}

/// Keeps `is_away` true while `node` exists but is scrolled out of sight.
pub fn track_visibility(node: NodeRef<Div>, is_away: RwSignal<bool>) {
    on_cleanup(move || is_away.set(false));
    Effect::new(move |_| {
        let element = node.get()?;
        let callback = Closure::<dyn Fn(Array)>::new(move |entries: Array| {
            is_away.try_set(
                !entries
                    .pop()
                    .unchecked_into::<IntersectionObserverEntry>()
                    .is_intersecting(),
            );
        });
        let observer = IntersectionObserver::new(callback.as_ref().unchecked_ref()).ok()?;
        observer.observe(&element);
        Some(Observation {
            disconnect: Box::new(move || observer.disconnect()),
            _callback: callback,
        })
    });
}
