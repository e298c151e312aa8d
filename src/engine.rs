//! The two ways to run the machine: on a whole text, and on a stream.

use crate::arguments::Signatures;
use crate::calls::Context;
use crate::events::{Mode, Output};
use crate::reply::Machine;
use crate::scan::{Buffer, Finish, Input};
use crate::syntax::{Limits, Syntax};

/// One format, ready to parse. Immutable, so it can be shared between threads.
#[derive(Debug)]
pub struct Engine {
    pub syntax: Syntax,
    pub limits: Limits,
}

/// What the prompt leaves open.
#[derive(Clone, Copy, Debug, Default)]
pub struct Opening<'a> {
    pub in_reasoning: bool,
    /// The start of a channel message's header.
    pub header: &'a str,
    /// The prompt holds the reply's first words, so the whitespace after them is no padding.
    pub has_begun: bool,
}

/// A reply that is still arriving: add to `buffer`, advance, and take the events.
#[derive(Debug)]
pub struct Stream {
    pub buffer: Buffer,
    machine: Machine,
}

impl Engine {
    pub fn parse(
        &self,
        text: &str,
        finish: Finish,
        opening: Opening,
        mode: Mode,
        signatures: &dyn Signatures,
    ) -> Output {
        let mut machine = Machine::new(&self.syntax, mode, opening);
        machine.advance(&self.context(Input::whole(text, finish), signatures));
        machine.output
    }

    pub fn stream(&self, opening: Opening) -> Stream {
        let machine = Machine::new(&self.syntax, Mode::Stream, opening);
        Stream { buffer: Buffer::with_capacity(256), machine }
    }

    #[inline]
    fn context<'a>(&'a self, input: Input<'a>, signatures: &'a dyn Signatures) -> Context<'a> {
        Context { input, syntax: &self.syntax, limits: &self.limits, signatures }
    }
}

impl Stream {
    /// Reads what has been added to the buffer. `finish` is set on the last call.
    #[inline]
    pub fn advance(
        &mut self,
        engine: &Engine,
        finish: Option<Finish>,
        signatures: &dyn Signatures,
    ) {
        if finish.is_some() {
            self.buffer.end_character();
        }
        self.machine.advance(&engine.context(self.buffer.input(finish), signatures));
    }

    /// The text so far, and the events that have not been taken.
    #[inline]
    pub fn output(&mut self) -> (&str, &mut Output) {
        (self.buffer.text(), &mut self.machine.output)
    }
}
