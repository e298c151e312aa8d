//! Python's values, from the engine's.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList};

use super::strings::string;
use crate::arguments::{Tape, Token};

enum Container<'py> {
    List(Bound<'py, PyList>),
    Dict(Bound<'py, PyDict>),
}

pub fn value<'py>(py: Python<'py>, tape: &Tape) -> PyResult<Bound<'py, PyAny>> {
    let (mut root, mut key) = (py.None().into_bound(py), None);
    let (mut innermost, mut outer) = (None, Vec::new());
    for token in &tape.tokens {
        let (value, opened) = match token {
            Token::Key(range) => {
                key = Some(string(py, &tape.text[range.clone()]));
                continue;
            }
            Token::ArrayEnd | Token::ObjectEnd => {
                innermost = outer.pop();
                continue;
            }
            Token::Array => {
                let list = PyList::empty(py);
                (list.clone().into_any(), Some(Container::List(list)))
            }
            Token::Object => {
                let dict = PyDict::new(py);
                (dict.clone().into_any(), Some(Container::Dict(dict)))
            }
            Token::Null => (py.None().into_bound(py), None),
            Token::Bool(value) => (PyBool::new(py, *value).to_owned().into_any(), None),
            Token::Float(range) => {
                (PyFloat::new(py, tape.text[range.clone()].parse()?).into_any(), None)
            }
            Token::Integer(range) => (integer(py, &tape.text[range.clone()])?, None),
            Token::String(range) => (string(py, &tape.text[range.clone()]).into_any(), None),
        };
        match &innermost {
            Some(Container::List(list)) => list.append(value)?,
            Some(Container::Dict(dict)) => dict.set_item(key.take(), value)?,
            None => root = value,
        }
        if let Some(opened) = opened {
            outer.extend(innermost.replace(opened));
        }
    }
    Ok(root)
}

/// A long integer is built in pieces, since `int` raises if its digit limit has been lowered.
fn integer<'py>(py: Python<'py>, text: &str) -> PyResult<Bound<'py, PyAny>> {
    if let Ok(small) = text.parse::<i64>() {
        return small.into_bound_py_any(py);
    }
    let mut integer = PyInt::new(py, 0).into_any();
    for digits in text.trim_start_matches('-').as_bytes().chunks(18) {
        let piece = digits.iter().fold(0, |piece, digit| piece * 10 + u64::from(digit - b'0'));
        integer = integer.mul(10u64.pow(digits.len() as u32))?.add(piece)?;
    }
    if text.starts_with('-') { integer.neg() } else { Ok(integer) }
}
