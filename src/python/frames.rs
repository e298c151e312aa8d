//! The base class of the wire writers. It frames deltas, and leaves all other events to Python.

use std::fmt::Write;

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString, PyTuple, PyType};

use super::events::{ArgumentsDelta, ReasoningDelta, TextDelta};
use crate::arguments::strings::encode_json;

/// The room that is kept for frames, so that one long delta does not hold memory for good.
const SPARE_BYTES: usize = 1024;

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
    /// The last frame. The next one keeps its first `head` bytes.
    frame: String,
    head: usize,
    /// What stands between the text and the frame's number, if frames are numbered.
    label: Option<Box<str>>,
    tail: Box<str>,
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
            && let Some(frame) =
                list.iter().next().map_or(Ok(Some("")), |event| this.take(&event))?
        {
            return Ok(PyBytes::new(py, frame.as_bytes()));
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

    #[pyo3(signature = (head, tail, label=None, /))]
    fn _set_frame(&mut self, head: &[u8], tail: &[u8], label: Option<&[u8]>) -> PyResult<()> {
        self.frame.clear();
        self.frame.push_str(as_text(head)?);
        (self.head, self.tail) = (head.len(), as_text(tail)?.into());
        self.label = label.map(as_text).transpose()?.map(Box::from);
        Ok(())
    }

    #[pyo3(signature = (text, /))]
    fn _delta<'py>(&mut self, py: Python<'py>, text: &str) -> Bound<'py, PyBytes> {
        PyBytes::new(py, self.frame(text).as_bytes())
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
    fn take(&mut self, event: &Bound<'_, PyAny>) -> PyResult<Option<&str>> {
        let kind = event.get_type_ptr().cast();
        if self.flowing.as_ref().is_some_and(|flowing| flowing.as_ptr() == kind)
            && let Some(text) = text_of(event)
        {
            return Ok(Some(self.frame(text.to_str(event.py())?)));
        }
        Ok((self.holds_arguments && event.is_exact_instance_of::<ArgumentsDelta>()).then_some(""))
    }

    #[inline]
    fn frame(&mut self, text: &str) -> &str {
        let frame = &mut self.frame;
        frame.truncate(self.head);
        frame.shrink_to(SPARE_BYTES);
        frame.push('"');
        encode_json(text, frame);
        frame.push('"');
        if let Some(label) = &self.label {
            frame.push_str(label);
            write!(frame, "{}", self.sequence).expect("a string takes any text");
            self.sequence += 1;
        }
        frame.push_str(&self.tail);
        if let Some(kept) = &mut self.kept {
            kept.push_str(text);
        }
        frame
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

fn as_text(bytes: &[u8]) -> PyResult<&str> {
    str::from_utf8(bytes).map_err(|error| PyValueError::new_err(error.to_string()))
}
