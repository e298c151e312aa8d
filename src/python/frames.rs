//! The base class of the wire writers. It frames deltas, and leaves all other events to Python.

use std::fmt::Write;

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString, PyTuple, PyType};

use super::events::{ArgumentsDelta, ReasoningDelta, TextDelta};
use crate::arguments::strings::encode_json;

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
    head: Box<str>,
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
        let (py, mut out) = (slf.py(), String::new());
        if !slf.try_borrow()?.is_open {
            out += as_text(slf.call_method0(intern!(py, "_begin"))?.extract()?)?;
        }
        let mut write = |event: Bound<'py, PyAny>| {
            if !slf.try_borrow_mut()?.take(&event, &mut out)? {
                out += as_text(slf.call_method1(intern!(py, "_write"), (event,))?.extract()?)?;
            }
            PyResult::Ok(())
        };
        match events.cast::<PyList>() {
            Ok(list) => list.iter().try_for_each(write)?,
            Err(_) => events.try_iter()?.try_for_each(|event| write(event?))?,
        }
        Ok(PyBytes::new(py, out.as_bytes()))
    }

    #[pyo3(signature = (head, tail, label=None, /))]
    fn _set_frame(&mut self, head: &[u8], tail: &[u8], label: Option<&[u8]>) -> PyResult<()> {
        (self.head, self.tail) = (as_text(head)?.into(), as_text(tail)?.into());
        self.label = label.map(as_text).transpose()?.map(Box::from);
        Ok(())
    }

    #[pyo3(signature = (text, /))]
    fn _delta<'py>(&mut self, py: Python<'py>, text: &str) -> Bound<'py, PyBytes> {
        let mut out = String::new();
        self.frame(text, &mut out);
        PyBytes::new(py, out.as_bytes())
    }

    fn _keep_text(&mut self) {
        self.kept = Some(String::new());
    }

    fn _take_text(&mut self) -> String {
        self.kept.take().unwrap_or_default()
    }
}

impl Framer {
    /// Whether the event has been dealt with.
    #[inline]
    fn take(&mut self, event: &Bound<'_, PyAny>, out: &mut String) -> PyResult<bool> {
        let kind = event.get_type_ptr().cast();
        if self.flowing.as_ref().is_some_and(|flowing| flowing.as_ptr() == kind)
            && let Some(text) = text_of(event)
        {
            self.frame(text.to_str(event.py())?, out);
            return Ok(true);
        }
        Ok(self.holds_arguments && event.is_exact_instance_of::<ArgumentsDelta>())
    }

    #[inline]
    fn frame(&mut self, text: &str, out: &mut String) {
        out.reserve(self.head.len() + text.len() + self.tail.len() + 64);
        out.push_str(&self.head);
        out.push('"');
        encode_json(text, out);
        out.push('"');
        if let Some(label) = &self.label {
            out.push_str(label);
            write!(out, "{}", self.sequence).expect("a string takes any text");
            self.sequence += 1;
        }
        out.push_str(&self.tail);
        if let Some(kept) = &mut self.kept {
            kept.push_str(text);
        }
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
