//! The element that `html!` makes: one type for every tag, so that the wasm has one copy of the code that draws it.

mod render;
mod value;

use leptos::ev::EventDescriptor;
use leptos::html::ElementType;
use leptos::prelude::*;
use leptos::tachys::html::node_ref::NodeRefContainer;
use send_wrapper::SendWrapper;
use wasm_bindgen::JsCast;

use self::value::{IntoValue, Value};

pub struct Element(Box<SendWrapper<Description>>);

struct Description {
    tag: &'static str,
    parts: Vec<(&'static str, Part)>,
    children: Vec<AnyView>,
}

enum Part {
    Set(Slot, Value),
    Listen(Box<dyn FnMut(web_sys::Event)>),
    Load(Box<dyn FnOnce(&web_sys::Element)>),
}

#[derive(Clone, Copy)]
enum Slot {
    Attribute,
    Class,
    Property,
}

impl Element {
    #[inline(never)]
    pub fn new(tag: &'static str) -> Self {
        Self(Box::new(SendWrapper::new(Description {
            tag,
            parts: Vec::new(),
            children: Vec::new(),
        })))
    }

    #[inline(never)]
    pub fn attribute(self, name: &'static str, value: impl IntoValue) -> Self {
        self.with(name, Part::Set(Slot::Attribute, value.into_value()))
    }

    #[inline(never)]
    pub fn class(self, name: &'static str, is_set: impl IntoValue) -> Self {
        self.with(name, Part::Set(Slot::Class, is_set.into_value()))
    }

    #[inline(never)]
    pub fn property(self, name: &'static str, value: impl IntoValue) -> Self {
        self.with(name, Part::Set(Slot::Property, value.into_value()))
    }

    pub fn on<E: EventDescriptor>(
        self,
        event: E,
        mut handler: impl FnMut(E::EventType) + 'static,
    ) -> Self
    where
        E::EventType: JsCast,
    {
        let std::borrow::Cow::Borrowed(name) = event.name() else {
            unreachable!("only a custom event owns its name")
        };
        self.with(
            name,
            Part::Listen(Box::new(move |event| handler(event.unchecked_into()))),
        )
    }

    #[inline(never)]
    pub fn node_ref<E: ElementType<Output: JsCast> + 'static>(self, node: NodeRef<E>) -> Self {
        self.with("", Part::Load(Box::new(move |element| node.load(element))))
    }

    #[inline(never)]
    pub fn child(mut self, child: impl IntoAny) -> Self {
        self.0.children.push(child.into_any());
        self
    }

    #[inline(never)]
    fn with(mut self, name: &'static str, part: Part) -> Self {
        self.0.parts.push((name, part));
        self
    }
}
