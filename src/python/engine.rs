use std::borrow::Cow;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyString};

use super::UsageError;
use super::collector::Collector;
use super::parser::Parser;
use super::signature::with_signatures;
use super::source::Source;
use crate::events::Mode;
use crate::scan::Finish;
use crate::{Limits, Opening, Syntax};

/// From this size on, parsing takes long enough to be worth letting other threads run.
const LARGE_INPUT: usize = 128 << 10;

#[pyclass(frozen, module = "formats._core")]
pub struct Engine(pub crate::Engine);

#[pymethods]
impl Engine {
    #[new]
    fn new(
        py: Python<'_>,
        tables: &str,
        max_depth: usize,
        max_call_bytes: usize,
    ) -> PyResult<Self> {
        let syntax =
            Syntax::from_json(tables).map_err(|error| PyValueError::new_err(error.to_string()))?;
        let integer_digits = match py.import("sys")?.getattr_opt("get_int_max_str_digits")? {
            Some(limit) => {
                Some(limit.call0()?.extract()?).filter(|&digits| digits > 0).unwrap_or(usize::MAX)
            }
            None => Limits::default().integer_digits,
        };
        let limits = Limits { depth: max_depth, call_bytes: max_call_bytes, integer_digits };
        Ok(Self(crate::Engine { syntax, limits }))
    }

    #[pyo3(signature = (text, signatures, in_reasoning, header, has_begun, finish_reason, /))]
    fn parse(
        &self,
        text: &Bound<'_, PyAny>,
        signatures: Option<Py<PyAny>>,
        in_reasoning: bool,
        header: &str,
        has_begun: bool,
        finish_reason: Option<&str>,
    ) -> PyResult<Py<PyAny>> {
        let opening = Opening { in_reasoning, header, has_begun };
        self.run(text, signatures, opening, finish(finish_reason), Mode::Whole)
    }

    #[pyo3(signature = (text, signatures, in_reasoning, header, /))]
    fn parse_turn(
        &self,
        text: &Bound<'_, PyAny>,
        signatures: Option<Py<PyAny>>,
        in_reasoning: bool,
        header: &str,
    ) -> PyResult<Py<PyAny>> {
        let opening = Opening { in_reasoning, header, ..Opening::default() };
        self.run(text, signatures, opening, Finish::Stop, Mode::Turn)
    }

    #[pyo3(signature = (signatures, in_reasoning, header, has_begun, vocabulary, /))]
    fn parser(
        this: Py<Self>,
        signatures: Option<Py<PyAny>>,
        in_reasoning: bool,
        header: &str,
        has_begun: bool,
        vocabulary: Option<Py<PyAny>>,
    ) -> Parser {
        Parser::new(this, signatures, Opening { in_reasoning, header, has_begun }, vocabulary)
    }
}

impl Engine {
    fn run(
        &self,
        given: &Bound<'_, PyAny>,
        signatures: Option<Py<PyAny>>,
        opening: Opening,
        finish: Finish,
        mode: Mode,
    ) -> PyResult<Py<PyAny>> {
        let py = given.py();
        let chunk = Chunk::of(given)?;
        let text = match &chunk {
            Chunk::Text(text) => Cow::Borrowed(&**text),
            Chunk::Bytes(bytes) => simdutf8::basic::from_utf8(bytes)
                .map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed),
        };
        let output = detach_if_large(py, text.len(), || {
            with_signatures(signatures.as_ref(), |tools| {
                self.0.parse(&text, finish, opening, mode, tools)
            })
        })?;
        let mut collector =
            if mode == Mode::Turn { Collector::for_transcript() } else { Collector::default() };
        let source = match &chunk {
            Chunk::Text(Cow::Borrowed(text)) => Source::of_string(given.cast()?, text),
            _ => Source::new(py, &text),
        };
        for event in output.events {
            collector.add(&source, event)?;
        }
        collector.completion(&source)
    }
}

#[inline]
pub fn detach_if_large<T: Send>(py: Python<'_>, size: usize, work: impl FnOnce() -> T + Send) -> T {
    if size < LARGE_INPUT { work() } else { py.detach(work) }
}

/// Any reason that does not say that the model ended its turn means that it was cut off.
pub fn finish(reason: Option<&str>) -> Finish {
    match reason {
        Some(
            "stop" | "tool_calls" | "function_call" | "end_turn" | "tool_use" | "stop_sequence",
        ) => Finish::Stop,
        _ => Finish::Cut,
    }
}

pub enum Chunk<'a> {
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
}

impl<'a> Chunk<'a> {
    #[inline]
    pub fn of(chunk: &'a Bound<'_, PyAny>) -> PyResult<Self> {
        match chunk.cast::<PyString>() {
            Ok(text) => Ok(Self::Text(match text.to_str() {
                Ok(text) => Cow::Borrowed(text),
                Err(_) => Cow::Owned(replace_surrogates(text)?),
            })),
            Err(_) => Self::of_bytes(chunk),
        }
    }

    fn of_bytes(chunk: &'a Bound<'_, PyAny>) -> PyResult<Self> {
        if let Ok(bytes) = chunk.cast::<PyBytes>() {
            Ok(Self::Bytes(Cow::Borrowed(bytes.as_bytes())))
        } else if chunk.is_instance_of::<PyByteArray>()
            || chunk.is_instance_of::<pyo3::types::PyMemoryView>()
        {
            Ok(Self::Bytes(Cow::Owned(PyByteArray::from(chunk)?.to_vec())))
        } else {
            let found = chunk.get_type().name()?;
            Err(UsageError::new_err(format!("a completion is str or bytes, not {found}")))
        }
    }
}

/// One U+FFFD for each surrogate, so that offsets still count the caller's characters.
#[cold]
fn replace_surrogates(text: &Bound<'_, PyString>) -> PyResult<String> {
    let encoded = text.call_method1("encode", ("utf-32-le", "surrogatepass"))?;
    let codes = encoded.cast::<PyBytes>()?.as_bytes().as_chunks().0.iter();
    Ok(codes.map(|&code| char::from_u32(u32::from_le_bytes(code)).unwrap_or('\u{FFFD}')).collect())
}
