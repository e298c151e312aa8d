//! A tagged value: JSON if it is valid and its type allows, and otherwise an inline string.

use super::draft::Draft;
use super::inline::Inline;
use super::{Context, Stop, Walk};
use crate::arguments::{JSON, Kinds, Mark, PYTHON_SCALARS, Parameter, Reader, Reading, Token};
use crate::events::{Fault, FaultKind};
use crate::syntax::{Dialect, Notation, Typing, ValueSyntax};

#[derive(Debug)]
pub struct Value {
    /// Where the value starts, after its padding.
    start: usize,
    /// The tape just after the value's key.
    mark: Mark,
    /// Only JSON will do, so it can stream, and is a fault if it is broken.
    must_be_json: bool,
    phase: Phase,
}

#[derive(Debug)]
enum Phase {
    Padding,
    /// Looks for the first character, which rules JSON out for most strings.
    FirstCharacter(usize),
    Json(Reader, &'static Dialect),
    Closer {
        json_end: usize,
        walk: Walk,
    },
    Inline(Inline),
}

impl Value {
    /// The value's key is the last token of the draft's tape.
    pub fn new(start: usize, draft: &Draft) -> Self {
        Self { start, mark: draft.tape.mark(), must_be_json: false, phase: Phase::Padding }
    }

    /// Whether what is on the tape may yet be taken back and read as a string.
    #[inline]
    pub fn is_in_doubt(&self) -> bool {
        !self.must_be_json && matches!(self.phase, Phase::Json(..) | Phase::Closer { .. })
    }

    /// Once the value has ended, returns the walk that goes on after it.
    #[inline]
    pub fn advance(
        &mut self,
        cx: &Context,
        syntax: &ValueSyntax,
        draft: &mut Draft,
    ) -> Result<Option<Walk>, (Fault, usize)> {
        let input = &cx.input;
        loop {
            self.phase = match &mut self.phase {
                Phase::Inline(inline) => return inline.advance(cx, syntax, draft),
                Phase::Padding => {
                    let rest = &input.text[self.start..];
                    match &syntax.lead {
                        Some(lead) if rest.starts_with(lead) => self.start += lead.len(),
                        Some(lead) if lead.starts_with(rest) && !input.is_finished() => {
                            return Ok(None);
                        }
                        _ => {}
                    }
                    match self.parameter(cx, syntax, draft) {
                        Some(parameter) if parameter.kinds == Kinds::STRING => self.inline(draft),
                        _ if syntax.typing == Typing::String => self.inline(draft),
                        _ => Phase::FirstCharacter(self.start),
                    }
                }
                Phase::FirstCharacter(at) => {
                    *at = input.skip_whitespace(*at);
                    let at = *at;
                    if input.awaits(at) {
                        return Ok(None);
                    }
                    match self.dialect(cx, syntax, draft, input.byte(at)) {
                        Some(dialect) => Phase::Json(Reader::new(at, 1), dialect),
                        None => self.inline(draft),
                    }
                }
                Phase::Json(reader, dialect) => {
                    match reader.advance(input, dialect, cx.limits, &mut draft.tape) {
                        Ok(Reading::Unfinished) => return Ok(None),
                        Ok(Reading::Finished) => Phase::Closer {
                            json_end: reader.at,
                            walk: Walk::new(syntax.close, reader.at),
                        },
                        Err(fault) if fault.kind == FaultKind::Limit => {
                            return Err((fault, reader.at));
                        }
                        Err(fault) => self.give_up_json(draft, fault),
                    }
                }
                Phase::Closer { json_end, walk } => match walk.advance(cx) {
                    Stop::Waiting => return Ok(None),
                    Stop::Arrived => {
                        let (text, walk) = (&input.text[self.start..*json_end], walk.clone());
                        let first = &draft.tape.tokens[self.mark.tokens];
                        if self
                            .parameter(cx, syntax, draft)
                            .is_none_or(|parameter| parameter.takes_json(first, text))
                        {
                            return Ok(Some(walk));
                        }
                        self.inline(draft)
                    }
                    Stop::Mismatch | Stop::CutOff => {
                        let fault = walk.mismatch(cx);
                        self.give_up_json(draft, fault)
                    }
                },
            };
        }
    }

    /// The types that the schema admits, where it is the schema that decides.
    fn parameter<'d>(
        &self,
        cx: &Context,
        syntax: &ValueSyntax,
        draft: &'d Draft,
    ) -> Option<&'d Parameter> {
        (syntax.typing == Typing::Schema).then(|| {
            draft
                .signature(cx)
                .map_or(Parameter::ANY, |signature| signature.parameter(self.key(draft)))
        })
    }

    fn key<'d>(&self, draft: &'d Draft) -> &'d str {
        match &draft.tape.tokens[self.mark.tokens - 1] {
            Token::Key(range) => &draft.tape.text[range.clone()],
            _ => "",
        }
    }

    /// How to try a value that starts with `first`. None if it can only be a string.
    fn dialect(
        &mut self,
        cx: &Context,
        syntax: &ValueSyntax,
        draft: &Draft,
        first: Option<u8>,
    ) -> Option<&'static Dialect> {
        let Some(Parameter { kinds, .. }) = self.parameter(cx, syntax, draft) else {
            self.must_be_json = true;
            return Some(&JSON);
        };
        let takes_string = kinds.has(Kinds::STRING);
        let takes_python = !takes_string
            && matches!(cx.syntax.notation, Notation::Tagged { python_scalars: true, .. });
        match first? {
            b'[' | b'{' if !takes_string => {
                self.must_be_json = true;
                Some(&JSON)
            }
            b'[' => kinds.has(Kinds::ARRAY).then_some(&JSON),
            b'{' => kinds.has(Kinds::OBJECT).then_some(&JSON),
            b'-' | b'0'..=b'9' | b't' | b'f' | b'n' => Some(&JSON),
            b'T' | b'F' => (takes_python && kinds.has(Kinds::BOOLEAN)).then_some(&PYTHON_SCALARS),
            b'N' => (takes_python && kinds.has(Kinds::NULL)).then_some(&PYTHON_SCALARS),
            _ => None,
        }
    }

    /// Broken JSON is read again as a string, to find its end and to offer a candidate.
    fn give_up_json(&self, draft: &mut Draft, fault: Fault) -> Phase {
        let phase = self.inline(draft);
        if self.must_be_json {
            let message =
                format!("the value of {:?} is not valid JSON: {}", self.key(draft), fault.message);
            draft.tape.fault.get_or_insert(Fault { kind: FaultKind::Unreadable, message });
            draft.has_candidate = true;
        }
        phase
    }

    fn inline(&self, draft: &mut Draft) -> Phase {
        draft.tape.rewind(self.mark);
        draft.tape.begin_string();
        Phase::Inline(Inline::new(self.start))
    }
}
