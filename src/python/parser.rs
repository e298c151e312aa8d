use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use super::UsageError;
use super::collector::Collector;
use super::engine::{Chunk, Engine, detach_if_large, finish};
use super::events::{ArgumentsDelta, CallEnd, CallStart, ReasoningDelta, TextDelta};
use super::objects::string;
use super::signature::with_signatures;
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
    calls_started: usize,
    is_finished: bool,
    /// Kept between calls to spare an allocation.
    ids: Vec<u32>,
}

/// The caller's own string, which serves as the delta when nothing was held back.
type Fed<'a, 'py> = Option<(&'a Bound<'py, PyAny>, &'a str)>;

#[pymethods]
impl Parser {
    #[pyo3(signature = (chunk, /))]
    fn feed<'py>(&mut self, chunk: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        self.check_unfinished()?;
        match Chunk::of(chunk)? {
            Chunk::Text(text) => {
                self.stream.buffer.push_str(&text);
                let is_reusable = matches!(text, std::borrow::Cow::Borrowed(_))
                    && chunk.is_exact_instance_of::<PyString>();
                self.advance(chunk.py(), text.len(), None, is_reusable.then_some((chunk, &text)))
            }
            Chunk::Bytes(bytes) => {
                self.stream.buffer.push_bytes(&bytes);
                self.advance(chunk.py(), bytes.len(), None, None)
            }
        }
    }

    #[pyo3(signature = (ids, /))]
    fn feed_tokens<'py>(&mut self, ids: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        self.check_unfinished()?;
        let vocabulary = self.vocabulary(ids.py())?;
        let vocabulary = &vocabulary.get().0;
        // All ids are checked first, so that a wrong one leaves the parser as it was.
        self.ids.clear();
        let mut check = |id: Bound<PyAny>| PyResult::Ok(self.ids.push(known_id(&id, vocabulary)?));
        match ids.cast::<PyList>() {
            Ok(list) => list.iter().try_for_each(check)?,
            Err(_) => {
                let not_ids = |_| UsageError::new_err("feed_tokens takes a sequence of token ids");
                ids.try_iter().map_err(not_ids)?.try_for_each(|id| check(id?))?;
            }
        }
        let before = self.stream.buffer.text().len();
        self.ids.iter().for_each(|&id| self.stream.buffer.push_token(vocabulary, id));
        self.advance(ids.py(), self.stream.buffer.text().len() - before, None, None)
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
        self.advance(py, 0, Some(finish(finish_reason)), None)
    }

    #[getter]
    fn completion(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        self.collector.completion(py, self.stream.buffer.text())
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
    fn advance<'py>(
        &mut self,
        py: Python<'py>,
        size: usize,
        finish: Option<Finish>,
        fed: Fed<'_, 'py>,
    ) -> PyResult<Bound<'py, PyList>> {
        let Self { engine, signatures, stream, .. } = self;
        detach_if_large(py, size, || {
            with_signatures(signatures.as_ref(), |tools| {
                stream.advance(&engine.get().0, finish, tools)
            })
        })?;

        let Self { stream, collector, calls_started, .. } = self;
        let (text, output) = stream.output();
        let delta = |text: &str| match fed {
            // SAFETY: `feed` has checked that its chunk is a string.
            Some((chunk, fed)) if fed == text => {
                unsafe { chunk.clone().cast_into_unchecked() }.unbind()
            }
            _ => string(py, text).unbind(),
        };
        let deltas = &output.deltas;
        let mut convert = |event| match event {
            Event::Prose(kind, range) => {
                let text = delta(&text[Clone::clone(&range)]);
                collector.prose(kind, range);
                match kind {
                    Prose::Text => object(py, TextDelta { text }),
                    Prose::Reasoning => object(py, ReasoningDelta { text }),
                }
            }
            Event::Arguments(range) => object(
                py,
                ArgumentsDelta { index: *calls_started - 1, text: delta(&deltas[range]) },
            ),
            Event::CallStart { name, id } => {
                let (id, name) = collector.start_call(py, &name, id.as_deref());
                *calls_started += 1;
                object(py, CallStart { index: *calls_started - 1, id, name })
            }
            Event::CallEnd(call) => object(
                py,
                CallEnd { index: *calls_started - 1, call: collector.end_call(py, text, &call)? },
            ),
            Event::Problem(problem) => collector.problem(py, text, &problem),
        };
        let events = match output.events.len() {
            1 => PyList::new(py, [convert(output.events.pop().expect("there is one"))?]),
            _ => {
                PyList::new(py, output.events.drain(..).map(convert).collect::<PyResult<Vec<_>>>()?)
            }
        };
        output.deltas.clear();
        events
    }
}

#[inline]
fn object<T: pyo3::PyClass>(py: Python<'_>, event: T) -> PyResult<Py<PyAny>>
where
    T: Into<PyClassInitializer<T>>,
{
    Ok(Py::<T>::new(py, event)?.into_any())
}

#[inline]
fn known_id(id: &Bound<'_, PyAny>, vocabulary: &Arc<scan::Vocabulary>) -> PyResult<u32> {
    let known = id.extract().ok().filter(|&id| vocabulary.token(id).is_some());
    known.ok_or_else(|| {
        UsageError::new_err(format!("the tokenizer has no token with the id {id:?}"))
    })
}
