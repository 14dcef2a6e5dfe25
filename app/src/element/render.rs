//! How Leptos builds an element, and brings one up to date.

use gloo_events::{EventListener, EventListenerOptions};
use leptos::attr::Attribute;
use leptos::attr::any_attribute::AnyAttribute;
use leptos::prelude::*;
use leptos::tachys::hydration::Cursor;
use leptos::tachys::view::add_attr::AddAnyAttr;
use leptos::tachys::view::any_view::{AnyViewState, AnyViewWithAttrs};
use leptos::tachys::view::{Position, PositionState};
use web_sys::Node;

use super::value::{Plain, Value};
use super::{Description, Element, Part, Slot};

const SVG_TAGS: [&str; 4] = ["svg", "circle", "path", "rect"];

pub struct Built {
    node: web_sys::Element,
    /// The tag, and the name of each part.
    shape: Vec<&'static str>,
    children: Vec<AnyViewState>,
    effects: Vec<RenderEffect<Plain>>,
    listeners: Vec<EventListener>,
}

impl Description {
    fn shape(&self) -> Vec<&'static str> {
        [self.tag]
            .into_iter()
            .chain(self.parts.iter().map(|(name, _)| *name))
            .collect()
    }
}

impl Render for Element {
    type State = Built;

    fn build(self) -> Built {
        let description = (*self.0).take();
        let node = match SVG_TAGS.contains(&description.tag) {
            true => {
                document().create_element_ns(Some("http://www.w3.org/2000/svg"), description.tag)
            }
            false => document().create_element(description.tag),
        };
        let (node, shape) = (
            node.expect("html! takes only names as tags"),
            description.shape(),
        );
        let mut built = Built {
            node,
            shape,
            children: Vec::new(),
            effects: Vec::new(),
            listeners: Vec::new(),
        };
        built.take(description.parts);
        for child in description.children {
            let mut child = child.build();
            child.mount(&built.node, None);
            built.children.push(child);
        }
        built
    }

    /// An element of the same shape keeps its node, and with that the focus and the scroll position.
    fn rebuild(self, built: &mut Built) {
        if self.0.shape() != built.shape || self.0.children.len() != built.children.len() {
            let mut new = self.build();
            built.insert_before_this(&mut new);
            return std::mem::replace(built, new).unmount();
        }
        let Description {
            parts, children, ..
        } = (*self.0).take();
        built.take(parts);
        children
            .into_iter()
            .zip(&mut built.children)
            .for_each(|(child, old)| child.rebuild(old));
    }
}

impl Built {
    fn take(&mut self, parts: Vec<(&'static str, Part)>) {
        self.effects.clear();
        self.listeners.clear();
        for (name, part) in parts {
            let node = self.node.clone();
            match part {
                Part::Load(load) => load(&node),
                Part::Set(slot, Value::Fixed(value)) => set(&node, slot, name, &value),
                Part::Set(slot, Value::Live(read)) => {
                    self.effects.push(RenderEffect::new(move |last| {
                        let value = read();
                        // The user changes a field's value too.
                        if last.as_ref() != Some(&value) || name == "value" {
                            set(&node, slot, name, &value);
                        }
                        value
                    }))
                }
                Part::Listen(mut handler) => {
                    let (owner, options) = (
                        Owner::current().unwrap_or_default(),
                        EventListenerOptions::enable_prevent_default(),
                    );
                    let listen = move |event: &web_sys::Event| {
                        owner.with(|| untrack(|| handler(event.clone())))
                    };
                    self.listeners.push(EventListener::new_with_options(
                        &node, name, options, listen,
                    ));
                }
            }
        }
    }
}

fn set(node: &web_sys::Element, slot: Slot, name: &str, value: &Plain) {
    let _ = match (slot, value.text()) {
        (Slot::Attribute, Some(text)) => node.set_attribute(name, text),
        (Slot::Attribute, None) => node.remove_attribute(name),
        (Slot::Class, text) => node
            .class_list()
            .toggle_with_force(name, text.is_some())
            .map(drop),
        (Slot::Property, _) => js_sys::Reflect::set(node, &name.into(), &value.to_js()).map(drop),
    };
}

impl Mountable for Built {
    fn unmount(&mut self) {
        self.node.unmount();
    }

    fn mount(&mut self, parent: &web_sys::Element, marker: Option<&Node>) {
        self.node.mount(parent, marker);
    }

    fn try_mount(&mut self, parent: &web_sys::Element, marker: Option<&Node>) -> bool {
        self.node.try_mount(parent, marker)
    }

    fn insert_before_this(&self, child: &mut dyn Mountable) -> bool {
        self.node.insert_before_this(child)
    }

    fn elements(&self) -> Vec<web_sys::Element> {
        vec![self.node.clone()]
    }
}

impl AddAnyAttr for Element {
    type Output<Added: Attribute> = AnyViewWithAttrs;

    fn add_any_attr<Added: Attribute>(self, added: Added) -> AnyViewWithAttrs {
        self.into_any().add_any_attr(added)
    }
}

/// Leptos asks this of every view, but calls it only to render on a server.
impl RenderHtml for Element {
    type AsyncOutput = Self;
    type Owned = Self;
    const MIN_LENGTH: usize = 0;

    fn dry_resolve(&mut self) {}

    async fn resolve(self) -> Self {
        self
    }

    fn to_html_with_buf(
        self,
        _: &mut String,
        _: &mut Position,
        _: bool,
        _: bool,
        _: Vec<AnyAttribute>,
    ) {
        unreachable!("the app renders only in the browser")
    }

    fn hydrate<const FROM_SERVER: bool>(self, _: &Cursor, _: &PositionState) -> Built {
        unreachable!("the app renders only in the browser")
    }

    fn into_owned(self) -> Self {
        self
    }
}
