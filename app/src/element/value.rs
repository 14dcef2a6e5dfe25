//! What an element's attribute, class or property can be given: a plain value, a signal or a closure.

use leptos::prelude::*;
use wasm_bindgen::JsValue;

use crate::reactive::Memo;

#[derive(PartialEq)]
pub enum Plain {
    /// False leaves an attribute out.
    Flag(bool),
    Static(&'static str),
    Text(String),
}

pub enum Value {
    Fixed(Plain),
    Live(Box<dyn Fn() -> Plain>),
}

pub trait IntoPlain {
    fn into_plain(self) -> Plain;
}

pub trait IntoValue {
    fn into_value(self) -> Value;
}

impl Plain {
    pub(super) fn text(&self) -> Option<&str> {
        match self {
            Self::Flag(is_set) => is_set.then_some(""),
            Self::Static(text) => Some(text),
            Self::Text(text) => Some(text),
        }
    }

    pub(super) fn to_js(&self) -> JsValue {
        if let Self::Flag(is_set) = self {
            (*is_set).into()
        } else {
            self.text().into()
        }
    }
}

macro_rules! plain {
    ($($type:ty => $convert:expr),*) => {$(
        impl IntoPlain for $type {
            fn into_plain(self) -> Plain {
                $convert(self)
            }
        }

        impl IntoValue for $type {
            #[inline(never)]
            fn into_value(self) -> Value {
                Value::Fixed(self.into_plain())
            }
        }
    )*};
}

plain! {
    bool => Plain::Flag,
    &'static str => Plain::Static,
    String => Plain::Text,
    u32 => |number: u32| Plain::Text(number.to_string()),
    Option<&'static str> => |text: Self| text.map_or(Plain::Flag(false), Plain::Static),
    Option<String> => |text: Self| text.map_or(Plain::Flag(false), Plain::Text)
}

impl<F: Fn() -> T + 'static, T: IntoPlain> IntoValue for F {
    fn into_value(self) -> Value {
        Value::Live(Box::new(move || self().into_plain()))
    }
}

macro_rules! signal {
    ($($type:ident),*) => {$(
        impl<T: IntoPlain + Clone + Send + Sync + 'static> IntoValue for $type<T> {
            #[inline(never)]
            fn into_value(self) -> Value {
                (move || self.get()).into_value()
            }
        }
    )*};
}

signal!(Signal, Memo, RwSignal);
