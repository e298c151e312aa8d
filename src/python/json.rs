//! JSON for the renderer and the shapes, on the engine's own reader and string escapes.

use std::fmt::Write;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use super::objects::value;
use super::strings::string;
use crate::Limits;
use crate::arguments::read_json;
use crate::arguments::strings::encode_json;

/// Deep enough for any real value, and shallow enough for the stack. It also ends a cycle.
const MAX_DEPTH: usize = 512;

#[pyfunction]
#[pyo3(signature = (text, /))]
pub fn loads<'py>(py: Python<'py>, text: &str) -> PyResult<Bound<'py, PyAny>> {
    match read_json(text, &Limits::default()) {
        Ok(tape) => value(py, &tape),
        Err((fault, at)) => {
            let character = text[..at].chars().count();
            Err(PyValueError::new_err(format!("{} (at character {character})", fault.message)))
        }
    }
}

#[pyfunction]
#[pyo3(signature = (value, compact=false, /))]
pub fn dumps<'py>(value: &Bound<'py, PyAny>, compact: bool) -> PyResult<Bound<'py, PyString>> {
    let (comma, colon) = if compact { (",", ":") } else { (", ", ": ") };
    let mut writer = Writer { json: String::with_capacity(512), comma, colon };
    writer.value(value, 0)?;
    Ok(string(value.py(), &writer.json))
}

struct Writer {
    json: String,
    comma: &'static str,
    colon: &'static str,
}

impl Writer {
    fn value(&mut self, value: &Bound<'_, PyAny>, depth: usize) -> PyResult<()> {
        if let Ok(text) = value.cast::<PyString>() {
            self.string(text.to_str()?);
            Ok(())
        } else if depth > MAX_DEPTH {
            Err(PyValueError::new_err(format!("it nests deeper than {MAX_DEPTH} levels")))
        } else if let Ok(dict) = value.cast::<PyDict>() {
            self.items('{', dict.iter(), '}', |writer, (key, value)| {
                writer.key(&key)?;
                writer.value(&value, depth + 1)
            })
        } else if let Ok(list) = value.cast::<PyList>() {
            self.items('[', list.iter(), ']', |writer, item| writer.value(&item, depth + 1))
        } else if let Ok(tuple) = value.cast::<PyTuple>() {
            self.items('[', tuple.iter(), ']', |writer, item| writer.value(&item, depth + 1))
        } else {
            self.scalar(value)
        }
    }

    fn items<T>(
        &mut self,
        open: char,
        items: impl Iterator<Item = T>,
        close: char,
        write: impl Fn(&mut Self, T) -> PyResult<()>,
    ) -> PyResult<()> {
        self.json.push(open);
        for (index, item) in items.enumerate() {
            if index > 0 {
                self.json.push_str(self.comma);
            }
            write(self, item)?;
        }
        self.json.push(close);
        Ok(())
    }

    fn key(&mut self, key: &Bound<'_, PyAny>) -> PyResult<()> {
        if let Ok(key) = key.cast::<PyString>() {
            self.string(key.to_str()?);
        } else {
            self.json.push('"');
            self.scalar(key)?;
            self.json.push('"');
        }
        self.json.push_str(self.colon);
        Ok(())
    }

    fn string(&mut self, text: &str) {
        self.json.push('"');
        encode_json(text, &mut self.json);
        self.json.push('"');
    }

    fn scalar(&mut self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let py = value.py();
        if value.is_none() {
            self.json.push_str("null");
        } else if let Ok(flag) = value.cast::<PyBool>() {
            self.json.push_str(if flag.is_true() { "true" } else { "false" });
        } else if value.is_instance_of::<PyInt>() {
            let _ = match value.extract::<i64>() {
                Ok(small) => write!(self.json, "{small}"),
                Err(_) => write!(
                    self.json,
                    "{}",
                    py.get_type::<PyInt>().call_method1("__repr__", (value,))?
                ),
            };
        } else if let Ok(float) = value.cast::<PyFloat>() {
            if !float.value().is_finite() {
                return Err(PyValueError::new_err(format!("JSON has no {}", float.value())));
            }
            self.json.push_str(PyFloat::new(py, float.value()).repr()?.to_str()?);
        } else {
            return Err(PyTypeError::new_err(format!("JSON has no {}", value.get_type().name()?)));
        }
        Ok(())
    }
}
