//! The text that was parsed, by byte offsets on one side and by characters on the other.

use std::cell::Cell;
use std::ops::Range;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::strings::string;

pub struct Source<'a, 'py> {
    pub py: Python<'py>,
    pub text: &'a str,
    /// The caller's own string, where cutting it spares decoding `text`.
    original: Option<&'a Bound<'py, PyString>>,
    counted: Cell<Counted>,
}

/// A place in the text from which to count on, so that no text is counted again and again.
#[derive(Clone, Copy, Default)]
pub struct Counted {
    bytes: usize,
    characters: usize,
}

impl<'a, 'py> Source<'a, 'py> {
    pub fn new(py: Python<'py>, text: &'a str) -> Self {
        Self { py, text, original: None, counted: Cell::default() }
    }

    /// `text` is the UTF-8 of `original`.
    pub fn of_string(original: &'a Bound<'py, PyString>, text: &'a str) -> Self {
        Self { original: Some(original), ..Self::new(original.py(), text) }
    }

    pub fn counted_up_to(self, counted: Counted) -> Self {
        Self { counted: Cell::new(counted), ..self }
    }

    pub fn counted(&self) -> Counted {
        self.counted.get()
    }

    pub fn characters_before(&self, at: usize) -> usize {
        let Counted { bytes, characters } = self.counted.get();
        let between = self.text[bytes.min(at)..bytes.max(at)].chars().count();
        let characters = if bytes <= at { characters + between } else { characters - between };
        self.counted.set(Counted { bytes: at, characters });
        characters
    }

    pub fn slice(&self, range: Range<usize>) -> PyResult<Bound<'py, PyString>> {
        let text = &self.text[range.clone()];
        let Some(original) = self.original.filter(|_| !text.is_ascii()) else {
            return Ok(string(self.py, text));
        };
        let [start, end] = [range.start, range.end].map(|at| self.characters_before(at) as isize);
        // SAFETY: the function takes a string, and returns a new one or sets an error.
        unsafe {
            let slice = ffi::PyUnicode_Substring(original.as_ptr(), start, end);
            Ok(Bound::from_owned_ptr_or_err(self.py, slice)?.cast_into_unchecked())
        }
    }
}
