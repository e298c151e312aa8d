use std::ops::Range;
use std::sync::Arc;

use super::ByteSet;

/// The bytes of each token id, and which ids are control tokens.
#[derive(Debug, Default)]
pub struct Vocabulary {
    bytes: Vec<u8>,
    tokens: Vec<Option<Entry>>,
    /// The text of the control tokens, sorted.
    controls: Vec<Box<[u8]>>,
    control_starts: ByteSet,
}

#[derive(Clone, Debug)]
struct Entry {
    bytes: Range<u32>,
    is_control: bool,
}

impl Vocabulary {
    /// `tokens` holds None for an id that has no token.
    pub fn new<B: AsRef<[u8]>>(
        tokens: impl IntoIterator<Item = Option<B>>,
        control_ids: impl IntoIterator<Item = u32>,
    ) -> Self {
        let mut new = Self::default();
        for token in tokens {
            let start = new.bytes.len() as u32;
            new.tokens.push(token.map(|bytes| {
                new.bytes.extend_from_slice(bytes.as_ref());
                Entry { bytes: start..new.bytes.len() as u32, is_control: false }
            }));
        }
        for id in control_ids {
            if let Some(Some(entry)) = new.tokens.get_mut(id as usize) {
                entry.is_control = true;
            }
            let text = new.token(id).map(|(bytes, _)| bytes).filter(|bytes| !bytes.is_empty());
            new.controls.extend(text.map(Box::from));
        }
        new.controls.sort_unstable();
        new.control_starts = new.controls.iter().map(|text| text[0]).collect();
        new
    }

    /// A token's bytes, and whether it is a control token.
    #[inline]
    pub fn token(&self, id: u32) -> Option<(&[u8], bool)> {
        let Entry { bytes, is_control } = self.tokens.get(id as usize)?.as_ref()?;
        Some((&self.bytes[bytes.start as usize..bytes.end as usize], *is_control))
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
