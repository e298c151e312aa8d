use std::ops::Range;
use std::sync::Arc;

use super::ByteSet;

/// The bytes of each token id, and which ids are control tokens.
#[derive(Debug, Default)]
pub struct Vocabulary {
    /// The tokens that are whole characters, which then need no check as they are read.
    text: String,
    fragments: Vec<u8>,
    tokens: Vec<Option<Entry>>,
    /// The text of the control tokens, sorted.
    controls: Vec<Box<[u8]>>,
    control_starts: ByteSet,
}

#[derive(Clone, Debug)]
struct Entry {
    place: Range<u32>,
    is_fragment: bool,
    is_control: bool,
}

pub(super) enum Token<'a> {
    Text(&'a str),
    Fragment(&'a [u8]),
}

impl Vocabulary {
    /// `tokens` holds None for an id that has no token.
    pub fn new<B: AsRef<[u8]>>(
        tokens: impl IntoIterator<Item = Option<B>>,
        control_ids: impl IntoIterator<Item = u32>,
    ) -> Self {
        let mut new = Self::default();
        for token in tokens {
            let entry = token.map(|bytes| new.store(bytes.as_ref()));
            new.tokens.push(entry);
        }
        for id in control_ids {
            if let Some(Some(entry)) = new.tokens.get_mut(id as usize) {
                entry.is_control = true;
            }
            if let Some((Token::Text(text), _)) = new.token(id)
                && !text.is_empty()
            {
                new.controls.push(text.as_bytes().into());
            }
        }
        new.controls.sort_unstable();
        new.control_starts = new.controls.iter().map(|text| text[0]).collect();
        new
    }

    fn store(&mut self, bytes: &[u8]) -> Entry {
        let (end, is_fragment) = match str::from_utf8(bytes) {
            Ok(text) => {
                self.text.push_str(text);
                (self.text.len(), false)
            }
            Err(_) => {
                self.fragments.extend_from_slice(bytes);
                (self.fragments.len(), true)
            }
        };
        Entry { place: (end - bytes.len()) as u32..end as u32, is_fragment, is_control: false }
    }

    #[inline]
    pub fn has(&self, id: u32) -> bool {
        matches!(self.tokens.get(id as usize), Some(Some(_)))
    }

    /// A token, and whether it is a control token.
    #[inline]
    pub(super) fn token(&self, id: u32) -> Option<(Token<'_>, bool)> {
        let Entry { place, is_fragment, is_control } = self.tokens.get(id as usize)?.as_ref()?;
        let place = place.start as usize..place.end as usize;
        let token = match is_fragment {
            true => Token::Fragment(&self.fragments[place]),
            false => Token::Text(&self.text[place]),
        };
        Some((token, *is_control))
    }

    fn starts_with_control(&self, text: &[u8]) -> bool {
        self.control_starts.contains(text[0]) && {
            let after = self.controls.partition_point(|control| **control <= *text);
            after > 0 && text.starts_with(&self.controls[after - 1])
        }
    }
}

/// The stretches of the input that came as ordinary tokens.
#[derive(Debug)]
pub(super) struct Spelled {
    vocabulary: Arc<Vocabulary>,
    stretches: Vec<Range<usize>>,
}

impl Spelled {
    pub fn new(vocabulary: Arc<Vocabulary>) -> Self {
        Self { vocabulary, stretches: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, stretch: Range<usize>) {
        match self.stretches.last_mut() {
            Some(last) if last.end == stretch.start => last.end = stretch.end,
            _ => self.stretches.push(stretch),
        }
    }

    /// Whether `marker`, found at `at`, holds a control token that was only spelled out.
    pub fn fakes(&self, at: usize, marker: &[u8]) -> bool {
        (0..marker.len()).any(|offset| {
            self.vocabulary.starts_with_control(&marker[offset..]) && self.contains(at + offset)
        })
    }

    fn contains(&self, at: usize) -> bool {
        let index = self.stretches.partition_point(|stretch| stretch.end <= at);
        self.stretches.get(index).is_some_and(|stretch| stretch.start <= at)
    }
}
