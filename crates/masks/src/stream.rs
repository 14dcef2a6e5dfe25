//! Masks a command's output while it is being printed.

use std::mem;

use crate::masks::Masks;

/// Masks bytes that come in pieces, any of which may end in the middle of a secret.
#[derive(Default)]
pub struct MaskingStream {
    masks: Masks,
    /// These bytes are the start of a secret, if the rest of it follows.
    held_back: Vec<u8>,
}

impl MaskingStream {
    pub fn new(masks: Masks) -> Self {
        Self {
            masks,
            held_back: Vec::new(),
        }
    }

    /// Takes the next piece, and returns the bytes that can be shown by now.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut pending = mem::take(&mut self.held_back);
        pending.extend(bytes);
        let end = self.start_of_unfinished_secret(&pending);
        self.mask_up_to(pending, end)
    }

    /// Returns the bytes that were held back, once no more will come.
    pub fn finish(&mut self) -> Vec<u8> {
        let pending = mem::take(&mut self.held_back);
        let end = pending.len();
        self.mask_up_to(pending, end)
    }

    /// Returns where the longest ending of `bytes` starts that more bytes could make into a secret.
    /// If there is no such ending, that is the end of `bytes`.
    fn start_of_unfinished_secret(&self, bytes: &[u8]) -> usize {
        let mut earliest = bytes.len();
        for secret in self.masks.secrets() {
            let value = secret.value.as_bytes();
            let first_possible = bytes.len().saturating_sub(value.len() - 1);
            let found =
                (first_possible..earliest).find(|start| value.starts_with(&bytes[*start..]));
            if let Some(start) = found {
                earliest = start;
            }
        }
        earliest
    }

    /// Returns the bytes before `end` with their secrets masked, and holds back the rest. A secret
    /// that starts before `end` is masked whole.
    fn mask_up_to(&mut self, bytes: Vec<u8>, end: usize) -> Vec<u8> {
        if self.masks.secrets().is_empty() {
            return bytes;
        }

        let mut shown = Vec::new();
        let mut copied = 0;
        for (range, secret) in self.masks.find(&bytes) {
            if range.start >= end {
                break;
            }
            shown.extend(&bytes[copied..range.start]);
            shown.extend(secret.mask.bytes());
            copied = range.end;
        }

        let end = end.max(copied);
        shown.extend(&bytes[copied..end]);
        self.held_back = bytes[end..].to_vec();
        shown
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::masks::tests::example_masks;

    #[test]
    fn a_secret_is_masked_wherever_the_pieces_are_cut() {
        let text = "a 0123456789abcdef, 0123456789abcdef-more 短 fedcba9876543210 short 01234";
        let masked = "a [masked-secret:A], [masked-secret:LONG] 短 [masked-secret:A-2] short 01234";
        assert_eq!(example_masks().apply(text), masked);

        for size in 1..text.len() {
            let mut stream = MaskingStream::new(example_masks());
            let mut shown = Vec::new();
            for piece in text.as_bytes().chunks(size) {
                shown.extend(stream.push(piece));
            }
            shown.extend(stream.finish());

            let shown = String::from_utf8(shown).unwrap();
            assert_eq!(shown, masked, "in pieces of {size}");
        }
    }
}
