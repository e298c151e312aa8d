//! Python's strings, from UTF-8.

use std::mem::MaybeUninit;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyString;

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
        ..0xC4 => decoded(py, text, 0xFF, |code| code as u8),
        0xC4..0xF0 => decoded(py, text, 0xFFFF, |code| code as u16),
        _ => decoded(py, text, 0x10FFFF, |code| code),
    }
}

fn decoded<'py, Unit>(
    py: Python<'py>,
    text: &str,
    widest: u32,
    unit: impl Fn(u32) -> Unit,
) -> Bound<'py, PyString> {
    filled(py, text.chars().count(), widest, |data| {
        let (mut read, mut written) = (0, 0);
        let mut write = |codes: &[u32]| {
            for (slot, &code) in data[written..][..codes.len()].iter_mut().zip(codes) {
                slot.write(unit(code));
            }
            written += codes.len();
        };
        // Text comes in runs: of ASCII, or of three-byte characters in most Asian scripts.
        while let Some(&block) = text.as_bytes()[read..].first_chunk::<16>() {
            let bits = u128::from_le_bytes(block);
            if block.is_ascii() {
                write(&block.map(u32::from));
                read += 16;
            } else if bits & four_times(0xC0C0F0) == four_times(0x8080E0) {
                write(&[0, 24, 48, 72].map(|shift| of_three_bytes((bits >> shift) as u32)));
                read += 12;
            } else {
                for character in text[read..].chars().take(2) {
                    write(&[character.into()]);
                    read += character.len_utf8();
                }
            }
        }
        text[read..].chars().for_each(|character| write(&[character.into()]));
    })
}

const fn four_times(three_bytes: u128) -> u128 {
    three_bytes * 0x1_000001_000001_000001
}

fn of_three_bytes(bytes: u32) -> u32 {
    (bytes & 0xF) << 12 | bytes >> 2 & 0xFC0 | bytes >> 16 & 0x3F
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
