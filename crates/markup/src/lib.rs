//! `html!` has the syntax of Leptos's `view!`, but every element that it makes is the one type `crate::element::Element`.
//! `view!` gives each its own type, with its own copy of the code that draws it, and that costs about 30 KB with brotli.
//! Components are handed on to `view!`.
//!
//! This crate is internal, and its interface may change in any release.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use rstml::Infallible;
use rstml::node::{Node, NodeAttribute, NodeBlock, NodeElement};
use syn::{Error, Result};

#[proc_macro]
pub fn html(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    rstml::parse2(TokenStream::from(input))
        .and_then(|nodes| fragment(&nodes))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

fn fragment(nodes: &[Node]) -> Result<TokenStream> {
    let views: Vec<TokenStream> = nodes.iter().map(node).collect::<Result<_>>()?;
    Ok(match &views[..] {
        [view] => view.clone(),
        _ => quote!(::std::vec![#(::leptos::prelude::IntoAny::into_any(#views)),*]),
    })
}

fn node(node: &Node) -> Result<TokenStream> {
    match node {
        Node::Text(text) => Ok(text.to_token_stream()),
        Node::Block(NodeBlock::ValidBlock(block)) => match &block.stmts[..] {
            [only] => Ok(only.to_token_stream()),
            _ => Ok(block.to_token_stream()),
        },
        Node::Element(tag) if tag.name().to_string().starts_with(char::is_uppercase) => {
            component(tag)
        }
        Node::Element(tag) => element(tag),
        other => Err(Error::new_spanned(
            other,
            "expected an element, a string or a block",
        )),
    }
}

fn component(tag: &NodeElement<Infallible>) -> Result<TokenStream> {
    let (open, close) = (&tag.open_tag, &tag.close_tag);
    let children = (!tag.children.is_empty())
        .then(|| fragment(&tag.children))
        .transpose()?;
    let children = children.map(|children| quote!({ #children }));
    Ok(quote!(::leptos::view! { #open #children #close }))
}

fn element(tag: &NodeElement<Infallible>) -> Result<TokenStream> {
    let name = tag.name().to_string();
    let parts: Vec<TokenStream> = tag.attributes().iter().map(part).collect::<Result<_>>()?;
    let children: Vec<TokenStream> = tag.children.iter().map(node).collect::<Result<_>>()?;
    Ok(quote!(crate::element::Element::new(#name) #(#parts)* #(.child(#children))*))
}

fn part(attribute: &NodeAttribute) -> Result<TokenStream> {
    let NodeAttribute::Attribute(attribute) = attribute else {
        return Err(Error::new_spanned(attribute, "expected NAME=VALUE"));
    };
    let (key, value) = (
        attribute.key.to_string(),
        attribute
            .value()
            .map_or(quote!(true), ToTokens::to_token_stream),
    );
    Ok(match key.split_once(':') {
        Some(("on", event)) => {
            let event = format_ident!("{event}");
            quote!(.on(::leptos::ev::#event, #value))
        }
        Some(("class", name)) => quote!(.class(#name, #value)),
        Some(("prop", name)) => quote!(.property(#name, #value)),
        _ if key == "inner_html" => quote!(.property("innerHTML", #value)),
        _ if key == "node_ref" => quote!(.node_ref(#value)),
        _ => quote!(.attribute(#key, #value)),
    })
}
