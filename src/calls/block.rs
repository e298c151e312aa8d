//! A run of calls: a section, or a single call where the format has none.

use std::mem::take;
use std::ops::Range;

use super::draft::{Draft, unescape_name};
use super::envelope::{Envelope, Milestone};
use super::value::Value;
use super::{Context, Stop, Walk};
use crate::arguments::{JSON, Reader, Reading, unexpected};
use crate::events::{Fault, FaultKind, Output, Problem};
use crate::scan::{Finish, Found, Words};
use crate::syntax::{Edge, Entry, Node, NodeId, Notation, Slot};

#[derive(Debug)]
pub struct Block {
    /// Why the calls are only candidates, if they are.
    pub doubt: Option<String>,
    standing: Standing,
    start: usize,
    /// Where the raw text of the current call starts.
    mark: usize,
    walk: Walk,
    recovery: NodeId,
    failed_at: Option<usize>,
    activity: Activity,
    draft: Draft,
    /// Complete calls that wait for their section to close.
    waiting: Vec<(Draft, Range<usize>)>,
}

/// How sure it is that the opener was meant as one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Certain,
    /// It may be a mention, until arguments follow.
    Tentative,
    /// It is only a bracket, until a name and a first argument follow.
    Bare,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    Waiting,
    /// The block has become [`Standing::Certain`]. It has yielded nothing yet.
    Proven,
    /// The opener was text after all.
    Mention,
    /// The block ends at this offset.
    Done(usize),
}

#[derive(Debug)]
enum Activity {
    Walking,
    Arguments(Reader),
    Envelope(Envelope),
    Value(Value),
    Freeform,
    /// Skips an unreadable call, and then reports it unless that has been done.
    Recovering(Option<Failure>),
}

#[derive(Debug)]
struct Failure {
    fault: Fault,
    arguments_start: Option<usize>,
}

/// None if the block moved on and can move again.
type Step = Result<Option<Progress>, (Fault, usize)>;

const WAITING: Step = Ok(Some(Progress::Waiting));

impl Block {
    /// The block's text starts at `start`, and `entry` reads on from `at`.
    pub fn new(start: usize, entry: Entry, at: usize, standing: Standing) -> Self {
        Self {
            doubt: None,
            standing,
            start,
            mark: start,
            walk: Walk::new(entry.node, at),
            recovery: entry.recovery,
            failed_at: None,
            activity: Activity::Walking,
            draft: Draft::default(),
            waiting: Vec::new(),
        }
    }

    /// For a call whose header was read elsewhere.
    pub fn named(mut self, name: &str) -> Self {
        self.draft.name = Some(name.to_owned());
        self
    }

    pub fn has_failed(&self) -> bool {
        self.failed_at.is_some()
    }

    /// How far the block has read, at least.
    pub fn reach(&self) -> usize {
        self.failed_at.unwrap_or(self.walk.at)
    }

    #[inline]
    pub fn advance(&mut self, cx: &Context, output: &mut Output) -> Progress {
        loop {
            let limit = self.mark.saturating_add(cx.limits.call_bytes);
            let step =
                if cx.input.end() <= limit || matches!(self.activity, Activity::Recovering(_)) {
                    self.step(cx, output)
                } else {
                    self.step_within(limit, cx, output)
                };
            match step {
                Ok(None) => {}
                Ok(Some(progress)) => return progress,
                Err(_) if self.standing != Standing::Certain => return Progress::Mention,
                Err((fault, at)) => self.fail(cx, output, fault, at),
            }
        }
    }

    #[cold]
    fn step_within(&mut self, limit: usize, cx: &Context, output: &mut Output) -> Step {
        // The opener or header alone may be past the limit.
        let input = cx.input.clipped(limit.max(self.walk.at));
        match self.step(&Context { input, ..*cx }, output)? {
            Some(Progress::Waiting) => {
                let message = format!("the call is longer than {} bytes", cx.limits.call_bytes);
                Err((FaultKind::Limit.because(message), input.end()))
            }
            progress => Ok(progress),
        }
    }

    #[inline]
    fn step(&mut self, cx: &Context, output: &mut Output) -> Step {
        let (draft, node) = (&mut self.draft, &cx.syntax.nodes[self.walk.node]);
        let step = match (&mut self.activity, node, &cx.syntax.notation) {
            (Activity::Arguments(reader), Node::Arguments(next), notation) => {
                let dialect =
                    if let Notation::Literals(dialect) = notation { dialect } else { &*JSON };
                let reading = reader.advance(&cx.input, dialect, cx.limits, &mut draft.tape);
                if let Some(json) = &mut draft.json {
                    json.end = reader.at;
                }
                match reading {
                    Ok(Reading::Unfinished) => WAITING,
                    Ok(Reading::Finished) => {
                        draft.is_closed = true;
                        let walk = Walk::new(*next, reader.at);
                        self.resume(walk)
                    }
                    Err(fault) => Err((fault, reader.at)),
                }
            }
            (Activity::Envelope(envelope), Node::Arguments(next), Notation::Envelope(keys)) => {
                match envelope.advance(cx, keys, draft) {
                    Ok(Milestone::Waiting) => WAITING,
                    Ok(Milestone::Member) => Ok(None),
                    Ok(Milestone::Closed) => {
                        let walk = Walk::new(*next, envelope.reader.at);
                        self.resume(walk)
                    }
                    Err(fault) => Err((fault, envelope.reader.at)),
                }
            }
            (Activity::Value(value), Node::Value(syntax), _) => {
                match value.advance(cx, syntax, draft)? {
                    None if value.is_in_doubt() => return WAITING,
                    None => WAITING,
                    Some(walk) => self.resume(walk),
                }
            }
            (Activity::Freeform, Node::Freeform(closers), _) => self.freeform(cx, closers),
            (Activity::Recovering(_), Node::Recover(words), _) => {
                return self.recover(cx, output, words);
            }
            _ => return self.walk(cx, output),
        };
        if self.standing == Standing::Bare && self.draft.is_convincing() {
            // Whatever stopped the reader stops it again, with the block now certain.
            self.standing = Standing::Certain;
            return Ok(Some(Progress::Proven));
        }
        self.stream(cx, output);
        step
    }

    #[inline]
    fn stream(&mut self, cx: &Context, output: &mut Output) {
        if self.standing == Standing::Certain && self.doubt.is_none() && self.waiting.is_empty() {
            self.draft.announce(output);
            self.draft.stream(cx, output);
        }
    }

    fn resume(&mut self, walk: Walk) -> Step {
        self.walk = walk;
        self.activity = Activity::Walking;
        Ok(None)
    }

    fn walk(&mut self, cx: &Context, output: &mut Output) -> Step {
        self.stream(cx, output);
        match self.walk.advance(cx) {
            Stop::Arrived => self.arrive(cx, output),
            Stop::Waiting => WAITING,
            Stop::Mismatch => Err((self.walk.mismatch(cx), self.walk.at)),
            Stop::CutOff => Err((Fault::cut_off(), self.walk.at)),
        }
    }

    fn arrive(&mut self, cx: &Context, output: &mut Output) -> Step {
        let node = &cx.syntax.nodes[self.walk.node];
        match node {
            Node::Named(next) => {
                self.draft.read_header(cx, &self.walk);
                self.walk.node = *next;
                return Ok(None);
            }
            Node::Arguments(_) if !self.finds_bracket(cx)? => return WAITING,
            _ => {}
        }
        match (self.standing, node) {
            (Standing::Certain, _) | (Standing::Bare, Node::Arguments(_)) => {}
            (Standing::Bare, _) | (_, Node::End) => return Ok(Some(Progress::Mention)),
            (Standing::Tentative, _) => {
                self.standing = Standing::Certain;
                return Ok(Some(Progress::Proven));
            }
        }
        let (at, draft) = (self.walk.at, &mut self.draft);
        self.activity = match (node, &cx.syntax.notation) {
            (Node::Arguments(_), Notation::Envelope(_)) => {
                Activity::Envelope(Envelope::new(at + 1))
            }
            (Node::Arguments(_), notation) => {
                draft.json = matches!(notation, Notation::Json).then_some(at..at);
                draft.has_arguments = true;
                Activity::Arguments(Reader::new(at, 0))
            }
            (Node::Value(_), _) => {
                draft.add_parameter(&unescape_name(
                    cx,
                    self.walk.field(Slot::Key).unwrap_or_default(),
                ));
                let value = Value::new(at, draft);
                self.stream(cx, output);
                Activity::Value(value)
            }
            (Node::Freeform(_), _) => {
                draft.add_parameter("input");
                draft.tape.begin_string();
                draft.freeform = Some(at..at);
                Activity::Freeform
            }
            (Node::Commit(next), _) => {
                self.commit(cx, output);
                return self.resume(Walk::new(*next, at));
            }
            _ => return Ok(Some(self.end(cx, output))),
        };
        Ok(None)
    }

    /// Whether the arguments' opening bracket has come. Anything else in its place is a fault.
    fn finds_bracket(&mut self, cx: &Context) -> Result<bool, (Fault, usize)> {
        let takes_keywords =
            matches!(&cx.syntax.notation, Notation::Literals(dialect) if dialect.keywords);
        let (bracket, expected) = if takes_keywords { (b'(', "'('") } else { (b'{', "'{'") };
        self.walk.at = cx.input.skip_whitespace(self.walk.at);
        match cx.input.byte(self.walk.at) {
            Some(byte) if byte == bracket => Ok(true),
            Some(_) => {
                let at = self.walk.at;
                self.draft.json = matches!(cx.syntax.notation, Notation::Json).then_some(at..at);
                Err((unexpected(expected, &cx.input, at), at))
            }
            None if cx.input.is_finished() => Err((Fault::cut_off(), self.walk.at)),
            None => Ok(false),
        }
    }

    fn freeform(&mut self, cx: &Context, closers: &Words<Edge>) -> Step {
        let (end, next) = match closers.find(&cx.input, self.walk.at) {
            Found::Word { start, meaning, .. } => (start, Some(meaning.to)),
            Found::ClearUntil(end) => match cx.input.finish {
                None => (end, None),
                Some(Finish::Stop) => (end, closers.meanings().next().map(|edge| edge.to)),
                Some(Finish::Cut) => return Err((Fault::cut_off(), end)),
            },
        };
        self.draft.tape.text.push_str(&cx.input.text[self.walk.at..end]);
        self.draft.freeform.get_or_insert_default().end = end;
        self.walk.at = end;
        let Some(next) = next else { return WAITING };
        self.draft.tape.end_string();
        self.resume(Walk::new(next, end))
    }

    fn commit(&mut self, cx: &Context, output: &mut Output) {
        let mut draft = take(&mut self.draft);
        draft.close();
        let range = self.mark..self.walk.at;
        self.mark = range.end;
        if cx.syntax.waits_for_section {
            self.waiting.push((draft, range));
        } else {
            self.settle(cx, output, draft, range);
        }
    }

    /// Delivers a complete call, or says why not.
    fn settle(&mut self, cx: &Context, output: &mut Output, mut draft: Draft, range: Range<usize>) {
        let (fault, has_candidate) = match (draft.tape.fault.take(), &self.doubt) {
            (None, None) => return draft.deliver(cx, output),
            (None, Some(doubt)) => (FaultKind::Doubtful.because(doubt), true),
            (Some(fault), _) => (fault, draft.has_candidate),
        };
        let arguments = draft.json.clone();
        let candidate = has_candidate.then(|| draft.into_call());
        output.problem(cx.input.text, Problem { fault, range, candidate, arguments });
    }

    fn end(&mut self, cx: &Context, output: &mut Output) -> Progress {
        for (draft, range) in take(&mut self.waiting) {
            self.settle(cx, output, draft, range);
        }
        if self.mark == self.start || output.has_skipped_until(self.mark) {
            output.skip(self.mark..self.walk.at);
        }
        Progress::Done(self.walk.at)
    }

    #[cold]
    fn fail(&mut self, cx: &Context, output: &mut Output, mut fault: Fault, at: usize) {
        let is_between_calls =
            self.draft.name.is_none() && matches!(self.activity, Activity::Walking);
        if is_between_calls
            && self.mark > self.start
            && cx.input.skip_whitespace(self.mark) == at
            && cx.input.byte(at) != Some(b'<')
        {
            fault = FaultKind::StrayText.because("text stands between the calls");
        }
        if let Some((_, first)) = take(&mut self.waiting).first() {
            self.mark = first.start;
        }
        self.failed_at.get_or_insert(at);
        let from = self.swallowed_closer(cx, &fault, at).unwrap_or(at);
        let arguments_start = take(&mut self.draft).json.map(|json| json.start);
        self.walk = Walk::new(self.recovery, from);
        let is_urgent = fault.kind == FaultKind::Limit;
        self.activity = Activity::Recovering(Some(Failure { fault, arguments_start }));
        if is_urgent {
            self.report(cx, output, at, None);
        }
    }

    /// A string that lacks its closing quote runs over the call's closer and on to the next quote,
    /// where the fault shows. Going back to that closer keeps the calls after it.
    fn swallowed_closer(&self, cx: &Context, fault: &Fault, at: usize) -> Option<usize> {
        let string = match &self.activity {
            Activity::Arguments(reader) | Activity::Envelope(Envelope { reader, .. }) => {
                reader.last_string.clone()
            }
            _ => return None,
        };
        let Node::Recover(words) = &cx.syntax.nodes[self.recovery] else { return None };
        if fault.kind != FaultKind::Unreadable || cx.input.skip_whitespace(string.end) < at {
            return None;
        }
        match words.find(&cx.input.clipped(string.end), string.start) {
            Found::Word { start, meaning: Edge { peeks: false, .. }, .. } => Some(start),
            _ => None,
        }
    }

    fn recover(&mut self, cx: &Context, output: &mut Output, words: &Words<Edge>) -> Step {
        let (body_end, end, next) = match words.find(&cx.input, self.walk.at) {
            Found::Word { start, end, meaning } => {
                (start, if meaning.peeks { start } else { end }, Some(meaning.to))
            }
            Found::ClearUntil(end) if cx.input.is_finished() => (end, end, None),
            Found::ClearUntil(end) => {
                self.walk.at = end;
                return WAITING;
            }
        };
        self.report(cx, output, end, Some(body_end));
        match next {
            Some(next) => self.resume(Walk::new(next, end)),
            None => Ok(Some(Progress::Done(end))),
        }
    }

    fn report(&mut self, cx: &Context, output: &mut Output, end: usize, body_end: Option<usize>) {
        let range = self.mark..end;
        self.mark = end;
        match std::mem::replace(&mut self.activity, Activity::Recovering(None)) {
            Activity::Recovering(Some(Failure { fault, arguments_start })) => {
                let body = arguments_start.zip(body_end).filter(|(start, end)| start < end);
                let arguments = body.map(|(start, end)| broken_arguments(cx, start..end));
                output.problem(cx.input.text, Problem { fault, range, candidate: None, arguments })
            }
            _ => output.skip(range),
        }
    }
}

/// Broken JSON does not show where it ends, so it is all up to the closer but an envelope's brace.
fn broken_arguments(cx: &Context, body: Range<usize>) -> Range<usize> {
    let text = cx.input.text[body.clone()].trim_ascii_end();
    let is_enveloped = matches!(cx.syntax.notation, Notation::Envelope(_));
    body.start..body.start + text.len() - usize::from(is_enveloped && text.ends_with('}'))
}
