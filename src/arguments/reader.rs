use std::ops::Range;
use std::sync::LazyLock;

use super::strings::{Escape, decode_json, json_escape, python_escape};
use super::{Tape, Token};
use crate::events::{Fault, FaultKind};
use crate::scan::{Finish, Input, Match, find_either};
use crate::syntax::{Dialect, Escapes, Limits};

pub static JSON: LazyLock<Dialect> = LazyLock::new(|| json_with(["true", "false", "null"]));
pub static PYTHON_SCALARS: LazyLock<Dialect> =
    LazyLock::new(|| json_with(["True", "False", "None"]));

fn json_with(constants: [&str; 3]) -> Dialect {
    let constants = constants.map(String::from).into_iter().zip([Some(true), Some(false), None]);
    Dialect {
        quotes: vec![("\"".to_owned(), ())].into(),
        escapes: Escapes::Json,
        constants: constants.collect::<Vec<_>>().into(),
        bare_keys: false,
        keywords: false,
    }
}

/// Reads a text that holds one JSON value and nothing else.
pub fn read_json(text: &str, limits: &Limits) -> Result<Tape, (Fault, usize)> {
    let input = Input::whole(text, Finish::Stop);
    let (mut reader, mut tape) = (Reader::new(0, 0), Tape::default());
    let fault = match reader.advance(&input, &JSON, limits, &mut tape) {
        Err(fault) if fault.kind == FaultKind::CutOff => unexpected("more", &input, input.end()),
        Err(fault) => fault,
        Ok(_) => match (tape.fault.take(), input.skip_whitespace(reader.at)) {
            (Some(fault), _) => fault,
            (None, end) if end < input.end() => unexpected("the end", &input, end),
            (None, _) => return Ok(tape),
        },
    };
    Err((fault, reader.at))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    Unfinished,
    Finished,
}

/// Reads one value, in JSON or a dialect of it, onto a tape as its text arrives.
#[derive(Debug)]
pub struct Reader {
    pub at: usize,
    /// The latest string, quotes included.
    pub last_string: Range<usize>,
    state: State,
    open: Vec<Container>,
    outer_depth: usize,
}

#[derive(Clone, Copy, Debug)]
enum State {
    Value,
    /// After an opening bracket or a comma.
    Item {
        may_close: bool,
    },
    Colon,
    AfterItem,
    /// `key` is where a key's text starts on the tape.
    String {
        quote_length: usize,
        key: Option<usize>,
    },
    Number {
        start: usize,
    },
    BareKey {
        start: usize,
    },
}

#[derive(Clone, Copy, Debug)]
struct Container {
    closer: u8,
    /// Set for an object: see [`Tape::begin_object`].
    first_key: Option<usize>,
}

/// Whether the reader moved on. If not, it needs more input.
type Step = Result<bool, Fault>;

impl Reader {
    /// `outer_depth` is the nesting that the value stands in.
    pub fn new(at: usize, outer_depth: usize) -> Self {
        Self { at, last_string: 0..0, state: State::Value, open: Vec::new(), outer_depth }
    }

    /// Starts on another value.
    pub fn restart(&mut self, at: usize) {
        (self.at, self.state) = (at, State::Value);
    }

    #[inline]
    pub fn advance(
        &mut self,
        input: &Input,
        dialect: &Dialect,
        limits: &Limits,
        tape: &mut Tape,
    ) -> Result<Reading, Fault> {
        loop {
            let moved = match self.state {
                State::String { quote_length, key } => {
                    self.string(input, dialect.escapes, tape, quote_length, key)?
                }
                State::AfterItem if self.open.is_empty() => return Ok(Reading::Finished),
                _ => self.structure(input, dialect, limits, tape)?,
            };
            match (moved, input.is_finished()) {
                (true, _) => {}
                (false, false) => return Ok(Reading::Unfinished),
                (false, true) => return Err(Fault::cut_off()),
            }
        }
    }

    fn structure(
        &mut self,
        input: &Input,
        dialect: &Dialect,
        limits: &Limits,
        tape: &mut Tape,
    ) -> Step {
        match self.state {
            State::Number { start } => return self.number(input, limits, tape, start),
            State::BareKey { start } => return self.bare_key(input, tape, start),
            _ => self.at = input.skip_whitespace(self.at),
        }
        let Some(byte) = input.byte(self.at) else { return Ok(false) };
        let container = self.open.last().copied();
        match (self.state, container) {
            (State::Item { may_close: true } | State::AfterItem, Some(container))
                if byte == container.closer =>
            {
                self.open.pop();
                match container.first_key {
                    Some(first_key) => tape.end_object(first_key),
                    None => tape.push(Token::ArrayEnd),
                }
                self.take(1, State::AfterItem)
            }
            (State::AfterItem, _) if byte == b',' => {
                self.take(1, State::Item { may_close: dialect.escapes == Escapes::Python })
            }
            (State::AfterItem, Some(Container { closer, .. })) => {
                Err(unexpected(&format!("',' or {:?}", char::from(closer)), input, self.at))
            }
            (State::Colon, _) if byte == b':' => self.take(1, State::Value),
            (State::Colon, _) => Err(unexpected("':'", input, self.at)),
            (State::Item { .. }, Some(Container { first_key: Some(_), closer })) => {
                self.key(input, dialect, tape, closer == b')')
            }
            _ => self.value(input, dialect, limits, tape, byte),
        }
    }

    fn take(&mut self, length: usize, state: State) -> Step {
        self.at += length;
        self.state = state;
        Ok(true)
    }

    fn key(&mut self, input: &Input, dialect: &Dialect, tape: &Tape, is_keyword: bool) -> Step {
        match dialect.quotes.at(input, self.at) {
            Match::Word(end, _) if !is_keyword => self.begin_string(end, Some(tape.text.len())),
            Match::Partial => Ok(false),
            _ if is_keyword || dialect.bare_keys => self.take(0, State::BareKey { start: self.at }),
            _ => Err(unexpected("a key in quotes", input, self.at)),
        }
    }

    fn bare_key(&mut self, input: &Input, tape: &mut Tape, start: usize) -> Step {
        let is_keyword = self.open.last().is_some_and(|container| container.closer == b')');
        let (assign, stops): (u8, &[u8]) =
            if is_keyword { (b'=', b"=,(){}[]<\"'\n") } else { (b':', b":,{}<\"\n") };
        self.at += input.bytes()[self.at..].iter().take_while(|byte| !stops.contains(byte)).count();
        let Some(stop) = input.byte(self.at) else { return Ok(false) };
        let key = input.text[start..self.at].trim_ascii_end();
        if stop != assign || key.is_empty() {
            return Err(unexpected(&format!("a key and {:?}", char::from(assign)), input, self.at));
        }
        tape.push_key(key);
        self.take(1, State::Value)
    }

    fn value(
        &mut self,
        input: &Input,
        dialect: &Dialect,
        limits: &Limits,
        tape: &mut Tape,
        byte: u8,
    ) -> Step {
        let (closer, is_object) = match byte {
            b'{' => (b'}', true),
            b'[' => (b']', false),
            b'(' if dialect.keywords => (b')', self.open.is_empty()),
            b'-' | b'0'..=b'9' => return self.take(0, State::Number { start: self.at }),
            _ => return self.word(input, dialect, tape),
        };
        if self.outer_depth + self.open.len() >= limits.depth {
            let message = format!("the arguments nest deeper than {} levels", limits.depth);
            return Err(FaultKind::Limit.because(message));
        }
        let first_key = is_object.then(|| tape.begin_object());
        if !is_object {
            tape.push(Token::Array);
        }
        self.open.push(Container { closer, first_key });
        self.take(1, State::Item { may_close: true })
    }

    fn word(&mut self, input: &Input, dialect: &Dialect, tape: &mut Tape) -> Step {
        match dialect.quotes.at(input, self.at) {
            Match::Word(end, _) => {
                tape.begin_string();
                return self.begin_string(end, None);
            }
            Match::Partial => return Ok(false),
            Match::None => {}
        }
        match dialect.constants.at(input, self.at) {
            Match::Word(end, constant) => {
                tape.push(constant.map_or(Token::Null, Token::Bool));
                self.take(end - self.at, State::AfterItem)
            }
            Match::Partial => Ok(false),
            Match::None if dialect.constants.begins_with(&input.text[self.at..]) => Ok(false),
            Match::None => Err(unexpected("a value", input, self.at)),
        }
    }

    fn number(&mut self, input: &Input, limits: &Limits, tape: &mut Tape, start: usize) -> Step {
        while matches!(input.byte(self.at), Some(b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E')) {
            self.at += 1;
        }
        // More digits may come, and if the output was cut off here they were lost.
        if self.at == input.end() && (!input.is_finished() || !self.open.is_empty()) {
            return Ok(false);
        }
        let text = &input.text[start..self.at];
        let Some(is_integer) = check_number(text.as_bytes()) else {
            return Err(FaultKind::Unreadable.because(format!("{text:.40} is not a number")));
        };
        let stored = tape.store(text);
        if is_integer {
            if text.trim_start_matches('-').len() > limits.integer_digits {
                let message = format!("an integer has more than {} digits", limits.integer_digits);
                tape.spoil(FaultKind::Limit, message);
            }
            tape.push(Token::Integer(stored));
        } else {
            if !text.parse().is_ok_and(f64::is_finite) {
                tape.spoil(FaultKind::Unreadable, format!("{text:.40} is too large for a float"));
            }
            tape.push(Token::Float(stored));
        }
        self.take(0, State::AfterItem)
    }

    fn begin_string(&mut self, quote_end: usize, key: Option<usize>) -> Step {
        let quote_length = quote_end - self.at;
        self.last_string = self.at..quote_end;
        self.take(quote_length, State::String { quote_length, key })
    }

    #[inline]
    fn string(
        &mut self,
        input: &Input,
        escapes: Escapes,
        tape: &mut Tape,
        quote_length: usize,
        key: Option<usize>,
    ) -> Step {
        let is_closed = match escapes {
            Escapes::Json => self.json_string(input, tape)?,
            _ => self.quoted_string(input, escapes, tape, quote_length),
        };
        if !is_closed {
            return Ok(false);
        }
        self.last_string.end = self.at + quote_length;
        match key {
            Some(start) => tape.push(Token::Key(start..tape.text.len())),
            None => tape.end_string(),
        }
        self.take(quote_length, if key.is_some() { State::Colon } else { State::AfterItem })
    }

    /// Reads up to the closing quote, and says whether it got there.
    #[inline]
    fn json_string(&mut self, input: &Input, tape: &mut Tape) -> Step {
        loop {
            self.at = decode_json(input.text, self.at, &mut tape.text);
            match input.byte(self.at) {
                None => return Ok(false),
                Some(b'"') => return Ok(true),
                Some(b'\\') if self.escape(json_escape(input, self.at), input, tape) => {}
                Some(b'\\') => return Ok(false),
                Some(_) => {
                    self.last_string.end = self.at;
                    let found = input.describe(self.at);
                    let message = format!("a string is not closed, or holds an unescaped {found}");
                    return Err(FaultKind::Unreadable.because(message));
                }
            }
        }
    }

    #[inline]
    fn quoted_string(
        &mut self,
        input: &Input,
        escapes: Escapes,
        tape: &mut Tape,
        quote_length: usize,
    ) -> bool {
        let quote = &input.bytes()[self.last_string.start..][..quote_length];
        let backslash = if escapes == Escapes::Python { b'\\' } else { quote[0] };
        let mut from = self.at;
        loop {
            let stop = find_either(quote[0], backslash, &input.bytes()[from..])
                .map_or(input.end(), |skipped| from + skipped);
            tape.text.push_str(&input.text[self.at..stop]);
            self.at = stop;
            let rest = &input.bytes()[stop..];
            if rest.starts_with(quote) && input.is_marker(stop, quote) {
                return true;
            } else if rest.len() < quote.len() && quote.starts_with(rest) {
                return false;
            } else if rest[0] == quote[0] {
                from = stop + 1;
            } else if self.escape(python_escape(input, stop), input, tape) {
                from = self.at;
            } else {
                return false;
            }
        }
    }

    /// Applies an escape, unless it is still arriving.
    fn escape(&mut self, escape: Escape, input: &Input, tape: &mut Tape) -> bool {
        match escape {
            Escape::Character(character, length) => {
                tape.text.push(character);
                self.at += length;
            }
            Escape::Nothing(length) => self.at += length,
            Escape::Partial => return false,
            Escape::Invalid => {
                let escape = &input.text[self.at..];
                tape.spoil(
                    FaultKind::Unreadable,
                    format!("a string holds a broken {escape:.2} escape"),
                );
                self.at += 1;
            }
        }
        true
    }
}

/// Whether a JSON number is an integer; None if it is no number.
fn check_number(text: &[u8]) -> Option<bool> {
    fn digits(text: &[u8]) -> Option<&[u8]> {
        let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| &text[count..])
    }
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let after_integer = unsigned.strip_prefix(b"0").or_else(|| digits(unsigned))?;
    let rest = after_integer.strip_prefix(b".").map_or(Some(after_integer), digits)?;
    let rest = match rest {
        [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] => {
            digits(exponent)?
        }
        _ => rest,
    };
    rest.is_empty().then_some(after_integer.is_empty())
}

#[cold]
pub(crate) fn unexpected(expected: &str, input: &Input, at: usize) -> Fault {
    FaultKind::Unreadable.because(format!("expected {expected} but found {}", input.describe(at)))
}
