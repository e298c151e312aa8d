use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use super::UsageError;
use super::collector::Collector;
use super::engine::{Chunk, Engine, detach_if_large, finish};
use super::events::{ArgumentsDelta, CallEnd, CallStart, ReasoningDelta, TextDelta};
use super::recycler::{empty_list, list_of};
use super::signature::with_signatures;
use super::source::{Counted, Source};
use super::strings::string;
use super::vocabulary::Vocabulary;
use crate::events::{Event, Prose};
use crate::scan::{self, Finish};
use crate::{Opening, Stream};

#[pyclass(module = "formats._core")]
pub struct Parser {
    engine: Py<Engine>,
    signatures: Option<Py<PyAny>>,
    /// A vocabulary, or a function that loads one.
    vocabulary: Option<Py<PyAny>>,
    stream: Stream,
    collector: Collector,
    counted: Counted,
    calls_started: usize,
    is_finished: bool,
    /// Kept between calls to spare an allocation.
    ids: Vec<u32>,
}

/// The caller's own string, which serves as the delta when nothing was held back.
type Fed<'a, 'py> = Option<(&'a Bound<'py, PyString>, &'a str)>;

#[pymethods]
impl Parser {
    #[pyo3(signature = (chunk, /))]
    fn feed<'py>(&mut self, chunk: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        self.check_unfinished()?;
        let py = chunk.py();
        let fed =
            chunk.cast_exact::<PyString>().ok().and_then(|text| Some((text, text.to_str().ok()?)));
        let before = self.stream.buffer.text().len();
        match fed {
            Some((_, text)) => self.stream.buffer.push_str(text),
            None => match Chunk::of(chunk)? {
                Chunk::Text(text) => self.stream.buffer.push_str(&text),
                Chunk::Bytes(bytes) => self.stream.buffer.push_bytes(&bytes),
            },
        }
        self.advance(py, self.stream.buffer.text().len() - before, None)?;
        self.take_events(py, fed)
    }

    #[pyo3(signature = (ids, /))]
    fn feed_tokens<'py>(&mut self, ids: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        self.check_unfinished()?;
        let vocabulary = self.vocabulary(ids.py())?;
        let vocabulary = &vocabulary.get().0;
        // All ids are checked first, so that a wrong one leaves the parser as it was.
        self.ids.clear();
        let mut check = |id: Bound<PyAny>| known_id(&id, vocabulary).map(|id| self.ids.push(id));
        match ids.cast::<PyList>() {
            Ok(list) => list.iter().try_for_each(check)?,
            Err(_) => {
                let not_ids = |_| UsageError::new_err("feed_tokens takes a sequence of token ids");
                ids.try_iter().map_err(not_ids)?.try_for_each(|id| check(id?))?;
            }
        }
        let before = self.stream.buffer.text().len();
        self.ids.iter().for_each(|&id| self.stream.buffer.push_token(vocabulary, id));
        self.advance(ids.py(), self.stream.buffer.text().len() - before, None)?;
        self.take_events(ids.py(), None)
    }

    #[pyo3(signature = (finish_reason=Some("stop")))]
    fn finish<'py>(
        &mut self,
        py: Python<'py>,
        finish_reason: Option<&str>,
    ) -> PyResult<Bound<'py, PyList>> {
        if std::mem::replace(&mut self.is_finished, true) {
            return Ok(PyList::empty(py));
        }
        self.advance(py, 0, Some(finish(finish_reason)))?;
        self.take_several_events(py)
    }

    #[getter]
    fn completion(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        self.collector.completion(&Source::new(py, self.stream.buffer.text()))
    }
}

impl Parser {
    pub fn new(
        engine: Py<Engine>,
        signatures: Option<Py<PyAny>>,
        opening: Opening,
        vocabulary: Option<Py<PyAny>>,
    ) -> Self {
        Self {
            stream: engine.get().0.stream(opening),
            engine,
            signatures,
            vocabulary,
            collector: Collector::default(),
            counted: Counted::default(),
            calls_started: 0,
            is_finished: false,
            ids: Vec::new(),
        }
    }

    #[inline]
    fn check_unfinished(&self) -> PyResult<()> {
        if self.is_finished {
            return Err(UsageError::new_err(
                "this parser has finished: make a new one for each completion",
            ));
        }
        Ok(())
    }

    #[inline]
    fn vocabulary<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, Vocabulary>> {
        let Some(source) = &mut self.vocabulary else {
            return Err(UsageError::new_err(
                "feed_tokens needs a tokenizer: pass one to codec.parser(tokenizer=...)",
            ));
        };
        if !source.bind(py).is_exact_instance_of::<Vocabulary>() {
            *source = source.call0(py)?;
        }
        Ok(source.bind(py).cast::<Vocabulary>()?.clone())
    }

    #[inline(always)]
    fn advance(&mut self, py: Python<'_>, size: usize, finish: Option<Finish>) -> PyResult<()> {
        let Self { engine, signatures, stream, .. } = self;
        detach_if_large(py, size, || {
            with_signatures(signatures.as_ref(), |tools| {
                stream.advance(&engine.get().0, finish, tools)
            })
        })
    }

    #[inline(always)]
    fn take_events<'py>(
        &mut self,
        py: Python<'py>,
        fed: Fed<'_, 'py>,
    ) -> PyResult<Bound<'py, PyList>> {
        let (text, output) = self.stream.output();
        let delta = |text: &str| match fed {
            Some((chunk, fed)) if is_same(fed, text) => chunk.clone().unbind(),
            _ => string(py, text).unbind(),
        };
        let events = match &output.events[..] {
            [] => return Ok(empty_list(py)),
            [Event::Arguments(range)] => {
                let text = delta(&output.deltas[range.clone()]);
                list_of(py, ArgumentsDelta { index: self.calls_started - 1, text })
            }
            [Event::Prose(kind, range)] => {
                let text = delta(&text[range.clone()]);
                self.collector.prose(*kind, range.clone());
                match kind {
                    Prose::Text => list_of(py, TextDelta { text }),
                    Prose::Reasoning => list_of(py, ReasoningDelta { text }),
                }
            }
            _ => return self.take_several_events(py),
        };
        output.clear();
        events
    }

    #[inline(never)]
    fn take_several_events<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let (text, output) = self.stream.output();
        let (collector, events) = (&mut self.collector, PyList::empty(py));
        let source = Source::new(py, text).counted_up_to(self.counted);
        for event in output.events.drain(..) {
            self.calls_started += usize::from(matches!(event, Event::CallStart { .. }));
            let index = self.calls_started.saturating_sub(1);
            match event {
                Event::Prose(kind, range) => {
                    let text = source.slice(range.clone())?.unbind();
                    collector.prose(kind, range);
                    match kind {
                        Prose::Text => events.append(TextDelta { text }),
                        Prose::Reasoning => events.append(ReasoningDelta { text }),
                    }
                }
                Event::CallStart { name, id } => {
                    let (id, name) = collector.start_call(py, &name, id.as_deref());
                    events.append(CallStart { index, id, name })
                }
                Event::Arguments(range) => events.append(ArgumentsDelta {
                    index,
                    text: string(py, &output.deltas[range]).unbind(),
                }),
                Event::CallEnd(call) => {
                    events.append(CallEnd { index, call: collector.end_call(&source, &call)? })
                }
                Event::Problem(problem) => events.append(collector.problem(&source, &problem)?),
            }?;
        }
        self.counted = source.counted();
        output.clear();
        Ok(events)
    }
}

/// For a few bytes, this is quicker than a call of `memcmp`.
#[inline(always)]
fn is_same(a: &str, b: &str) -> bool {
    a.len() == b.len() && a.bytes().zip(b.bytes()).all(|(a, b)| a == b)
}

#[inline]
fn known_id(id: &Bound<'_, PyAny>, vocabulary: &Arc<scan::Vocabulary>) -> PyResult<u32> {
    let known = id.extract().ok().filter(|&id| vocabulary.has(id));
    known.ok_or_else(|| {
        UsageError::new_err(format!("the tokenizer has no token with the id {id:?}"))
    })
}
