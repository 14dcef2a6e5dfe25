//! Turns a tool's result into the text and images that a model takes.

use protocol::{Image, shorten};
use serde_json::Value;

const MAX_TEXT_CHARS: usize = 1_000_000;
const MAX_IMAGES: usize = 8;

/// The size of an image in base64. Anthropic takes none that is larger.
const MAX_IMAGE_BYTES: usize = 5 << 20;

/// Each type of image, with how it starts in base64. One image that is of none of these makes a
/// provider refuse a whole request, now and ever after.
const IMAGE_TYPES: [(&str, &str); 4] = [
    ("image/png", "iVBORw0KGgo"),
    ("image/jpeg", "/9j/"),
    ("image/gif", "R0lGOD"),
    ("image/webp", "UklGR"),
];

/// What a tool returned.
#[derive(Debug, Default)]
pub struct Output {
    pub text: String,
    pub images: Vec<Image>,
    /// Whether the tool itself says that it failed.
    pub has_failed: bool,
}

impl Output {
    /// Reads a `CallToolResult`, as it is on the wire.
    pub fn new(result: &Value) -> Self {
        let mut texts = Vec::new();
        let mut images = Vec::new();

        for block in result["content"].as_array().into_iter().flatten() {
            if let Some(text) = field(block, "text") {
                texts.push(text.to_owned());
            } else if images.len() < MAX_IMAGES
                && let Some(image) = image_in(block)
            {
                images.push(image);
            } else {
                texts.push(placeholder(block));
            }
        }

        if texts.is_empty() {
            texts.push(match result.get("structuredContent") {
                Some(structured) => structured.to_string(),
                None if images.is_empty() => "[No output.]".to_owned(),
                None => "[An image.]".to_owned(),
            });
        }

        Self {
            text: shorten(&texts.join("\n"), MAX_TEXT_CHARS),
            images,
            has_failed: result["isError"] == true,
        }
    }
}

/// Returns a field of the block, or of the resource that it embeds.
fn field<'a>(block: &'a Value, name: &str) -> Option<&'a str> {
    block[name].as_str().or(block["resource"][name].as_str())
}

/// Returns the block's data as an image, if it is one that every provider takes.
fn image_in(block: &Value) -> Option<Image> {
    let base64 = field(block, "data").or(field(block, "blob"))?;
    if base64.len() > MAX_IMAGE_BYTES || !is_base64(base64) {
        return None;
    }
    let (media_type, _) = IMAGE_TYPES
        .iter()
        .find(|(_, start)| base64.starts_with(start))?;
    Some(Image {
        media_type: media_type.to_string(),
        base64: base64.to_owned(),
    })
}

fn is_base64(text: &str) -> bool {
    text.bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
}

/// Returns the text that stands for a block which the model cannot be given.
fn placeholder(block: &Value) -> String {
    if block["type"] == "resource_link" {
        return format!("[A link to {}]", field(block, "uri").unwrap_or_default());
    }
    let kind = field(block, "mimeType").unwrap_or("data");
    format!(
        "[Left out: {kind}. Up to {MAX_IMAGES} PNG, JPEG, GIF or WebP images of 5 MB are shown.]"
    )
}
