//! An inline string, which has no escapes: only what follows a closer says whether it ends there.

use std::ops::Range;

use super::draft::Draft;
use super::{Context, Stop, Walk};
use crate::events::{Fault, FaultKind};
use crate::scan::{Finish, Found};
use crate::syntax::{Lookout, Node, Notation, Slot, ValueSyntax};

#[derive(Debug)]
pub struct Inline {
    start: usize,
    /// The text before this offset is on the tape.
    copied: usize,
    scan: usize,
    probe: Option<Box<Probe>>,
    /// Parameters that were opened inside the value and not closed.
    nested: usize,
    /// The value holds the start of a call, so the tags after it are quoted too.
    quotes_call: bool,
    /// The end of the latest closer that did not end the value.
    loose_closer: Option<usize>,
    /// The value holds its closer, whole or not, so that cannot be said to be missing.
    holds_closer: bool,
}

/// A marker inside the value, and the look at what follows it.
#[derive(Debug)]
struct Probe {
    lookout: Lookout,
    marker: Range<usize>,
    walk: Walk,
}

enum Verdict {
    Text,
    Ends(Walk),
    CallUnclosed,
}

impl Inline {
    pub fn new(start: usize) -> Self {
        Self {
            start,
            copied: start,
            scan: start,
            probe: None,
            nested: 0,
            quotes_call: false,
            loose_closer: None,
            holds_closer: false,
        }
    }

    #[inline]
    pub fn advance(
        &mut self,
        cx: &Context,
        syntax: &ValueSyntax,
        draft: &mut Draft,
    ) -> Result<Option<Walk>, (Fault, usize)> {
        loop {
            if self.probe.is_some() {
                match self.follow_probe(cx, syntax, draft) {
                    Ok(None) if self.probe.is_none() => {}
                    outcome => return outcome,
                }
            }
            match syntax.lookouts.find(&cx.input, self.scan) {
                Found::Word { start, end, meaning: &(lookout, node) } => {
                    self.copy_until(start, cx, syntax, draft);
                    let walk = Walk::new(node, start);
                    self.probe = Some(Box::new(Probe { lookout, marker: start..end, walk }));
                }
                Found::ClearUntil(end) if cx.input.is_finished() => {
                    return Err((Fault::cut_off(), end));
                }
                Found::ClearUntil(end) => {
                    self.scan = end;
                    self.copy_until(end, cx, syntax, draft);
                    return Ok(None);
                }
            }
        }
    }

    /// Copies the value up to `end`, short of what would be its padding if it ended there.
    #[inline]
    fn copy_until(&mut self, end: usize, cx: &Context, syntax: &ValueSyntax, draft: &mut Draft) {
        let text = &cx.input.text[self.copied..end];
        let text = match &syntax.trail {
            None => text,
            Some(trail) => (1..=trail.len())
                .rev()
                .find_map(|length| text.strip_suffix(&trail[..length]))
                .unwrap_or(text),
        };
        draft.tape.text.push_str(text);
        self.copied += text.len();
    }

    fn follow_probe(
        &mut self,
        cx: &Context,
        syntax: &ValueSyntax,
        draft: &mut Draft,
    ) -> Result<Option<Walk>, (Fault, usize)> {
        let Some(mut probe) = self.probe.take() else { return Ok(None) };
        let stop = probe.walk.look_ahead(cx);
        let needs_next_byte = stop == Stop::Arrived && probe.lookout == Lookout::ParameterOpener;
        if stop == Stop::Waiting || needs_next_byte && cx.input.awaits(probe.walk.at) {
            self.probe = Some(probe);
            return Ok(None);
        }
        let marker = probe.marker.clone();
        self.scan = marker.end;
        let verdict = match (probe.lookout, stop == Stop::Arrived) {
            (Lookout::ValueCloser, has_structure) => {
                self.judge_closer(*probe, has_structure, draft)
            }
            (Lookout::BrokenCloser, _) => {
                self.holds_closer = true;
                Verdict::Text
            }
            (Lookout::ParameterOpener, false) => self.judge_broken_opener(&probe, cx, draft),
            (_, false) => Verdict::Text,
            (Lookout::ParameterOpener, _) => self.judge_parameter(*probe, cx, draft),
            (Lookout::CallOpener, _) => self.judge_call(&probe, cx),
            (Lookout::CallCloser, _) => self.judge_call_closer(&probe, cx, syntax, draft),
        };
        match verdict {
            Verdict::Text => Ok(None),
            Verdict::Ends(walk) => {
                let held = &cx.input.text[self.copied..marker.start];
                let unpadded = syntax.trail.as_ref().and_then(|trail| held.strip_suffix(trail));
                draft.tape.text.push_str(unpadded.unwrap_or(held));
                draft.tape.end_string();
                Ok(Some(walk))
            }
            Verdict::CallUnclosed => {
                Err((FaultKind::Unreadable.because("the call is not closed"), marker.start))
            }
        }
    }

    fn judge_closer(&mut self, probe: Probe, has_structure: bool, draft: &mut Draft) -> Verdict {
        if !has_structure || self.nested > 0 && self.quotes_call {
            self.nested = self.nested.saturating_sub(1);
            self.holds_closer = true;
            self.loose_closer = Some(probe.marker.end);
            return Verdict::Text;
        }
        if self.nested > 0 {
            left_open(draft, "it runs into the next parameter");
        }
        Verdict::Ends(probe.walk)
    }

    fn judge_parameter(&mut self, probe: Probe, cx: &Context, draft: &Draft) -> Verdict {
        let (input, start) = (&cx.input, probe.marker.start);
        let key = &input.text[probe.walk.field(Slot::Key).unwrap_or_default()];
        let is_declared = draft.signature(cx).map(|signature| signature.declared(key).is_some());
        if is_declared == Some(true) && input.starts_line(start) && self.may_recover(cx, start) {
            return Verdict::Ends(probe.walk);
        }
        let is_mention = !self.quotes_call
            && input.follows_prose(start)
            && (input.leads_prose(probe.walk.at) || is_declared == Some(false));
        self.nested += usize::from(!is_mention);
        Verdict::Text
    }

    /// After a closer it is the next parameter, unless it can be other XML and gets its own closer.
    fn judge_broken_opener(&mut self, probe: &Probe, cx: &Context, draft: &mut Draft) -> Verdict {
        if self.follows_closer(cx, probe.marker.start) {
            self.nested += 1;
            if cx.input.text[probe.marker.start..probe.walk.at].contains('>') {
                left_open(draft, "it runs into the next parameter");
            }
        }
        Verdict::Text
    }

    fn judge_call(&mut self, probe: &Probe, cx: &Context) -> Verdict {
        if self.follows_closer(cx, probe.marker.start) {
            return Verdict::CallUnclosed;
        }
        self.quotes_call = true;
        Verdict::Text
    }

    /// Whether only whitespace parts `at` from a closer that may have been meant to end the value.
    fn follows_closer(&mut self, cx: &Context, at: usize) -> bool {
        let closer = self.loose_closer.take();
        !self.quotes_call && closer.is_some_and(|end| cx.input.skip_whitespace(end) == at)
    }

    /// The call's closer, followed by the next call or the end of the output.
    fn judge_call_closer(
        &self,
        probe: &Probe,
        cx: &Context,
        syntax: &ValueSyntax,
        draft: &mut Draft,
    ) -> Verdict {
        let is_last = matches!(cx.syntax.nodes[probe.walk.node], Node::End);
        if self.quotes_call || is_last && cx.input.finish == Some(Finish::Cut) {
            return Verdict::Text;
        }
        if !self.may_recover(cx, probe.marker.start) {
            left_open(draft, "it runs into the end of the call");
        }
        Verdict::Ends(Walk::new(syntax.parameters, probe.marker.start))
    }

    /// Whether the value may end at `end` with no closer. A closing tag there is a wrong closer.
    fn may_recover(&self, cx: &Context, end: usize) -> bool {
        let value = cx.input.text[self.start..end].trim_ascii_end();
        matches!(cx.syntax.notation, Notation::Tagged { recovers_closers: true, .. })
            && self.nested == 0
            && !self.quotes_call
            && !self.holds_closer
            && !(value.ends_with('>')
                && value.rsplit('<').next().is_some_and(|tag| tag.starts_with('/')))
    }
}

fn left_open(draft: &mut Draft, sign: &str) {
    let key = draft.tape.last_key().unwrap_or_default();
    let message = format!("the value of {key:?} is not closed: {sign}");
    draft.tape.fault = Some(FaultKind::Unreadable.because(message));
    draft.has_candidate = false;
}
