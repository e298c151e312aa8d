//! The base class of the wire writers. It frames deltas, and leaves all other events to Python.

use std::cell::RefCell;
use std::fmt::Write;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString, PyTuple, PyType};

use super::events::{ArgumentsDelta, ReasoningDelta, TextDelta};
use crate::arguments::strings::encode_json;

/// The room that `SCRATCH` keeps, so that one long delta does not hold memory for good.
const SPARE_BYTES: usize = 4096;

thread_local! {
    /// Shared, as a server may have thousands of writers open.
    static SCRATCH: RefCell<String> = const { RefCell::new(String::new()) };
}

#[pyclass(subclass, module = "formats._core")]
#[derive(Default)]
pub struct Framer {
    #[pyo3(get, set, name = "_is_open")]
    is_open: bool,
    #[pyo3(get, set, name = "_flowing")]
    flowing: Option<Py<PyType>>,
    #[pyo3(get, set, name = "_holds_arguments")]
    holds_arguments: bool,
    #[pyo3(get, set, name = "_sequence")]
    sequence: u64,
    /// What stands before the text (two pieces), before the frame's number, and at the end.
    pieces: [Option<Py<PyBytes>>; 4],
    kept: Option<String>,
}

#[pymethods]
impl Framer {
    /// The arguments are for the `__init__` of the subclass.
    #[new]
    #[pyo3(signature = (*_arguments))]
    fn new(_arguments: &Bound<'_, PyTuple>) -> Self {
        Self::default()
    }

    /// The server-sent events for these parser events; empty if there is nothing to send.
    #[pyo3(signature = (events, /))]
    fn write<'py>(
        slf: &Bound<'py, Self>,
        events: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let py = slf.py();
        let mut this = slf.try_borrow_mut()?;
        // A token mostly gives one delta, or no event.
        if this.is_open
            && let Ok(list) = events.cast_exact::<PyList>()
            && list.len() < 2
            && let Some(frame) = match list.iter().next() {
                Some(event) => this.take(&event)?,
                None => Some(PyBytes::new(py, b"")),
            }
        {
            return Ok(frame);
        }
        let is_open = this.is_open;
        drop(this);

        let mut out = Vec::new();
        if !is_open {
            out.extend(slf.call_method0(intern!(py, "_begin"))?.extract::<&[u8]>()?);
        }
        for event in events.try_iter()? {
            let event = event?;
            if let Some(frame) = slf.try_borrow_mut()?.take(&event)? {
                out.extend(frame.as_bytes());
                continue;
            }
            out.extend(slf.call_method1(intern!(py, "_write"), (event,))?.extract::<&[u8]>()?);
        }
        Ok(PyBytes::new(py, &out))
    }

    #[pyo3(signature = (head, tail, /, *, lead=None, label=None))]
    fn _set_frame(
        &mut self,
        head: Py<PyBytes>,
        tail: Py<PyBytes>,
        lead: Option<Py<PyBytes>>,
        label: Option<Py<PyBytes>>,
    ) {
        self.pieces = [lead, Some(head), label, Some(tail)];
    }

    #[pyo3(signature = (text, /))]
    fn _delta<'py>(&mut self, py: Python<'py>, text: &str) -> PyResult<Bound<'py, PyBytes>> {
        if let Some(kept) = &mut self.kept {
            kept.push_str(text);
        }
        let [lead, head, label, tail] =
            self.pieces.each_ref().map(|piece| piece.as_ref().map_or(&[][..], |p| p.as_bytes(py)));
        SCRATCH.with_borrow_mut(|scratch| {
            scratch.clear();
            scratch.shrink_to(SPARE_BYTES);
            scratch.push('"');
            encode_json(text, scratch);
            scratch.push('"');
            let end = scratch.len();
            if !label.is_empty() {
                write!(scratch, "{}", self.sequence).expect("a string takes any text");
                self.sequence += 1;
            }
            let (json, number) = scratch.as_bytes().split_at(end);
            join(py, [lead, head, json, label, number, tail])
        })
    }

    fn _keep_text(&mut self) {
        self.kept = Some(String::new());
    }

    fn _take_text(&mut self) -> String {
        self.kept.take().unwrap_or_default()
    }
}

impl Framer {
    /// What to send for the event, unless that is for Python to say.
    #[inline]
    fn take<'py>(&mut self, event: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyBytes>>> {
        let (py, kind) = (event.py(), event.get_type_ptr().cast());
        if self.flowing.as_ref().is_some_and(|flowing| flowing.as_ptr() == kind)
            && let Some(text) = text_of(event)
        {
            return self._delta(py, text.to_str(py)?).map(Some);
        }
        let is_held = self.holds_arguments && event.is_exact_instance_of::<ArgumentsDelta>();
        Ok(is_held.then(|| PyBytes::new(py, b"")))
    }
}

#[inline]
fn text_of<'a>(event: &'a Bound<'_, PyAny>) -> Option<&'a Py<PyString>> {
    if let Ok(delta) = event.cast_exact::<ArgumentsDelta>() {
        Some(&delta.get().text)
    } else if let Ok(delta) = event.cast_exact::<ReasoningDelta>() {
        Some(&delta.get().text)
    } else {
        event.cast_exact::<TextDelta>().ok().map(|delta| &delta.get().text)
    }
}

#[inline]
fn join<'py>(py: Python<'py>, pieces: [&[u8]; 6]) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, pieces.iter().map(|piece| piece.len()).sum(), |mut rest| {
        for piece in pieces.into_iter().filter(|piece| !piece.is_empty()) {
            let place;
            (place, rest) = rest.split_at_mut(piece.len());
            place.copy_from_slice(piece);
        }
        Ok(())
    })
}
