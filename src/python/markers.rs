use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::scan::{Finish, Found, Input, Words};

#[pyclass(frozen, module = "formats._core")]
pub struct Markers(Words<Py<PyString>>);

#[pymethods]
impl Markers {
    #[new]
    fn new(py: Python<'_>, markers: Vec<Py<PyString>>) -> PyResult<Self> {
        let entries = markers.into_iter().map(|marker| Ok((marker.to_str(py)?.to_owned(), marker)));
        Ok(Self(entries.collect::<PyResult<Vec<_>>>()?.into()))
    }

    #[pyo3(signature = (text, /))]
    pub fn find(&self, text: &str) -> Option<&Py<PyString>> {
        match self.0.find(&Input::whole(text, Finish::Stop), 0) {
            Found::Word { meaning, .. } => Some(meaning),
            Found::ClearUntil(_) => None,
        }
    }
}
