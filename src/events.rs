//! What the engine yields. Ranges are byte offsets into the input.

use std::ops::Range;

use crate::arguments::Tape;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prose {
    Text,
    Reasoning,
}

#[derive(Debug)]
pub enum Event {
    Prose(Prose, Range<usize>),
    CallStart {
        name: String,
        id: Option<String>,
    },
    /// A range of [`Output::deltas`].
    Arguments(Range<usize>),
    CallEnd(Box<Call>),
    /// Withdraws the call that has started, if one has.
    Problem(Box<Problem>),
}

#[derive(Debug, PartialEq)]
pub struct Call {
    pub name: String,
    /// Only an id that the text holds.
    pub id: Option<String>,
    pub arguments: Tape,
    pub raw: Raw,
}

/// The text of a call's arguments.
#[derive(Debug, PartialEq)]
pub enum Raw {
    Json(Range<usize>),
    /// JSON, spelled by the engine from another notation.
    Spelled(String),
    Freeform(Range<usize>),
}

#[derive(Debug, PartialEq)]
pub struct Problem {
    pub fault: Fault,
    pub range: Range<usize>,
    pub candidate: Option<Call>,
    /// Where the call's arguments stand, in a notation that has them as JSON.
    pub arguments: Option<Range<usize>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    CutOff,
    Unreadable,
    Doubtful,
    Limit,
    StrayText,
}

impl FaultKind {
    #[cold]
    pub fn because(self, message: impl Into<String>) -> Fault {
        Fault { kind: self, message: message.into() }
    }
}

impl Fault {
    #[cold]
    pub fn cut_off() -> Self {
        FaultKind::CutOff.because("the output ends before the call does")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// A completion, with its arguments as they arrive.
    Stream,
    /// A completion, without argument deltas.
    Whole,
    /// A turn of a transcript: nothing is trimmed, and what is no call stays text.
    Turn,
}

/// The events that the caller has not taken yet.
#[derive(Debug)]
pub struct Output {
    pub events: Vec<Event>,
    pub deltas: String,
    pub(crate) mode: Mode,
    /// What the surrounding text is.
    pub(crate) region: Prose,
    trimmers: [Option<Trimmer>; 2],
    skipped_until: usize,
}

/// Holds whitespace back until more text follows it.
#[derive(Debug, Default)]
struct Trimmer {
    has_begun: bool,
    held: Vec<Range<usize>>,
}

impl Output {
    pub(crate) fn new(mode: Mode, trims: [bool; 2]) -> Self {
        Self {
            events: Vec::with_capacity(4),
            deltas: String::with_capacity(if mode == Mode::Stream { 64 } else { 0 }),
            mode,
            region: Prose::Text,
            skipped_until: 0,
            trimmers: trims.map(|trims| (trims && mode != Mode::Turn).then(Trimmer::default)),
        }
    }

    pub(crate) fn keep_leading_whitespace(&mut self) {
        if let Some(trimmer) = &mut self.trimmers[self.region as usize] {
            trimmer.has_begun = true;
        }
    }

    /// Forgets the events that have been taken.
    #[inline]
    pub fn clear(&mut self) {
        self.events.clear();
        self.deltas.clear();
    }

    #[inline]
    pub(crate) fn prose(&mut self, text: &str, mut range: Range<usize>) {
        let (region, events) = (self.region, &mut self.events);
        let Some(trimmer) = &mut self.trimmers[region as usize] else {
            return push_prose(events, region, range);
        };
        let bytes = text.as_bytes();
        if !trimmer.has_begun {
            range.start = range.end - bytes[range.clone()].trim_ascii_start().len();
        }
        let text_end = range.start + bytes[range.clone()].trim_ascii_end().len();
        if text_end > range.start {
            trimmer.has_begun = true;
            for held in &trimmer.held {
                push_prose(events, region, held.clone());
            }
            trimmer.held.clear();
            push_prose(events, region, range.start..text_end);
        }
        match trimmer.held.last_mut() {
            Some(last) if last.end == text_end => last.end = range.end,
            _ if text_end < range.end => trimmer.held.push(text_end..range.end),
            _ => {}
        }
    }

    #[inline]
    pub(crate) fn arguments(&mut self, json: &str) {
        if json.is_empty() {
            return;
        }
        let start = self.deltas.len();
        self.deltas.push_str(json);
        match self.events.last_mut() {
            Some(Event::Arguments(last)) => last.end = self.deltas.len(),
            _ => self.events.push(Event::Arguments(start..self.deltas.len())),
        }
    }

    /// Markup that yields nothing. A transcript keeps it as text.
    pub(crate) fn skip(&mut self, range: Range<usize>) {
        self.skipped_until = range.end;
        if self.mode == Mode::Turn {
            push_prose(&mut self.events, self.region, range);
        }
    }

    pub(crate) fn has_skipped_until(&self, end: usize) -> bool {
        self.skipped_until == end
    }

    pub(crate) fn problem(&mut self, text: &str, mut problem: Problem) {
        self.skip(problem.range.clone());
        let raw = text[problem.range.clone()].trim_ascii_start();
        problem.range.start = problem.range.end - raw.len();
        if !raw.is_empty() || problem.fault.kind == FaultKind::CutOff {
            self.events.push(Event::Problem(Box::new(problem)));
        }
    }
}

#[inline]
fn push_prose(events: &mut Vec<Event>, region: Prose, range: Range<usize>) {
    match events.last_mut() {
        Some(Event::Prose(kind, last)) if *kind == region && last.end == range.start => {
            last.end = range.end;
        }
        _ if range.is_empty() => {}
        _ => events.push(Event::Prose(region, range)),
    }
}
