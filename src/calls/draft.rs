use std::borrow::Cow;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::{Context, Walk};
use crate::arguments::{Signature, Speller, Tape, Token, read_json};
use crate::events::{Call, Event, Mode, Output, Raw};
use crate::syntax::Slot;

/// A call that is still being read.
#[derive(Debug, Default)]
pub struct Draft {
    pub name: Option<String>,
    pub id: Option<String>,
    pub tape: Tape,
    /// The arguments read so far, where the text itself holds them as JSON.
    pub json: Option<Range<usize>>,
    pub freeform: Option<Range<usize>>,
    /// The tape holds the arguments, and not some other member of an envelope.
    pub has_arguments: bool,
    /// The arguments are complete.
    pub is_closed: bool,
    /// Despite the tape's fault, the arguments are fit to be repaired.
    pub has_candidate: bool,
    is_announced: bool,
    speller: Speller,
    /// How much of `json` has gone out as deltas.
    sent: usize,
    signature: OnceLock<Option<Arc<Signature>>>,
}

impl Draft {
    pub fn read_header(&mut self, cx: &Context, walk: &Walk) {
        let Some(name) = walk.field(Slot::Name).map(|name| unescape_name(cx, name)) else { return };
        let field = |slot| walk.field(slot).map(|range| &cx.input.text[range]);
        self.id = match (&cx.syntax.id, field(Slot::Index)) {
            (Some(id), Some(index)) => Some(id.replace("{index}", index).replace("{name}", &name)),
            _ => field(Slot::Id).map(String::from),
        };
        self.name = Some(name.into_owned());
    }

    pub fn signature(&self, cx: &Context) -> Option<&Signature> {
        self.signature.get_or_init(|| cx.signatures.get(self.name.as_ref()?)).as_deref()
    }

    /// Whether this is a call beyond doubt, although no marker opened it.
    pub fn is_convincing(&self) -> bool {
        self.name.is_some() && self.has_arguments && self.tape.tokens.len() > 1
    }

    /// Adds a key to arguments whose braces the text does not hold.
    pub fn add_parameter(&mut self, key: &str) {
        self.open();
        self.tape.push_key(key);
    }

    fn open(&mut self) {
        if !std::mem::replace(&mut self.has_arguments, true) {
            self.tape.begin_object();
        }
    }

    pub fn close(&mut self) {
        if !std::mem::replace(&mut self.is_closed, true) {
            self.open();
            let had_fault = self.tape.fault.take();
            self.tape.end_object(0);
            self.has_candidate &= self.tape.fault.is_none();
            self.tape.fault = self.tape.fault.take().or(had_fault);
        }
    }

    #[inline]
    pub fn announce(&mut self, output: &mut Output) {
        if let (false, Some(name)) = (self.is_announced, &self.name) {
            self.is_announced = true;
            output.events.push(Event::CallStart { name: name.clone(), id: self.id.clone() });
        }
    }

    /// Sends the new part of the arguments, short of their closing brace.
    #[inline]
    pub fn stream(&mut self, cx: &Context, output: &mut Output) {
        if self.is_announced && self.has_arguments && self.tape.fault.is_none() {
            self.send(cx, output, usize::from(self.is_closed));
        }
    }

    pub fn deliver(mut self, cx: &Context, output: &mut Output) {
        self.announce(output);
        self.send(cx, output, 0);
        output.events.push(Event::CallEnd(Box::new(self.into_call())));
    }

    #[inline]
    fn send(&mut self, cx: &Context, output: &mut Output, held_back: usize) {
        if output.mode != Mode::Stream {
            return;
        }
        if let Some(json) = &self.json {
            output.arguments(&cx.input.text[json.start + self.sent..json.end - held_back]);
            self.sent = json.len() - held_back;
            return;
        }
        // What has been sent is not kept: spelling it again at the end costs less than its room.
        self.speller.catch_up(&self.tape);
        let unsent = &mut self.speller.json;
        output.arguments(&unsent[..unsent.len() - held_back]);
        match held_back {
            0 => unsent.clear(),
            _ => drop(unsent.drain(..unsent.len() - held_back)),
        }
    }

    pub fn into_call(self) -> Call {
        let raw = match (self.json, self.freeform) {
            (Some(range), _) => Raw::Json(range),
            (_, Some(range)) => Raw::Freeform(range),
            _ => Raw::Spelled(Speller::whole(&self.tape)),
        };
        Call { name: self.name.unwrap_or_default(), id: self.id, arguments: self.tape, raw }
    }
}

/// A name or key. One whose escapes are broken is kept as written.
pub fn unescape_name<'a>(cx: &Context<'a>, range: Range<usize>) -> Cow<'a, str> {
    let name = &cx.input.text[range];
    if cx.syntax.escapes_names
        && name.contains('\\')
        && let Ok(tape) = read_json(&format!("\"{name}\""), cx.limits)
        && let [Token::String(_)] = tape.tokens[..]
    {
        return Cow::Owned(tape.text);
    }
    cx.syntax.entities.iter().rfold(Cow::Borrowed(name), |name, (character, entity)| {
        if name.contains(entity) { Cow::Owned(name.replace(entity, character)) } else { name }
    })
}
