use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, MatchKind};
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyList, PyString};

use super::UsageError;
use super::engine::detach_if_large;
use crate::o200k;

/// Each id is one object, so that a list of ids takes a fifth of the memory and no allocations.
static IDS: LazyLock<Vec<OnceLock<Py<PyInt>>>> =
    LazyLock::new(|| (0..o200k::TOKEN_COUNT).map(|_| OnceLock::new()).collect());

#[pyfunction]
#[pyo3(signature = (text, /))]
pub fn encode_o200k<'py>(py: Python<'py>, text: &str) -> PyResult<Bound<'py, PyList>> {
    let ids = detach_if_large(py, text.len(), || o200k::encode(text));
    let objects = &IDS[..];
    let object = |id: u32| objects[id as usize].get_or_init(|| PyInt::new(py, id).unbind());
    PyList::new(py, ids.into_iter().map(object))
}

#[pyfunction]
pub fn o200k_tokens() -> Vec<&'static [u8]> {
    o200k::tokens().collect()
}

/// Unlike `Markers`, it suits the thousands of added tokens that a tokenizer may have.
#[pyclass(frozen, module = "formats._core")]
pub struct Splitter(AhoCorasick);

#[pymethods]
impl Splitter {
    #[new]
    fn new(tokens: Vec<String>) -> PyResult<Self> {
        let built = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(tokens);
        built.map(Self).map_err(|error| UsageError::new_err(error.to_string()))
    }

    #[pyo3(signature = (text, /))]
    fn split<'py>(&self, text: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyList>> {
        let whole = text.to_str()?;
        let (mut parts, mut end) = (Vec::new(), 0);
        for token in self.0.find_iter(whole) {
            parts.extend([&whole[end..token.start()], &whole[token.range()]]);
            end = token.end();
        }
        if parts.is_empty() {
            return PyList::new(text.py(), [text]);
        }
        parts.push(&whole[end..]);
        PyList::new(text.py(), parts)
    }
}
