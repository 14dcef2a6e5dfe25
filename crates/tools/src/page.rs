//! Turns a response's bytes into text that a model reads well.

use std::cell::Cell;
use std::time::{Duration, Instant};

use encoding_rs::{Encoding, UTF_8};
use htmd::HtmlToMarkdown;
use html5ever::tendril::TendrilSink;
use html5ever::tree_builder::Tracer;
use html5ever::{ParseOpts, parse_document};
use markup5ever_rcdom::{Handle, RcDom};
use mime::Mime;

/// The limit on nested elements. The converter recurses, and the parser's time grows with the
/// square of the depth.
const DEPTH: usize = 256;
/// The depth is checked after each piece of this many bytes.
const PIECE_BYTES: usize = 256;
const PARSE_TIMEOUT: Duration = Duration::from_secs(5);
const STACK_BYTES: usize = 32 << 20;

/// Each text completes the sentence "The page … ".
#[derive(Debug, thiserror::Error)]
pub(crate) enum PageError {
    #[error("is not text ({0})")]
    NotText(String),
    #[error("is too tangled to read: over {DEPTH} elements deep, or 5 seconds to parse")]
    TooTangled,
    #[error("cannot be converted")]
    Unconvertible,
}

/// Returns an HTML page as Markdown, and any other text as it is.
pub(crate) fn text(content_type: &str, body: &[u8]) -> Result<String, PageError> {
    let mime: Mime = content_type.parse().unwrap_or(mime::TEXT_PLAIN);
    let charset = mime.get_param(mime::CHARSET);
    let encoding = charset.and_then(|label| Encoding::for_label(label.as_str().as_bytes()));
    let (text, ..) = encoding.unwrap_or(UTF_8).decode(body);
    if text.contains('\0') || mime.subtype() == mime::PDF {
        return Err(PageError::NotText(content_type.to_owned()));
    }
    if !matches!(mime.subtype().as_str(), "html" | "xhtml") {
        return Ok(text.into_owned());
    }

    check_depth(&text)?;
    to_markdown(&text).ok_or(PageError::Unconvertible)
}

/// The converter gets a thread of its own, for the sake of a large stack.
fn to_markdown(html: &str) -> Option<String> {
    let convert = || {
        let converter =
            HtmlToMarkdown::builder().skip_tags(vec!["script", "style", "svg", "noscript"]);
        converter.build().convert(html)
    };
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
        let thread = builder.spawn_scoped(scope, convert).ok()?;
        thread.join().ok()?.ok()
    })
}

/// Counts the elements that the parser has open.
struct OpenElements(Cell<usize>);

impl Tracer for OpenElements {
    type Handle = Handle;

    fn trace_handle(&self, _: &Handle) {
        self.0.update(|count| count + 1);
    }
}

fn check_depth(mut html: &str) -> Result<(), PageError> {
    let mut parser = parse_document(RcDom::default(), ParseOpts::default());
    let deadline = Instant::now() + PARSE_TIMEOUT;
    while !html.is_empty() {
        let (piece, rest) = html.split_at(html.ceil_char_boundary(PIECE_BYTES));
        parser.process(piece.into());

        let open = OpenElements(Cell::new(0));
        parser.tokenizer.sink.trace_handles(&open);
        if open.0.get() > DEPTH || Instant::now() > deadline {
            return Err(PageError::TooTangled);
        }
        html = rest;
    }
    Ok(())
}
