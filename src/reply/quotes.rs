//! Markdown's code spans and fences, in which a call is only quoted.

use crate::scan::find_either;

/// A line is searched once for each length of run that stays open in it, so lengths are bounded.
const MAX_SPAN_RUN: usize = 8;

/// Follows the text lazily: it is only brought up to date when a marker turns up.
#[derive(Clone, Debug, Default)]
pub struct Quotes {
    pub at: usize,
    open: Option<Quote>,
    /// The end of the run that opened it.
    opened_at: usize,
    line: Line,
    /// The run of backticks or tildes that ends at `at`.
    run: Option<Run>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Quote {
    Span { length: usize },
    Fence { run: Run, is_first_line: bool },
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Run {
    byte: u8,
    length: usize,
}

/// What the current line has held so far.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Line {
    /// Indentation, or the markers of a list item or block quote.
    #[default]
    Margin,
    ClosingFence,
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Closed,
    /// A span's line ended first, so its backtick was a stray one.
    Abandoned,
}

impl Quotes {
    pub fn starting_at(at: usize) -> Self {
        Self { at, ..Self::default() }
    }

    /// Goes back to read the line again, with the open span's backticks as plain text.
    pub fn abandon_span(&mut self) {
        *self = Self { at: self.opened_at, line: Line::Text, ..Self::default() };
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub fn in_fence(&self) -> bool {
        matches!(self.open, Some(Quote::Fence { .. }))
    }

    /// Moves up to a marker that starts at `at`.
    pub fn catch_up(&mut self, text: &str, at: usize) {
        let text = &text.as_bytes()[..at];
        let last_line = self.at + memchr::memrchr(b'\n', &text[self.at..]).unwrap_or(0);
        while self.follow_spans_from(last_line, text).is_some() {}
        self.end_text();
    }

    /// Moves on to the end of `text`, or until the open quote ends.
    pub fn follow(&mut self, text: &[u8]) -> Option<Ending> {
        self.follow_spans_from(0, text)
    }

    /// A span ends with its line, so before `spans_from` only the start of each line matters.
    fn follow_spans_from(&mut self, spans_from: usize, text: &[u8]) -> Option<Ending> {
        while self.at < text.len() {
            if self.line == Line::Text && self.run.is_none() {
                let minds_backticks = match self.open {
                    Some(Quote::Fence { is_first_line, .. }) => is_first_line,
                    _ => self.at >= spans_from,
                };
                let other = if minds_backticks { b'`' } else { b'\n' };
                self.at +=
                    find_either(b'\n', other, &text[self.at..]).unwrap_or(text.len() - self.at);
            }
            let byte = *text.get(self.at)?;
            let ending = match &mut self.run {
                Some(run) if run.byte == byte => {
                    run.length += 1;
                    self.at += 1;
                    None
                }
                Some(_) => self.end_run(),
                None => self.step(byte),
            };
            if ending.is_some() {
                return ending;
            }
        }
        None
    }

    /// The text stops here, at a marker or at its end, which may complete a closer.
    pub fn end_text(&mut self) -> Option<Ending> {
        self.end_run().or_else(|| self.close_if(self.line == Line::ClosingFence))
    }

    fn step(&mut self, byte: u8) -> Option<Ending> {
        // Some formats put their next marker straight after a closing fence.
        if self.line == Line::ClosingFence && matches!(byte, b'\n' | b'<' | b'[') {
            return self.close_if(true);
        }
        self.at += 1;
        match (byte, self.line) {
            (b'\n', _) => {
                self.line = Line::Margin;
                match &mut self.open {
                    Some(Quote::Fence { is_first_line, .. }) => *is_first_line = false,
                    open => return open.take().map(|_| Ending::Abandoned),
                }
            }
            (b' ' | b'\t' | b'\r', _) | (b'>', Line::Margin) => {}
            (b'-' | b'*' | b'+' | b'.' | b'0'..=b'9', Line::Margin) if !self.is_open() => {}
            (b'`', _) | (b'~', Line::Margin) => self.run = Some(Run { byte, length: 1 }),
            _ => self.line = Line::Text,
        }
        None
    }

    fn end_run(&mut self) -> Option<Ending> {
        let run = self.run.take()?;
        let leads_line = std::mem::replace(&mut self.line, Line::Text) == Line::Margin;
        if self.open.is_none() {
            self.opened_at = self.at;
        }
        match self.open {
            None if leads_line && run.length >= 3 => {
                self.open = Some(Quote::Fence { run, is_first_line: true })
            }
            None if run.byte == b'`' && run.length <= MAX_SPAN_RUN => {
                self.open = Some(Quote::Span { length: run.length })
            }
            None => {}
            Some(Quote::Span { length }) => {
                return self.close_if(run == Run { byte: b'`', length });
            }
            // A fence's first line holds no more backticks, so this one is a span.
            Some(Quote::Fence { run: Run { byte: b'`', length }, is_first_line: true }) => {
                self.open = Some(Quote::Span { length });
                return self.close_if(run.length == length);
            }
            Some(Quote::Fence { run: fence, .. })
                if leads_line && run.byte == fence.byte && run.length >= fence.length =>
            {
                self.line = Line::ClosingFence
            }
            Some(Quote::Fence { .. }) => {}
        }
        None
    }

    fn close_if(&mut self, closes: bool) -> Option<Ending> {
        closes.then(|| {
            self.open = None;
            self.line = Line::Text;
            Ending::Closed
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_is_quoted_where_markdown_says_so() {
        let cases = [
            ("a `", true),
            ("a `b` ", false),
            ("a ``b` ", true),
            ("a ` b\n", false),
            ("```xml\n", true),
            ("```xml\na\n```\n", false),
            ("```\na\n```", false),
            ("````\n```\n", true),
            ("```\n```xml\n", true),
            ("~~~\n```\n", true),
            ("1. ```\n   ", true),
            ("```a``` ", false),
            ("a ~~~\n", false),
        ];
        for (before, is_quoted) in cases {
            let mut quotes = Quotes::default();
            quotes.catch_up(before, before.len());
            assert_eq!(quotes.is_open(), is_quoted, "after {before:?}");
        }
    }
}
