//! Cuts text into the words that are merged apart, as this pattern does:
//!
//! ```text
//!   [^\r\n\p{L}\p{N}]? UPPER* LOWER+ CONTRACTION?
//! | [^\r\n\p{L}\p{N}]? UPPER+ LOWER* CONTRACTION?
//! | \p{N}{1,3}
//! | [ ]? SYMBOL+ [\r\n/]*
//! | \s*[\r\n]+ | \s+(?!\S) | \s+
//! ```

use std::sync::LazyLock;

use regex_syntax::hir::{Class, HirKind};

const UPPER: u8 = 1;
const LOWER: u8 = 2;
const NUMBER: u8 = 4;
const SPACE: u8 = 8;
const BREAK: u8 = 16;
const SYMBOL: u8 = 32;
const TRAILER: u8 = 64;

const CONTRACTIONS: [&str; 8] = ["s", "t", "re", "ve", "m", "ll", "d", "ſ"];

/// The classes of each code point.
static CLASSES: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut classes = vec![0; char::MAX as usize + 1];
    for (class, pattern) in [
        (UPPER, r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"),
        (LOWER, r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"),
        (NUMBER, r"\p{N}"),
        (SPACE, r"\s"),
        (BREAK, r"[\r\n]"),
        (SYMBOL, r"[^\s\p{L}\p{N}]"),
        (TRAILER, r"[\r\n/]"),
    ] {
        let parsed = regex_syntax::parse(pattern).expect("the pattern is valid");
        let HirKind::Class(Class::Unicode(members)) = parsed.kind() else { unreachable!() };
        for range in members.iter() {
            let range = range.start() as usize..=range.end() as usize;
            classes[range].iter_mut().for_each(|classes| *classes |= class);
        }
    }
    classes
});

pub(super) fn split(text: &str) -> impl Iterator<Item = &[u8]> {
    let (scanner, mut end) = (Scanner { text, classes: &CLASSES }, 0);
    std::iter::from_fn(move || {
        let start = end;
        (start < text.len()).then(|| {
            end = scanner.word(start);
            &text.as_bytes()[start..end]
        })
    })
}

/// Each method takes the offset at which something starts, and gives the one at which it ends.
struct Scanner<'a> {
    text: &'a str,
    classes: &'a [u8],
}

impl Scanner<'_> {
    #[inline]
    fn word(&self, start: usize) -> usize {
        let (first, next) = self.character(start);
        if first & (UPPER | LOWER) != 0 {
            return self.letters(start);
        }
        if first & NUMBER != 0 {
            return (0..2).fold(next, |at, _| self.one(NUMBER, at).unwrap_or(at));
        }
        let (second, _) = self.character(next);
        if first & BREAK == 0 && second & (UPPER | LOWER) != 0 {
            return self.letters(next);
        }
        if first & SYMBOL != 0 || (second & SYMBOL != 0 && self.text.as_bytes()[start] == b' ') {
            return self.run(TRAILER, self.run(SYMBOL, next));
        }
        self.spaces(start)
    }

    #[inline(always)]
    fn letters(&self, start: usize) -> usize {
        let capitals = self.run(UPPER, start);
        let mut end = self.run(LOWER, capitals);
        if end == capitals {
            // Caseless letters are in both classes, and the last of them ends the word.
            end = self.after_last(LOWER, start, end).unwrap_or(end);
        }
        if self.text.as_bytes().get(end) != Some(&b'\'') {
            return end;
        }
        let follows = |ending: &&str| {
            let text = self.text.get(end + 1..end + 1 + ending.len());
            text.is_some_and(|text| text.eq_ignore_ascii_case(ending))
        };
        CONTRACTIONS.into_iter().find(follows).map_or(end, |ending| end + 1 + ending.len())
    }

    #[inline]
    fn spaces(&self, start: usize) -> usize {
        let end = self.run(SPACE, start);
        self.after_last(BREAK, start, end).unwrap_or_else(|| {
            // The last space is left to the next word.
            let last = self.text[start..end].char_indices().next_back().map_or(0, |(at, _)| at);
            if last > 0 && end < self.text.len() { start + last } else { end }
        })
    }

    #[inline]
    fn after_last(&self, class: u8, start: usize, end: usize) -> Option<usize> {
        let mut characters = self.text[start..end].char_indices();
        let (at, last) = characters.rfind(|&(_, c)| self.classes[c as usize] & class != 0)?;
        Some(start + at + last.len_utf8())
    }

    #[inline(always)]
    fn run(&self, class: u8, mut at: usize) -> usize {
        while let Some(next) = self.one(class, at) {
            at = next;
        }
        at
    }

    #[inline(always)]
    fn one(&self, class: u8, at: usize) -> Option<usize> {
        let (classes, next) = self.character(at);
        (classes & class != 0).then_some(next)
    }

    /// Also gives the character's classes, of which the end of the text has none.
    #[inline(always)]
    fn character(&self, at: usize) -> (u8, usize) {
        match self.text.as_bytes().get(at) {
            Some(&byte) if byte.is_ascii() => (self.classes[usize::from(byte)], at + 1),
            _ => match self.text[at..].chars().next() {
                Some(wide) => (self.classes[wide as usize], at + wide.len_utf8()),
                None => (0, at),
            },
        }
    }
}
