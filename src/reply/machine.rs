//! The state machine of a reply.

use std::ops::Range;

use super::held::{Held, Outcome};
use super::messages::message_end;
use super::quotes::Quotes;
use crate::Opening;
use crate::calls::{Block, Context, Progress, Standing, Stop, Walk};
use crate::events::{Fault, FaultKind, Mode, Output, Problem, Prose};
use crate::scan::{Finish, Found, Match, Words};
use crate::syntax::{Cue, Effect, Entry, Syntax};

#[derive(Debug)]
pub struct Machine {
    pub output: Output,
    pub(super) state: State,
    /// The text before this offset has been dealt with.
    pub(super) emitted: usize,
    /// The spelling of the open reasoning: an index into [`Syntax::reasoning`].
    reasoning: Option<usize>,
    quotes: Quotes,
    /// The open reasoning or fence is known to run to the end of the output.
    never_closes: bool,
    tried_until: usize,
    /// The start of a message's header, where the prompt holds it.
    pub(super) prefilled_header: String,
}

#[derive(Debug)]
pub(super) enum State {
    /// At the start, or after reasoning or calls, where reasoning or a bare call may begin.
    Border {
        at: usize,
    },
    Prose {
        scan: usize,
    },
    /// A marker that may end the message or the turn, until what follows it is known.
    Frame {
        marker: Range<usize>,
        effect: Effect,
        sequel: Box<Walk>,
    },
    /// `resume` is where the text goes on if the opener is only a mention.
    Block {
        block: Box<Block>,
        start: usize,
        resume: usize,
    },
    Held(Box<Held>),
    Header {
        scan: usize,
    },
    /// Skips a message that is neither text nor a call.
    UnreadableMessage {
        fault: Fault,
        scan: usize,
    },
    TurnEnded,
}

/// The state to go on in, or None to wait for more input.
pub(super) type Step = Option<State>;

impl Machine {
    pub fn new(syntax: &Syntax, mode: Mode, opening: Opening) -> Self {
        let mut machine = Self {
            output: Output::new(mode, [syntax.trims_text, syntax.trims_reasoning]),
            state: if syntax.channels.is_some() {
                State::Header { scan: 0 }
            } else {
                State::Border { at: 0 }
            },
            emitted: 0,
            reasoning: None,
            quotes: Quotes::default(),
            never_closes: false,
            tried_until: 0,
            prefilled_header: opening.header.to_owned(),
        };
        if opening.in_reasoning && !syntax.reasoning.is_empty() {
            machine.enter(Some(syntax.reasoning.len() - 1), 0);
        }
        if opening.has_begun {
            machine.output.keep_leading_whitespace();
        }
        machine
    }

    #[inline]
    pub fn advance(&mut self, cx: &Context) {
        while let Some(state) = self.step(cx) {
            self.state = state;
        }
    }

    #[inline]
    fn step(&mut self, cx: &Context) -> Step {
        match &mut self.state {
            State::Prose { scan } => {
                let scan = *scan;
                self.prose(cx, scan)
            }
            State::Block { block, resume, .. } => match block.advance(cx, &mut self.output) {
                Progress::Waiting => None,
                Progress::Mention => Some(State::Prose { scan: *resume }),
                Progress::Done(end) => Some(self.after_block(cx, end)),
                Progress::Proven => self.proven(),
            },
            _ => self.rare_step(cx),
        }
    }

    fn rare_step(&mut self, cx: &Context) -> Step {
        let cues = self.cues(cx.syntax);
        match (&mut self.state, &cx.syntax.channels) {
            (State::Border { at }, _) => {
                *at = cx.input.skip_whitespace(*at);
                let at = *at;
                self.border(cx, at)
            }
            (State::Frame { marker, effect, sequel }, _) => {
                let (marker, effect, stop) = (marker.clone(), *effect, sequel.advance(cx));
                (stop != Stop::Waiting)
                    .then(|| self.frame(cx, marker, effect, stop == Stop::Arrived))
            }
            (State::Held(held), _) => {
                let start = held.start;
                match held.advance(cx, cues, &self.quotes, &mut self.tried_until) {
                    Outcome::Waiting => return None,
                    Outcome::Quoted(end, quotes) => {
                        self.quotes = quotes;
                        return Some(State::Prose { scan: end });
                    }
                    Outcome::Stray => self.quotes.abandon_span(),
                    Outcome::NeverCloses => self.never_closes = true,
                }
                Some(State::Prose { scan: start })
            }
            (&mut State::Header { scan }, Some(channels)) => self.header(cx, channels, scan),
            (State::UnreadableMessage { fault, scan }, Some(channels)) => {
                let end = message_end(&cx.input, channels, scan)?;
                let fault = fault.clone();
                self.report(cx, fault, end);
                Some(State::Header { scan: end })
            }
            _ => {
                if cx.input.is_finished() {
                    let fault = FaultKind::StrayText
                        .because("the output goes on after the end of the turn");
                    self.report(cx, fault, cx.input.end());
                }
                None
            }
        }
    }

    #[inline]
    fn cues<'s>(&self, syntax: &'s Syntax) -> &'s Words<Cue> {
        self.reasoning.map_or(&syntax.text, |spelling| &syntax.reasoning[spelling])
    }

    /// Starts reasoning in a spelling, or text.
    pub(super) fn enter(&mut self, reasoning: Option<usize>, at: usize) {
        self.reasoning = reasoning;
        self.output.region = if reasoning.is_some() { Prose::Reasoning } else { Prose::Text };
        self.quotes = Quotes::starting_at(at);
        self.emitted = at;
    }

    #[inline]
    fn emit_until(&mut self, cx: &Context, end: usize) {
        self.output.prose(cx.input.text, self.emitted..end);
        self.emitted = end;
    }

    pub(super) fn report(&mut self, cx: &Context, fault: Fault, end: usize) {
        let problem = Problem { fault, range: self.emitted..end, candidate: None, arguments: None };
        self.output.problem(cx.input.text, problem);
        self.emitted = end;
    }

    fn border(&mut self, cx: &Context, at: usize) -> Step {
        Some(match (cx.syntax.reasoning_openers.at(&cx.input, at), cx.syntax.bare) {
            (Match::Partial, _) => return None,
            (Match::Word(end, &spelling), _) => {
                self.output.skip(self.emitted..at);
                self.enter(Some(spelling), end);
                State::Prose { scan: end }
            }
            (_, Some(entry)) if self.reasoning.is_none() => State::Block {
                block: Box::new(Block::new(at, entry, at, Standing::Bare)),
                start: at,
                resume: at,
            },
            _ => State::Prose { scan: at },
        })
    }

    #[inline]
    fn prose(&mut self, cx: &Context, scan: usize) -> Step {
        match self.cues(cx.syntax).find(&cx.input, scan) {
            Found::ClearUntil(end) => {
                self.emit_until(cx, end);
                if let State::Prose { scan } = &mut self.state {
                    *scan = end;
                }
                None
            }
            Found::Word { start, end, meaning } => self.cue(cx, start..end, meaning),
        }
    }

    fn cue(&mut self, cx: &Context, marker: Range<usize>, cue: &Cue) -> Step {
        let (input, Range { start, end }) = (&cx.input, marker.clone());
        self.emit_until(cx, start);
        self.state = State::Prose { scan: start };
        if !matches!(cue, Cue::CloseReasoning) && input.awaits(end) && input.follows_prose(start) {
            return None;
        }
        if !matches!(cue, Cue::CloseReasoning | Cue::Frame { .. }) {
            self.quotes.catch_up(input.text, start);
        }
        Some(match *cue {
            Cue::Call(entry) => self.open_block(cx, marker, entry, None),
            Cue::LeakedCall(entry) => self.open_block(
                cx,
                marker,
                entry,
                Some("the call stands outside the block that should hold it"),
            ),
            Cue::OpenReasoning(spelling) if input.starts_line(start) && !self.quotes.is_open() => {
                self.enter(Some(spelling), end);
                State::Prose { scan: end }
            }
            Cue::CloseReasoning => {
                self.enter(None, end);
                State::Border { at: end }
            }
            Cue::Header if self.quotes.is_open() && !self.never_closes => {
                State::Held(Box::new(Held::in_quotes(&self.quotes, None)))
            }
            Cue::Header if !input.follows_prose(start) => State::Header { scan: start },
            Cue::Frame { effect, sequel }
                if effect != Effect::EndTurn || self.output.mode != Mode::Turn =>
            {
                State::Frame { marker, effect, sequel: Box::new(Walk::new(sequel, end)) }
            }
            _ => State::Prose { scan: end },
        })
    }

    fn frame(
        &mut self,
        cx: &Context,
        marker: Range<usize>,
        effect: Effect,
        has_sequel: bool,
    ) -> State {
        let Range { start, end } = marker;
        if !has_sequel {
            self.quotes.catch_up(cx.input.text, start);
            if self.quotes.is_open() || cx.input.is_mention(start, end) {
                return State::Prose { scan: end };
            }
        }
        self.emitted = if has_sequel && effect == Effect::EndTurn { cx.input.end() } else { end };
        match effect {
            Effect::Nothing => {
                self.quotes = Quotes::starting_at(end);
                State::Prose { scan: end }
            }
            Effect::EndMessage => State::Header { scan: end },
            Effect::EndTurn => State::TurnEnded,
        }
    }

    fn open_block(
        &mut self,
        cx: &Context,
        opener: Range<usize>,
        entry: Entry,
        doubt: Option<&str>,
    ) -> State {
        let (input, Range { start, end }) = (&cx.input, opener);
        let is_whole_tag = matches!(input.byte(end - 1), Some(b'>' | b']'));
        let may_be_mention = doubt.is_some()
            || self.is_quoted()
            || cx.syntax.allows_mentions
                && input.follows_prose(start)
                && (input.leads_prose(end) || !is_whole_tag);
        let standing = if may_be_mention { Standing::Tentative } else { Standing::Certain };
        let mut block = Box::new(Block::new(start, entry, end, standing));
        block.doubt = doubt.or(self.doubt(cx)).map(String::from);
        State::Block { block, start, resume: end }
    }

    fn is_quoted(&self) -> bool {
        self.reasoning.is_some() || self.quotes.is_open()
    }

    /// Why a call here would be doubtful.
    pub(super) fn doubt(&self, cx: &Context) -> Option<&'static str> {
        let has_stopped = cx.input.finish == Some(Finish::Stop);
        match self.reasoning {
            _ if !self.never_closes => None,
            Some(_) if cx.syntax.call_closes_reasoning && has_stopped => None,
            Some(_) => Some("the call stands in reasoning that never closes"),
            None if self.output.mode == Mode::Turn => None,
            None => Some("the call stands in a code fence that never closes"),
        }
    }

    /// The current block goes on like a call.
    fn proven(&mut self) -> Step {
        let State::Block { block, start, resume } =
            std::mem::replace(&mut self.state, State::TurnEnded)
        else {
            return None;
        };
        let held = match self.reasoning {
            _ if self.never_closes || !self.is_quoted() => {
                self.output.skip(self.emitted..start);
                return Some(State::Block { block, start, resume });
            }
            Some(_) => Held::in_reasoning(start),
            None => Held::in_quotes(&self.quotes, Some(block)),
        };
        Some(State::Held(Box::new(held)))
    }

    fn after_block(&mut self, cx: &Context, end: usize) -> State {
        self.emitted = end;
        if cx.syntax.channels.is_some() {
            return State::Header { scan: end };
        }
        self.quotes.at = end;
        if !self.never_closes {
            self.enter(None, end);
            return State::Border { at: end };
        }
        if self.reasoning.is_some() && self.doubt(cx).is_none() {
            self.enter(None, end);
            self.never_closes = false;
        }
        State::Prose { scan: end }
    }
}
