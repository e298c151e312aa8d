use serde::Deserialize;

use super::{ByteSet, Input};

/// A few fixed strings, each with a meaning. The longest match wins.
#[derive(Debug, Deserialize)]
#[serde(from = "Vec<(String, T)>")]
pub struct Words<T> {
    words: Vec<Word<T>>,
    first_bytes: ByteSet,
    /// None if a word has only one byte.
    second_bytes: Option<ByteSet>,
}

#[derive(Debug)]
struct Word<T> {
    text: String,
    /// The first eight bytes, which rule out most words in one comparison.
    head: Head,
    meaning: T,
}

pub enum Match<'w, T> {
    /// A word, which ends at this offset.
    Word(usize, &'w T),
    /// More input is needed to tell.
    Partial,
    None,
}

pub enum Found<'w, T> {
    Word {
        start: usize,
        end: usize,
        meaning: &'w T,
    },
    /// No word starts before this offset.
    ClearUntil(usize),
}

impl<T> Words<T> {
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(|word| word.text.as_str())
    }

    pub fn meanings(&self) -> impl Iterator<Item = &T> {
        self.words.iter().map(|word| &word.meaning)
    }

    /// Whether `text` is the start of a word, or empty.
    pub fn begins_with(&self, text: &str) -> bool {
        text.is_empty()
            || self.texts().any(|word| word.len() > text.len() && word.starts_with(text))
    }

    #[inline]
    pub fn at(&self, input: &Input, at: usize) -> Match<'_, T> {
        match input.byte(at) {
            Some(byte) if self.first_bytes.contains(byte) => self.compare(input, at),
            None if !input.is_finished() => Match::Partial,
            _ => Match::None,
        }
    }

    #[inline]
    pub fn find(&self, input: &Input, mut from: usize) -> Found<'_, T> {
        while let Some(skipped) = self.first_bytes.find(&input.bytes()[from..]) {
            let start = from + skipped;
            match self.compare(input, start) {
                Match::Word(end, meaning) => return Found::Word { start, end, meaning },
                Match::Partial => return Found::ClearUntil(start),
                Match::None => from = self.skip_blocks(input.bytes(), start + 1),
            }
        }
        Found::ClearUntil(input.end())
    }

    /// False starts come in crowds, as in HTML, where looking at two bytes at once is quicker.
    fn skip_blocks(&self, bytes: &[u8], mut at: usize) -> usize {
        let Some(second_bytes) = &self.second_bytes else { return at };
        while let Some(window) = bytes[at..].first_chunk::<33>() {
            let [firsts, seconds] = [0, 1].map(|shift| window[shift..].first_chunk().unwrap());
            let starts = self.first_bytes.positions(firsts);
            match starts & second_bytes.positions(seconds) {
                0 if starts == 0 => return at + 32,
                0 => at += 32,
                pairs => return at + pairs.trailing_zeros() as usize,
            }
        }
        at
    }

    fn compare(&self, input: &Input, at: usize) -> Match<'_, T> {
        let rest = &input.bytes()[at..];
        let head = Head::of(rest);
        for word in self.words.iter().filter(|word| word.head.agrees_with(head)) {
            let text = word.text.as_bytes();
            if rest.starts_with(text) {
                if input.is_marker(at, text) {
                    return Match::Word(at + text.len(), &word.meaning);
                }
            } else if !input.is_finished() && text.starts_with(rest) {
                return Match::Partial;
            }
        }
        Match::None
    }
}

impl<T> From<Vec<(String, T)>> for Words<T> {
    fn from(entries: Vec<(String, T)>) -> Self {
        let mut words: Vec<_> = entries
            .into_iter()
            .filter(|(text, _)| !text.is_empty())
            .map(|(text, meaning)| Word { head: Head::of(text.as_bytes()), text, meaning })
            .collect();
        words.sort_by_key(|word| std::cmp::Reverse(word.text.len()));
        let first_bytes = words.iter().map(|word| word.text.as_bytes()[0]).collect();
        let second_bytes = words.iter().map(|word| word.text.as_bytes().get(1).copied()).collect();
        Self { words, first_bytes, second_bytes }
    }
}

#[derive(Clone, Copy, Debug)]
struct Head {
    bytes: u64,
    mask: u64,
}

impl Head {
    #[inline]
    fn of(text: &[u8]) -> Self {
        match text.first_chunk() {
            Some(&chunk) => Self { bytes: u64::from_le_bytes(chunk), mask: u64::MAX },
            None => Self {
                bytes: text.iter().rfold(0, |bytes, &byte| bytes << 8 | u64::from(byte)),
                mask: (1 << (8 * text.len())) - 1,
            },
        }
    }

    #[inline]
    fn agrees_with(self, other: Self) -> bool {
        (self.bytes ^ other.bytes) & self.mask & other.mask == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scan::{Buffer, Finish};

    fn search(text: &str, finish: Option<Finish>) -> Result<(usize, u8), usize> {
        let words = Words::from(vec![("<a".to_owned(), 1), ("<a long marker>".to_owned(), 2)]);
        let mut buffer = Buffer::default();
        buffer.push_str(text);
        match words.find(&buffer.input(finish), 0) {
            Found::Word { start, meaning, .. } => Ok((start, *meaning)),
            Found::ClearUntil(offset) => Err(offset),
        }
    }

    #[test]
    fn the_longest_word_wins() {
        assert_eq!(search("<< <a long marker>", None), Ok((3, 2)));
        assert_eq!(search("<< <a long mark!", None), Ok((3, 1)));
    }

    #[test]
    fn a_word_that_may_go_on_waits_for_more_input() {
        assert_eq!(search("x<a long", None), Err(1));
        assert_eq!(search("x<a long", Some(Finish::Stop)), Ok((1, 1)));
        assert_eq!(search("x<b", None), Err(3));
    }
}
