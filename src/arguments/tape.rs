use std::ops::Range;

use crate::events::{Fault, FaultKind};

/// A value as a flat run of tokens, so that no depth of nesting can overflow the stack.
#[derive(Debug, Default)]
pub struct Tape {
    pub tokens: Vec<Token>,
    /// The decoded text of all strings, keys and numbers.
    pub text: String,
    /// Where the string value that is still arriving starts in `text`.
    pub(crate) open_string: Option<usize>,
    /// The first fault that left the structure readable, such as a key given twice.
    pub(crate) fault: Option<Fault>,
    /// The keys of the open objects.
    keys: Vec<Range<usize>>,
}

/// Ranges point into [`Tape::text`].
#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Null,
    Bool(bool),
    Integer(Range<usize>),
    Float(Range<usize>),
    String(Range<usize>),
    Key(Range<usize>),
    Array,
    ArrayEnd,
    Object,
    ObjectEnd,
}

/// A point to which a tape can be taken back.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mark {
    pub(crate) tokens: usize,
    text: usize,
    keys: usize,
    had_fault: bool,
}

impl Tape {
    /// Up to this many keys, comparing each pair is quicker than sorting.
    const FEW_KEYS: usize = 8;

    pub(crate) fn mark(&self) -> Mark {
        Mark {
            tokens: self.tokens.len(),
            text: self.text.len(),
            keys: self.keys.len(),
            had_fault: self.fault.is_some(),
        }
    }

    pub(crate) fn rewind(&mut self, mark: Mark) {
        self.tokens.truncate(mark.tokens);
        self.text.truncate(mark.text);
        self.keys.truncate(mark.keys);
        self.open_string = None;
        if !mark.had_fault {
            self.fault = None;
        }
    }

    #[cold]
    pub(crate) fn spoil(&mut self, kind: FaultKind, message: impl Into<String>) {
        self.fault.get_or_insert_with(|| kind.because(message));
    }

    #[inline]
    pub(crate) fn push(&mut self, token: Token) {
        if self.tokens.capacity() == 0 {
            // Enough for most calls, and little enough for thousands of open streams.
            self.tokens.reserve(10);
            self.text.reserve(256 - self.text.len().min(256));
        }
        if let Token::Key(key) = &token {
            self.keys.push(key.clone());
        }
        self.tokens.push(token);
    }

    pub(crate) fn store(&mut self, text: &str) -> Range<usize> {
        self.text.push_str(text);
        self.text.len() - text.len()..self.text.len()
    }

    pub(crate) fn push_key(&mut self, key: &str) {
        let key = self.store(key);
        self.push(Token::Key(key));
    }

    /// The latest key of an object that is still open.
    pub(crate) fn last_key(&self) -> Option<&str> {
        self.keys.last().map(|key| &self.text[key.clone()])
    }

    pub(crate) fn begin_string(&mut self) {
        self.open_string = Some(self.text.len());
    }

    pub(crate) fn end_string(&mut self) {
        if let Some(start) = self.open_string.take() {
            self.push(Token::String(start..self.text.len()));
        }
    }

    /// The number that [`Tape::end_object`] needs to find this object's keys.
    pub(crate) fn begin_object(&mut self) -> usize {
        self.push(Token::Object);
        self.keys.len()
    }

    pub(crate) fn end_object(&mut self, first_key: usize) {
        if let Some(key) = self.repeated_key(first_key) {
            let message = format!("the key {:?} is given twice", &self.text[key]);
            self.spoil(FaultKind::Unreadable, message);
        }
        self.keys.truncate(first_key);
        self.push(Token::ObjectEnd);
    }

    fn repeated_key(&mut self, first_key: usize) -> Option<Range<usize>> {
        let text = |key: &Range<usize>| &self.text.as_bytes()[key.clone()];
        let keys = &mut self.keys[first_key..];
        let reach = if keys.len() > Self::FEW_KEYS {
            keys.sort_unstable_by_key(text);
            1
        } else {
            keys.len()
        };
        (0..keys.len())
            .find(|&at| keys[at + 1..].iter().take(reach).any(|key| text(key) == text(&keys[at])))
            .map(|at| keys[at].clone())
    }
}

impl PartialEq for Tape {
    fn eq(&self, other: &Self) -> bool {
        (&self.tokens, &self.text) == (&other.tokens, &other.text)
    }
}
