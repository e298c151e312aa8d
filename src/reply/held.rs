//! A call in reasoning or in quotes, held back until it is known whether they close.

use super::quotes::{Ending, Quotes};
use crate::calls::{Block, Context, Progress};
use crate::events::{Event, Mode, Output};
use crate::scan::{Found, Words};
use crate::syntax::Cue;

#[derive(Debug)]
pub struct Held {
    pub start: usize,
    search: Search,
}

#[derive(Debug)]
enum Search {
    Reasoning {
        scan: usize,
    },
    Quote {
        quotes: Quotes,
        call: Option<Box<Block>>,
    },
    /// A span has closed at `quotes.at`, but perhaps on a backtick in the call's arguments.
    Trial {
        quotes: Quotes,
        opened: Quotes,
        call: Box<Block>,
        output: Box<Output>,
    },
}

pub enum Outcome {
    Waiting,
    /// The call is text, as is everything up to this offset.
    Quoted(usize, Quotes),
    /// The backtick before the call was a stray one.
    Stray,
    NeverCloses,
}

impl Held {
    pub fn in_reasoning(start: usize) -> Self {
        Self { start, search: Search::Reasoning { scan: start } }
    }

    /// `quotes` stands at the call's opener.
    pub fn in_quotes(quotes: &Quotes, call: Option<Box<Block>>) -> Self {
        let call = call.filter(|_| !quotes.in_fence());
        Self { start: quotes.at, search: Search::Quote { quotes: quotes.clone(), call } }
    }

    /// `opened` is the quotes at the call's opener. No trial starts before `tried_until`, so that
    /// text which is no call is not tried again and again.
    pub fn advance(
        &mut self,
        cx: &Context,
        cues: &Words<Cue>,
        opened: &Quotes,
        tried_until: &mut usize,
    ) -> Outcome {
        let input = &cx.input;
        loop {
            match &mut self.search {
                Search::Reasoning { scan } => match cues.find(input, *scan) {
                    Found::Word { start, meaning: Cue::CloseReasoning, .. } => {
                        return Outcome::Quoted(start, Quotes::starting_at(start));
                    }
                    Found::Word { end, .. } => *scan = end,
                    Found::ClearUntil(_) if input.is_finished() => return Outcome::NeverCloses,
                    Found::ClearUntil(end) => {
                        *scan = end;
                        return Outcome::Waiting;
                    }
                },
                Search::Quote { quotes, call } => {
                    let ending = match quotes.follow(input.bytes()) {
                        None if input.is_finished() => quotes.end_text(),
                        None => return Outcome::Waiting,
                        ending => ending,
                    };
                    match (ending, call.take()) {
                        (Some(Ending::Closed), Some(call)) if self.start >= *tried_until => {
                            let output = Box::new(Output::new(Mode::Whole, [false; 2]));
                            self.search = Search::Trial {
                                quotes: quotes.clone(),
                                opened: opened.clone(),
                                call,
                                output,
                            };
                        }
                        (Some(Ending::Closed), _) => {
                            return Outcome::Quoted(quotes.at, quotes.clone());
                        }
                        (None, _) if quotes.in_fence() => return Outcome::NeverCloses,
                        _ => return Outcome::Stray,
                    }
                }
                Search::Trial { quotes, opened, call, output } => {
                    let progress = call.advance(cx, output);
                    let has_failed = call.has_failed();
                    if progress == Progress::Waiting && !has_failed {
                        return Outcome::Waiting;
                    }
                    let is_call =
                        output.events.iter().any(|event| matches!(event, Event::CallEnd(_)));
                    match progress {
                        Progress::Done(end) if is_call && !has_failed && end >= quotes.at => {
                            if input.text[self.start..end].contains('\n') {
                                return Outcome::Stray;
                            }
                            opened.at = end;
                            self.search = Search::Quote { quotes: opened.clone(), call: None };
                        }
                        _ => {
                            *tried_until = call.reach();
                            return Outcome::Quoted(quotes.at, quotes.clone());
                        }
                    }
                }
            }
        }
    }
}
