//! Effects and memos that box their closures and values. Leptos would otherwise put a copy of its machinery in the wasm for each.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use leptos::prelude::*;

/// What `work` returns is dropped.
pub fn effect<T>(mut work: impl FnMut() -> T + 'static) {
    boxed_effect(Box::new(move || drop(work())));
}

#[inline(never)]
fn boxed_effect(work: Box<dyn FnMut()>) {
    Effect::new(work);
}

type Erased = Arc<dyn Any + Send + Sync>;

/// Leptos's memo, with one type underneath for every `T`. Reading it holds no lock.
pub struct Memo<T>(leptos::prelude::Memo<Erased>, PhantomData<fn() -> T>);

pub struct Reading<T>(Arc<T>);

impl<T> Deref for Reading<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

pub fn memo<T: PartialEq + Send + Sync + 'static>(
    compute: impl Fn() -> T + Send + Sync + 'static,
) -> Memo<T> {
    let differ = |old: Option<&Erased>, new: Option<&Erased>| {
        old.and_then(|old| old.downcast_ref::<T>()) != new.and_then(|new| new.downcast_ref())
    };
    Memo(
        erased_memo(Box::new(move || Arc::new(compute())), differ),
        PhantomData,
    )
}

#[inline(never)]
fn erased_memo(
    compute: Box<dyn Fn() -> Erased + Send + Sync>,
    differ: fn(Option<&Erased>, Option<&Erased>) -> bool,
) -> leptos::prelude::Memo<Erased> {
    leptos::prelude::Memo::new_with_compare(move |_| compute(), differ)
}

#[inline(never)]
fn erased_value(memo: leptos::prelude::Memo<Erased>, is_tracked: bool) -> Erased {
    if is_tracked {
        memo.get()
    } else {
        memo.get_untracked()
    }
}

impl<T: Send + Sync + 'static> Memo<T> {
    pub fn read(self) -> Reading<T> {
        self.value(true)
    }

    pub fn read_untracked(self) -> Reading<T> {
        self.value(false)
    }

    pub fn with<U>(self, look: impl FnOnce(&T) -> U) -> U {
        look(&self.read())
    }

    /// Has whatever is running run again when this changes.
    pub fn track(self) {
        self.read();
    }

    fn value(self, is_tracked: bool) -> Reading<T> {
        Reading(
            erased_value(self.0, is_tracked)
                .downcast()
                .unwrap_or_else(|_| unreachable!("only `memo` makes one")),
        )
    }
}

impl<T: Clone + Send + Sync + 'static> Memo<T> {
    pub fn get(self) -> T {
        T::clone(&self.read())
    }

    pub fn get_untracked(self) -> T {
        T::clone(&self.read_untracked())
    }
}

impl<T> Clone for Memo<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Memo<T> {}

impl<T: Clone + Send + Sync + 'static> From<Memo<T>> for Signal<T> {
    fn from(memo: Memo<T>) -> Self {
        Self::derive(move || memo.get())
    }
}
