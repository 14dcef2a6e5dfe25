//! What may be attached to a message, judged by its bytes and never by its name.

use crate::{Attachment, InboxItem, Reason, Refusal, shorten};

const NAME_CHARS: usize = 200;
const TEXT: &str = "text/plain";
/// Each type, with the bytes that it has at an offset.
const IMAGES: [(&str, usize, &[u8]); 5] = [
    ("image/png", 0, b"\x89PNG\r\n\x1a\n"),
    ("image/jpeg", 0, b"\xff\xd8\xff"),
    ("image/gif", 0, b"GIF87a"),
    ("image/gif", 0, b"GIF89a"),
    ("image/webp", 8, b"WEBPVP8"),
];

impl Attachment {
    /// Refuses what a model cannot read. [`crate::limits::check_attachments`] checks the size.
    pub fn new(name: &str, data: prost::bytes::Bytes) -> Result<Self, Refusal> {
        let image = IMAGES
            .iter()
            .find(|(_, at, sign)| data.get(*at..).is_some_and(|rest| rest.starts_with(sign)));
        let is_text = || {
            str::from_utf8(&data)
                .is_ok_and(|text| !text.contains('\0') && !text.starts_with("%PDF-"))
        };
        let Some(media_type) = image
            .map(|(media_type, ..)| *media_type)
            .or_else(|| is_text().then_some(TEXT))
        else {
            return Err(Refusal::new(
                Reason::AttachmentType,
                format!(
                    "{:?} is neither UTF-8 text nor a PNG, JPEG, GIF or WebP image.",
                    shorten(name, NAME_CHARS)
                ),
            ));
        };
        let (name, size) = (
            shorten(name, NAME_CHARS),
            data.len().try_into().unwrap_or(u32::MAX),
        );
        Ok(Self {
            name,
            media_type: media_type.to_owned(),
            data,
            id: String::new(),
            size,
        })
    }

    pub fn too_large() -> Refusal {
        Refusal::new(
            Reason::AttachmentSize,
            "A message holds up to 10 attachments: 20 MB in all, 14 MB of images, and 3.75 MB for each image.",
        )
    }

    pub fn is_image(&self) -> bool {
        self.media_type.starts_with("image/")
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.data)
            .unwrap_or_default()
            .trim_start_matches('\u{feff}')
    }
}

impl InboxItem {
    /// All but its images. Its attachments' data must have been loaded.
    pub fn text_for_model(&self) -> String {
        let own = if self.expansion.is_empty() {
            &self.text
        } else {
            &self.expansion
        };
        let attached = self
            .attachments
            .iter()
            .map(|attachment| match attachment.is_image() {
                true => format!("<image name={:?}/>", attachment.name),
                false => format!(
                    "<file name={:?}>\n{}\n</file>",
                    attachment.name,
                    attachment.text()
                ),
            });
        [own.clone()]
            .into_iter()
            .filter(|own| !own.is_empty())
            .chain(attached)
            .collect::<Vec<String>>()
            .join("\n\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::{ATTACHMENT_BYTES, IMAGE_BYTES, check_attachments};

    #[test]
    fn the_bytes_decide_the_type() {
        let kind = |data: &'static [u8]| {
            Attachment::new("a.png", data.into())
                .map(|it| it.media_type)
                .map_err(|it| it.reason())
        };
        assert_eq!(kind(b"\xff\xd8\xff\xe0"), Ok("image/jpeg".into()));
        assert_eq!(kind(b"RIFF\0\0\0\0WEBPVP8 "), Ok("image/webp".into()));
        assert_eq!(kind("\u{feff}<svg>好\r\n".as_bytes()), Ok(TEXT.into()));
        for unreadable in [&b"%PDF-1.4"[..], b"PK\x03\x04\0", b"\xff\xfea\0"] {
            assert_eq!(kind(unreadable), Err(Reason::AttachmentType));
        }
    }

    #[test]
    fn the_limits_hold_for_each_and_for_all() {
        let sized = |media_type: &str, size: usize| Attachment {
            media_type: media_type.into(),
            size: size as u32,
            ..Default::default()
        };
        let fits = |attachments: &[Attachment]| check_attachments(attachments).is_ok();
        assert!(fits(&[sized(TEXT, ATTACHMENT_BYTES)]) && fits(&[sized("image/png", IMAGE_BYTES)]));
        assert!(
            !fits(&[sized(TEXT, ATTACHMENT_BYTES), sized(TEXT, 1)])
                && !fits(&[sized("image/png", IMAGE_BYTES + 1)])
        );
        assert!(
            !fits(&vec![sized(TEXT, 1); 11]) && !fits(&vec![sized("image/png", IMAGE_BYTES); 4])
        );
    }
}
