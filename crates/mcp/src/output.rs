//! From a tool's result to text and images that a model takes.

use protocol::{Image, shorten};
use serde_json::Value;

const TEXT_CHARS: usize = 1_000_000;
const IMAGES: usize = 8;
/// In base64. Anthropic takes no larger.
const IMAGE_BYTES: usize = 5 << 20;
/// How each type starts in base64. A provider refuses a whole request, now and ever after, for one image that is none.
const IMAGE_TYPES: [(&str, &str); 4] = [
    ("image/png", "iVBORw0KGgo"),
    ("image/jpeg", "/9j/"),
    ("image/gif", "R0lGOD"),
    ("image/webp", "UklGR"),
];

#[derive(Debug, Default)]
pub struct Output {
    pub text: String,
    pub images: Vec<Image>,
    pub has_failed: bool,
}

impl Output {
    /// `result` is a `CallToolResult`, as it is on the wire.
    pub(crate) fn new(result: &Value) -> Self {
        let (mut texts, mut images) = (Vec::new(), Vec::new());
        for block in result["content"].as_array().into_iter().flatten() {
            let field = |name: &str| block[name].as_str().or(block["resource"][name].as_str());
            match (field("text"), field("data").or(field("blob")).and_then(image)) {
                (Some(text), _) => texts.push(text.to_owned()),
                (_, Some(image)) if images.len() < IMAGES => images.push(image),
                _ if block["type"] == "resource_link" => {
                    texts.push(format!("[A link to {}]", field("uri").unwrap_or_default()))
                }
                _ => texts.push(format!(
                    "[Left out: {}. Up to {IMAGES} PNG, JPEG, GIF or WebP images of 5 MB are shown.]",
                    field("mimeType").unwrap_or("data")
                )),
            }
        }
        if texts.is_empty() {
            let nothing = if images.is_empty() {
                "[No output.]"
            } else {
                "[An image.]"
            };
            texts.push(
                result
                    .get("structuredContent")
                    .map_or(nothing.to_owned(), Value::to_string),
            );
        }
        Self {
            text: shorten(&texts.join("\n"), TEXT_CHARS),
            images,
            has_failed: result["isError"] == true,
        }
    }
}

fn image(base64: &str) -> Option<Image> {
    let is_sound = base64.len() <= IMAGE_BYTES
        && base64
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
    let (media_type, _) = IMAGE_TYPES
        .iter()
        .find(|(_, start)| is_sound && base64.starts_with(start))?;
    Some(Image {
        media_type: media_type.to_string(),
        base64: base64.to_owned(),
    })
}
