//! The machine's steps between the messages of a channel format.

use std::borrow::Cow;
use std::mem::take;

use super::header::{Body, Header};
use super::machine::{Machine, State, Step};
use crate::calls::{Block, Context, Standing};
use crate::events::{FaultKind, Mode, Prose};
use crate::scan::{Found, Input};
use crate::syntax::{Channels, HeaderMarker};

impl Machine {
    /// Reads the header that starts at `emitted`, once its end has come.
    pub(super) fn header(&mut self, cx: &Context, channels: &Channels, mut scan: usize) -> Step {
        let input = &cx.input;
        let (marker, kind) = loop {
            match channels.markers.find(input, scan) {
                _ if self.prefilled_header.ends_with(&channels.body) => {
                    break (scan..scan, Some(HeaderMarker::Body));
                }
                Found::Word {
                    end,
                    meaning: HeaderMarker::Channel | HeaderMarker::ContentType,
                    ..
                } => scan = end,
                Found::Word { start, end, meaning } => break (start..end, Some(*meaning)),
                Found::ClearUntil(end) if input.is_finished() && end > self.emitted => {
                    break (end..end, None);
                }
                Found::ClearUntil(end) => {
                    self.state = State::Header { scan: end };
                    return None;
                }
            }
        };
        let written = &input.text[self.emitted..marker.start];
        let text = match take(&mut self.prefilled_header) {
            prefilled if prefilled.is_empty() => Cow::Borrowed(written),
            prefilled => Cow::Owned(prefilled + written),
        };
        let header = Header::read(&text, channels);
        let end = if kind == Some(HeaderMarker::Start) { marker.start } else { marker.end };
        match kind {
            Some(HeaderMarker::Body) => {
                return Some(self.message(cx, channels, header.body(channels), end));
            }
            _ if header.is_blank() => self.emitted = end,
            None if header.has_begun() => {
                self.report(cx, FaultKind::CutOff.because("the output ends in a header"), end)
            }
            _ => self.report(
                cx,
                FaultKind::StrayText.because("text stands outside any message"),
                end,
            ),
        }
        Some(State::Header { scan: marker.end })
    }

    fn message(&mut self, cx: &Context, channels: &Channels, body: Body, at: usize) -> State {
        self.output.region = Prose::Text;
        match body {
            Body::Call { name, is_builtin } => {
                self.call_message(cx, channels, name, is_builtin, at)
            }
            Body::Unreadable(message) => {
                State::UnreadableMessage { fault: FaultKind::Unreadable.because(message), scan: at }
            }
            Body::Prose(region) => {
                self.enter(None, at);
                self.output.region = region;
                State::Prose { scan: at }
            }
        }
    }

    fn call_message(
        &self,
        cx: &Context,
        channels: &Channels,
        name: &str,
        is_builtin: bool,
        at: usize,
    ) -> State {
        let signature = cx.signatures.get(name);
        let is_freeform = is_builtin && channels.freeform.iter().any(|each| each == name)
            || signature.as_ref().is_some_and(|signature| signature.is_freeform);
        let entry = if is_freeform { channels.freeform_call } else { channels.call };
        let mut block =
            Box::new(Block::new(self.emitted, entry, at, Standing::Certain).named(name));
        block.doubt = if is_builtin && signature.is_none() && self.output.mode != Mode::Turn {
            Some(format!("the built-in tool {name:?} was not offered"))
        } else {
            self.doubt(cx).map(String::from)
        };
        State::Block { block, start: self.emitted, resume: at }
    }
}

/// Where the current message ends, if that is known yet.
pub(super) fn message_end(input: &Input, channels: &Channels, scan: &mut usize) -> Option<usize> {
    loop {
        match channels.markers.find(input, *scan) {
            Found::Word { start, meaning: HeaderMarker::Start, .. } => return Some(start),
            Found::Word { end, meaning: HeaderMarker::End, .. } => return Some(end),
            Found::Word { end, .. } => *scan = end,
            Found::ClearUntil(end) => {
                *scan = end;
                return input.is_finished().then_some(end);
            }
        }
    }
}
