//! The JSON object that holds a call's name and its arguments.

use super::Context;
use super::draft::Draft;
use crate::arguments::{JSON, Mark, Reader, Reading, Token, unexpected};
use crate::events::{Fault, FaultKind};
use crate::syntax::EnvelopeKeys;

#[derive(Debug)]
pub struct Envelope {
    pub reader: Reader,
    state: State,
    /// Keys and other members borrow the draft's tape, and are taken off it again.
    mark: Mark,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    BeforeKey,
    Key,
    BeforeColon(Member),
    BeforeValue(Member),
    Value(Member),
    AfterValue,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Member {
    Name,
    Arguments,
    Id,
    Other,
}

pub enum Milestone {
    Waiting,
    /// A member has been read, and there is more to read.
    Member,
    Closed,
}

impl Envelope {
    /// `at` is just inside the opening brace.
    pub fn new(at: usize) -> Self {
        Self { reader: Reader::new(at, 0), state: State::BeforeKey, mark: Mark::default() }
    }

    #[inline]
    pub fn advance(
        &mut self,
        cx: &Context,
        keys: &EnvelopeKeys,
        draft: &mut Draft,
    ) -> Result<Milestone, Fault> {
        loop {
            match self.state {
                State::Value(Member::Arguments) => {
                    let reading =
                        self.reader.advance(&cx.input, &JSON, cx.limits, &mut draft.tape)?;
                    draft.json.get_or_insert_default().end = self.reader.at;
                    if reading == Reading::Unfinished {
                        return Ok(Milestone::Waiting);
                    }
                    draft.is_closed = true;
                    self.state = State::AfterValue;
                }
                State::Key | State::Value(_) => {
                    let reading =
                        self.reader.advance(&cx.input, &JSON, cx.limits, &mut draft.tape)?;
                    if reading == Reading::Unfinished {
                        return Ok(Milestone::Waiting);
                    }
                    self.take_string(keys, draft)?;
                    if self.state == State::AfterValue {
                        return Ok(Milestone::Member);
                    }
                }
                _ => {
                    if let Some(milestone) = self.punctuation(cx, keys, draft)? {
                        return Ok(milestone);
                    }
                }
            }
        }
    }

    fn punctuation(
        &mut self,
        cx: &Context,
        keys: &EnvelopeKeys,
        draft: &mut Draft,
    ) -> Result<Option<Milestone>, Fault> {
        let at = cx.input.skip_whitespace(self.reader.at);
        self.reader.at = at;
        let Some(byte) = cx.input.byte(at) else {
            return if cx.input.is_finished() {
                Err(Fault::cut_off())
            } else {
                Ok(Some(Milestone::Waiting))
            };
        };
        let expected = |what| Err(unexpected(what, &cx.input, at));
        let (state, length) = match (self.state, byte) {
            (State::BeforeKey, b'"') => (State::Key, 0),
            (State::BeforeKey, _) => return expected("a key in quotes"),
            (State::BeforeColon(member), b':') => (State::BeforeValue(member), 1),
            (State::BeforeColon(_), _) => return expected("':'"),
            (State::BeforeValue(Member::Arguments), b'{') => {
                (draft.json, draft.has_arguments) = (Some(at..at), true);
                (State::Value(Member::Arguments), 0)
            }
            (State::BeforeValue(Member::Arguments), _) => {
                draft.json = Some(at..at);
                return expected("the arguments as an object");
            }
            (State::BeforeValue(Member::Name), b'"') => (State::Value(Member::Name), 0),
            (State::BeforeValue(Member::Name), _) => return expected("the name as a string"),
            (State::BeforeValue(member), _) => (State::Value(member), 0),
            (_, b',') => (State::BeforeKey, 1),
            (_, b'}') if draft.name.is_none() => {
                return Err(
                    FaultKind::Unreadable.because(format!("the call has no {:?}", keys.name))
                );
            }
            (_, b'}') => {
                self.reader.at += 1;
                return Ok(Some(Milestone::Closed));
            }
            _ => return expected("',' or '}'"),
        };
        self.state = state;
        self.reader.restart(at + length);
        self.mark = draft.tape.mark();
        Ok(None)
    }

    /// Takes the key, or the value of a member other than the arguments, off the tape.
    fn take_string(&mut self, keys: &EnvelopeKeys, draft: &mut Draft) -> Result<(), Fault> {
        let string = match &draft.tape.tokens[self.mark.tokens] {
            Token::String(range) => Some(&draft.tape.text[range.clone()]),
            _ => None,
        };
        let mut fault = draft.tape.fault.clone();
        self.state = match (self.state, string) {
            (State::Key, Some(key)) => State::BeforeColon(match key {
                _ if key == keys.name && draft.name.is_none() => Member::Name,
                _ if keys.arguments.iter().any(|each| each == key) && !draft.has_arguments => {
                    Member::Arguments
                }
                _ if key == keys.id => Member::Id,
                "type" => Member::Other,
                // It may be an argument that slipped out of its object, so it cannot be dropped.
                _ => {
                    let message =
                        format!("the call holds {key:?} beside its name and its arguments");
                    fault.get_or_insert(FaultKind::Unreadable.because(message));
                    Member::Other
                }
            }),
            (State::Value(Member::Name), Some("")) => {
                return Err(FaultKind::Unreadable.because("the name is empty"));
            }
            (State::Value(Member::Name), name) => {
                draft.name = name.map(String::from);
                State::AfterValue
            }
            (State::Value(Member::Id), id) => {
                draft.id = id.map(String::from);
                State::AfterValue
            }
            _ => State::AfterValue,
        };
        draft.tape.rewind(self.mark);
        draft.tape.fault = fault;
        Ok(())
    }
}
