//! Decides what may be attached to a message, by its bytes and never by its name.

use prost::bytes::Bytes;

use crate::{Attachment, InboxItem, Reason, Refusal, shorten};

const NAME_CHARS: usize = 200;
const TEXT: &str = "text/plain";

/// The bytes by which a type of image is recognised.
struct Signature {
    media_type: &'static str,
    offset: usize,
    bytes: &'static [u8],
}

const IMAGES: [Signature; 5] = [
    Signature {
        media_type: "image/png",
        offset: 0,
        bytes: b"\x89PNG\r\n\x1a\n",
    },
    Signature {
        media_type: "image/jpeg",
        offset: 0,
        bytes: b"\xff\xd8\xff",
    },
    Signature {
        media_type: "image/gif",
        offset: 0,
        bytes: b"GIF87a",
    },
    Signature {
        media_type: "image/gif",
        offset: 0,
        bytes: b"GIF89a",
    },
    Signature {
        media_type: "image/webp",
        offset: 8,
        bytes: b"WEBPVP8",
    },
];

/// Returns the media type of `data`, if a model can read it.
fn media_type_of(data: &[u8]) -> Option<&'static str> {
    for image in IMAGES {
        let rest = data.get(image.offset..).unwrap_or_default();
        if rest.starts_with(image.bytes) {
            return Some(image.media_type);
        }
    }

    let text = str::from_utf8(data).ok()?;
    if text.contains('\0') || text.starts_with("%PDF-") {
        return None;
    }
    Some(TEXT)
}

impl Attachment {
    /// Makes an attachment, or refuses what a model cannot read.
    /// [`crate::limits::check_attachments`] checks the size.
    pub fn new(name: &str, data: Bytes) -> Result<Self, Refusal> {
        let name = shorten(name, NAME_CHARS);
        let Some(media_type) = media_type_of(&data) else {
            return Err(Refusal::new(
                Reason::AttachmentType,
                format!("{name:?} is neither UTF-8 text nor a PNG, JPEG, GIF or WebP image."),
            ));
        };

        Ok(Self {
            id: String::new(),
            name,
            media_type: media_type.to_owned(),
            size: data.len().try_into().unwrap_or(u32::MAX),
            data,
        })
    }

    /// Returns the refusal for attachments that are too many or too big.
    pub fn too_large() -> Refusal {
        Refusal::new(
            Reason::AttachmentSize,
            "A message holds up to 10 attachments: 20 MB in all, 14 MB of images, and 3.75 MB for each image.",
        )
    }

    pub fn is_image(&self) -> bool {
        self.media_type.starts_with("image/")
    }

    /// Returns the text of an attachment that is not an image, without a byte order mark.
    pub fn text(&self) -> &str {
        let text = str::from_utf8(&self.data).unwrap_or_default();
        text.trim_start_matches('\u{feff}')
    }

    /// Returns the tag that stands for the attachment in what a model reads.
    fn tag_for_model(&self) -> String {
        if self.is_image() {
            format!("<image name={:?}/>", self.name)
        } else {
            format!("<file name={:?}>\n{}\n</file>", self.name, self.text())
        }
    }
}

impl InboxItem {
    /// Returns all that a model is sent of the item, apart from its images.
    /// The data of its attachments must have been loaded.
    pub fn text_for_model(&self) -> String {
        let own_text = if self.expansion.is_empty() {
            &self.text
        } else {
            &self.expansion
        };

        let mut parts = Vec::new();
        if !own_text.is_empty() {
            parts.push(own_text.clone());
        }
        parts.extend(self.attachments.iter().map(Attachment::tag_for_model));
        parts.join("\n\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::{ATTACHMENT_BYTES, IMAGE_BYTES, check_attachments};

    const PNG: &str = "image/png";

    fn type_of(data: &'static [u8]) -> Result<String, Reason> {
        match Attachment::new("a.png", data.into()) {
            Ok(attachment) => Ok(attachment.media_type),
            Err(refusal) => Err(refusal.reason()),
        }
    }

    fn sized(media_type: &str, size: usize) -> Attachment {
        Attachment {
            media_type: media_type.into(),
            size: size as u32,
            ..Default::default()
        }
    }

    fn fit(attachments: &[Attachment]) -> bool {
        check_attachments(attachments).is_ok()
    }

    #[test]
    fn the_bytes_decide_the_type() {
        assert_eq!(type_of(b"\xff\xd8\xff\xe0"), Ok("image/jpeg".into()));
        assert_eq!(type_of(b"RIFF\0\0\0\0WEBPVP8 "), Ok("image/webp".into()));
        assert_eq!(type_of("\u{feff}<svg>好\r\n".as_bytes()), Ok(TEXT.into()));

        for unreadable in [&b"%PDF-1.4"[..], b"PK\x03\x04\0", b"\xff\xfea\0"] {
            assert_eq!(type_of(unreadable), Err(Reason::AttachmentType));
        }
    }

    #[test]
    fn the_limits_hold_for_each_and_for_all() {
        assert!(fit(&[sized(TEXT, ATTACHMENT_BYTES)]));
        assert!(fit(&[sized(PNG, IMAGE_BYTES)]));

        assert!(!fit(&[sized(TEXT, ATTACHMENT_BYTES), sized(TEXT, 1)]));
        assert!(!fit(&[sized(PNG, IMAGE_BYTES + 1)]));
        assert!(!fit(&vec![sized(TEXT, 1); 11]));
        assert!(!fit(&vec![sized(PNG, IMAGE_BYTES); 4]));
    }
}
