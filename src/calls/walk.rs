use std::ops::Range;

use super::Context;
use crate::arguments::unexpected;
use crate::events::{Fault, FaultKind};
use crate::scan::Match;
use crate::syntax::{Node, NodeId, Slot};

/// A position in the text and in the graph of call syntax.
///
/// Walking has no effects, so a walk serves as lookahead too, and is kept if it proves right.
#[derive(Clone, Debug)]
pub struct Walk {
    pub node: NodeId,
    pub at: usize,
    field_start: Option<usize>,
    fields: [Range<usize>; 5],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// At a node that is more than markers and fields.
    Arrived,
    Waiting,
    Mismatch,
    /// The input finished on the way.
    CutOff,
}

impl Walk {
    pub fn new(node: NodeId, at: usize) -> Self {
        Self { node, at, field_start: None, fields: Default::default() }
    }

    pub fn field(&self, slot: Slot) -> Option<Range<usize>> {
        Some(self.fields[slot as usize].clone()).filter(|field| !field.is_empty())
    }

    pub fn advance(&mut self, cx: &Context) -> Stop {
        let input = &cx.input;
        loop {
            match &cx.syntax.nodes[self.node] {
                Node::Expect { words, otherwise, at_end } => {
                    self.at = input.skip_whitespace(self.at);
                    self.node = match (words.at(input, self.at), otherwise, at_end) {
                        (Match::Word(end, edge), ..) => {
                            self.at = if edge.peeks { self.at } else { end };
                            edge.to
                        }
                        (Match::Partial, ..) => return Stop::Waiting,
                        (Match::None, _, Some(next)) if self.at == input.end() => *next,
                        (Match::None, ..) if words.begins_with(&input.text[self.at..]) => {
                            return Stop::CutOff;
                        }
                        (Match::None, Some(next), _) => *next,
                        (Match::None, None, _) => return Stop::Mismatch,
                    };
                }
                Node::Field { slot, stops, next } => {
                    let start = *self.field_start.get_or_insert(self.at);
                    let Some(length) = stops.find(&input.bytes()[self.at..]) else {
                        self.at = input.end();
                        return if input.is_finished() { Stop::CutOff } else { Stop::Waiting };
                    };
                    self.at += length;
                    if self.at == start && *slot == Slot::Name {
                        return Stop::Mismatch;
                    }
                    self.fields[*slot as usize] = start..self.at;
                    self.field_start = None;
                    self.node = *next;
                }
                _ => return Stop::Arrived,
            }
        }
    }

    /// Walks on past a call's header, to its first value or its end.
    pub fn look_ahead(&mut self, cx: &Context) -> Stop {
        loop {
            match (self.advance(cx), &cx.syntax.nodes[self.node]) {
                (Stop::Arrived, Node::Named(next)) => self.node = *next,
                (stop, _) => return stop,
            }
        }
    }

    /// Why the walk stopped at a [`Stop::Mismatch`].
    #[cold]
    pub fn mismatch(&self, cx: &Context) -> Fault {
        let Node::Expect { words, .. } = &cx.syntax.nodes[self.node] else {
            return unexpected("the name of a tool", &cx.input, self.at);
        };
        // Nothing is quoted past the first wrong character, since a stream may not have it yet.
        let rest = &cx.input.text[self.at..];
        let agreeing =
            |word: &str| word.chars().zip(rest.chars()).take_while(|(a, b)| a == b).count();
        let most = words.texts().map(agreeing).max().unwrap_or(0);
        let nearest = || words.texts().filter(|word| agreeing(word) == most);
        let longest = nearest().map(|word| word.chars().count()).max().unwrap_or(1);
        let found: String = rest.chars().take(longest.min(most + 1)).collect();
        let expected = nearest().collect::<Vec<_>>().join("` or `");
        FaultKind::Unreadable.because(match found.as_str() {
            "" => format!("expected `{expected}` but found the end"),
            _ => format!("expected `{expected}` but found `{found}`"),
        })
    }
}
