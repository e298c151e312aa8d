//! Python's strings and values, from the engine's.

use std::mem::MaybeUninit;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};
use pyo3::{IntoPyObjectExt, ffi};

use crate::arguments::{Tape, Token};

/// Quicker than Python's own decoder, which must check the text and widen its string as it goes.
#[inline]
pub fn string<'py>(py: Python<'py>, text: &str) -> Bound<'py, PyString> {
    // Python has these ready-made.
    if text.len() < 2 {
        return PyString::new(py, text);
    }
    if text.is_ascii() {
        return filled(py, text.len(), 0x7F, |data| _ = data.write_copy_of_slice(text.as_bytes()));
    }
    // The highest first byte of a character tells how wide the widest one is.
    match text.bytes().fold(0, u8::max) {
        ..0xC4 => decoded(py, text, 0xFF, |character| character as u8),
        0xC4..0xF0 => decoded(py, text, 0xFFFF, |character| character as u16),
        _ => decoded(py, text, 0x10FFFF, u32::from),
    }
}

fn decoded<'py, Unit>(
    py: Python<'py>,
    text: &str,
    widest: u32,
    unit: impl Fn(char) -> Unit,
) -> Bound<'py, PyString> {
    filled(py, text.chars().count(), widest, |data| {
        for (slot, character) in data.iter_mut().zip(text.chars()) {
            slot.write(unit(character));
        }
    })
}

/// `Unit` must be the size that Python stores for characters up to `widest`.
#[inline(always)]
fn filled<Unit>(
    py: Python<'_>,
    length: usize,
    widest: u32,
    fill: impl FnOnce(&mut [MaybeUninit<Unit>]),
) -> Bound<'_, PyString> {
    // SAFETY: the new string has room for `length` units, and nothing else can see it yet.
    unsafe {
        let string = Bound::from_owned_ptr(py, ffi::PyUnicode_New(length as isize, widest));
        fill(std::slice::from_raw_parts_mut(ffi::PyUnicode_DATA(string.as_ptr()).cast(), length));
        string.cast_into_unchecked()
    }
}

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
            Token::Float(_, value) => (PyFloat::new(py, *value).into_any(), None),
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
