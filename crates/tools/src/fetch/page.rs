//! From a response's bytes to text that a model reads well.

use std::cell::Cell;
use std::time::{Duration, Instant};

use encoding_rs::{Encoding, UTF_8};
use htmd::HtmlToMarkdown;
use html5ever::tendril::TendrilSink;
use html5ever::tree_builder::Tracer;
use html5ever::{ParseOpts, parse_document};
use markup5ever_rcdom::{Handle, RcDom};
use mime::Mime;

/// The converter recurses, and the parser's time grows with the square of the depth.
const DEPTH: usize = 256;
/// The depth is checked after each piece of this many bytes.
const PIECE_BYTES: usize = 256;
const PATIENCE: Duration = Duration::from_secs(5);
const STACK_BYTES: usize = 32 << 20;

/// The error completes the sentence "The page … ".
pub(super) fn text(content_type: &str, body: &[u8]) -> Result<String, String> {
    let mime: Mime = content_type.parse().unwrap_or(mime::TEXT_PLAIN);
    let encoding = mime
        .get_param(mime::CHARSET)
        .and_then(|label| Encoding::for_label(label.as_str().as_bytes()));
    let (text, ..) = encoding.unwrap_or(UTF_8).decode(body);
    if text.contains('\0') || mime.subtype() == mime::PDF {
        return Err(format!("is not text ({content_type})"));
    }
    if !matches!(mime.subtype().as_str(), "html" | "xhtml") {
        return Ok(text.into_owned());
    }
    check_depth(&text)?;
    let convert = || {
        HtmlToMarkdown::builder()
            .skip_tags(vec!["script", "style", "svg", "noscript"])
            .build()
            .convert(&*text)
    };
    std::thread::scope(|scope| {
        let converting = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, convert);
        converting
            .ok()
            .and_then(|thread| thread.join().ok()?.ok())
            .ok_or_else(|| "cannot be converted".to_owned())
    })
}

struct OpenElements(Cell<usize>);

impl Tracer for OpenElements {
    type Handle = Handle;

    fn trace_handle(&self, _: &Handle) {
        self.0.update(|count| count + 1);
    }
}

fn check_depth(mut html: &str) -> Result<(), String> {
    let (mut parser, deadline) = (
        parse_document(RcDom::default(), ParseOpts::default()),
        Instant::now() + PATIENCE,
    );
    while !html.is_empty() {
        let (piece, rest) = html.split_at(html.ceil_char_boundary(PIECE_BYTES));
        parser.process(piece.into());
        let open = OpenElements(Cell::new(0));
        parser.tokenizer.sink.trace_handles(&open);
        if open.0.get() > DEPTH || Instant::now() > deadline {
            return Err(format!(
                "is too tangled to read: over {DEPTH} elements deep, or 5 seconds to parse"
            ));
        }
        html = rest;
    }
    Ok(())
}
