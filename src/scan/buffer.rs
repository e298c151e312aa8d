use std::sync::Arc;

use super::vocabulary::{Spelled, Token};
use super::{Finish, Input, Vocabulary};

/// Gathers text, bytes or tokens, split anywhere. Invalid UTF-8 becomes U+FFFD.
#[derive(Debug, Default)]
pub struct Buffer {
    text: String,
    /// The start of a character whose other bytes are still to come.
    partial: Vec<u8>,
    spelled: Option<Box<Spelled>>,
}

impl Buffer {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { text: String::with_capacity(bytes), ..Self::default() }
    }

    #[inline]
    pub fn text(&self) -> &str {
        &self.text
    }

    #[inline]
    pub fn input(&self, finish: Option<Finish>) -> Input<'_> {
        Input { text: &self.text, finish, spelled: self.spelled.as_deref() }
    }

    #[inline]
    pub fn push_str(&mut self, text: &str) {
        if !text.is_empty() {
            self.end_character();
            self.text.push_str(text);
        }
    }

    #[inline]
    pub fn push_bytes(&mut self, bytes: &[u8]) {
        match simdutf8::basic::from_utf8(bytes) {
            Ok(text) => self.push_str(text),
            Err(_) => self.push_fragment(bytes),
        }
    }

    /// An id that the vocabulary lacks adds nothing.
    #[inline]
    pub fn push_token(&mut self, vocabulary: &Arc<Vocabulary>, id: u32) {
        let Some((token, is_control)) = vocabulary.token(id) else { return };
        let start = self.text.len();
        match token {
            Token::Text(text) => self.push_str(text),
            Token::Fragment(bytes) => self.push_fragment(bytes),
        }
        if !is_control {
            let new = || Box::new(Spelled::new(Arc::clone(vocabulary)));
            self.spelled.get_or_insert_with(new).add(start..self.text.len());
        }
    }

    /// Gives up on a character that has begun.
    #[inline]
    pub fn end_character(&mut self) {
        if !self.partial.is_empty() {
            self.partial.clear();
            self.text.push(char::REPLACEMENT_CHARACTER);
        }
    }

    fn push_fragment(&mut self, bytes: &[u8]) {
        self.partial.extend_from_slice(bytes);
        let mut invalid: &[u8] = &[];
        for chunk in self.partial.utf8_chunks() {
            if !invalid.is_empty() {
                self.text.push(char::REPLACEMENT_CHARACTER);
            }
            self.text.push_str(chunk.valid());
            invalid = chunk.invalid();
        }
        let is_hopeless = str::from_utf8(invalid).is_err_and(|error| error.error_len().is_some());
        self.partial.drain(..self.partial.len() - invalid.len());
        if is_hopeless {
            self.end_character();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_decode_alike_at_every_split() {
        let bytes = b"a\xe6\xa0\xbc\xf0\x9f\x8c\x8a\xff\xe6\xa0b\xed\xa0\x80\xf0\x9f";
        for size in 1..bytes.len() {
            let mut buffer = Buffer::default();
            bytes.chunks(size).for_each(|chunk| buffer.push_bytes(chunk));
            buffer.end_character();
            assert_eq!(buffer.text(), String::from_utf8_lossy(bytes));
        }
    }
}
