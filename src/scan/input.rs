use super::vocabulary::Spelled;

/// Why the model stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    /// It ended its turn.
    Stop,
    /// It was cut off.
    Cut,
}

/// The whole reply so far. Readers keep offsets into it and resume where they stopped.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub text: &'a str,
    /// Set once no more text can come.
    pub finish: Option<Finish>,
    pub(super) spelled: Option<&'a Spelled>,
}

impl<'a> Input<'a> {
    pub fn whole(text: &'a str, finish: Finish) -> Self {
        Self { text, finish: Some(finish), spelled: None }
    }

    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.text.as_bytes()
    }

    #[inline]
    pub fn end(&self) -> usize {
        self.text.len()
    }

    #[inline]
    pub fn byte(&self, at: usize) -> Option<u8> {
        self.bytes().get(at).copied()
    }

    #[inline]
    pub fn is_finished(&self) -> bool {
        self.finish.is_some()
    }

    /// Whether the byte at `at` is still to come.
    #[inline]
    pub fn awaits(&self, at: usize) -> bool {
        at >= self.end() && !self.is_finished()
    }

    #[inline]
    pub fn skip_whitespace(&self, mut at: usize) -> usize {
        while matches!(self.byte(at), Some(b' ' | b'\n' | b'\t' | b'\r')) {
            at += 1;
        }
        at
    }

    /// Whether `marker`, which stands at `at`, was not merely spelled out in ordinary tokens.
    #[inline]
    pub fn is_marker(&self, at: usize, marker: &[u8]) -> bool {
        self.spelled.is_none_or(|spelled| !spelled.fakes(at, marker))
    }

    /// The input as it was when it had reached `end`.
    pub fn clipped(&self, mut end: usize) -> Self {
        while !self.text.is_char_boundary(end) {
            end -= 1;
        }
        Self { text: &self.text[..end], finish: None, spelled: self.spelled }
    }

    /// Whether only indentation stands between the start of its line and `at`.
    pub fn starts_line(&self, at: usize) -> bool {
        matches!(self.last_before(at), None | Some(b'\n'))
    }

    /// Whether `at` follows a word and a space, or opens a quotation or a parenthesis.
    pub fn follows_prose(&self, at: usize) -> bool {
        match self.bytes()[..at].last() {
            Some(b' ') => !matches!(self.last_before(at), None | Some(b'\n' | b'>')),
            before => matches!(before, Some(b'(' | b'"' | b'\'' | b'`')),
        }
    }

    /// Whether a sentence goes on at `at`.
    pub fn leads_prose(&self, at: usize) -> bool {
        self.byte(at).is_some_and(|byte| b" .,;:!?)\"'`".contains(&byte))
    }

    /// Whether the marker at `start..end` stands in a sentence, as a word would.
    pub fn is_mention(&self, start: usize, end: usize) -> bool {
        self.follows_prose(start) && self.leads_prose(end)
    }

    /// What stands at `at`, for a message.
    pub fn describe(&self, at: usize) -> String {
        match self.text[at..].chars().next() {
            Some(character) => format!("{character:?}"),
            None => "the end".to_owned(),
        }
    }

    fn last_before(&self, at: usize) -> Option<u8> {
        self.bytes()[..at].iter().copied().rfind(|byte| !matches!(byte, b' ' | b'\t'))
    }
}
