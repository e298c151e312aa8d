//! String escapes, both ways. These are the hottest loops for long arguments.

use std::fmt::Write;

use wide::u8x16;

use crate::scan::Input;

/// What a backslash and the characters after it stand for.
pub enum Escape {
    /// A character, and the length of its escape.
    Character(char, usize),
    /// A line continuation of this length.
    Nothing(usize),
    Partial,
    Invalid,
}

/// Decodes the inside of a JSON string from `at`, and returns where it had to stop: at the end of
/// `text`, a quote, a control character, or an escape that is not one of the two-character ones.
#[inline]
pub fn decode_json(text: &str, at: usize, out: &mut String) -> usize {
    copy(text, at, out, |rest| match rest {
        &[b'\\', letter, ..] if UNESCAPED[usize::from(letter)] != 0 => {
            Some(Swap { read: 2, bytes: [UNESCAPED[usize::from(letter)], 0], written: 1 })
        }
        _ => None,
    })
}

/// Writes `text` as the inside of a JSON string, as Python's `json` does with `ensure_ascii` off.
#[inline]
pub fn encode_json(text: &str, out: &mut String) {
    let mut at = 0;
    loop {
        at = copy(text, at, out, |rest| match ESCAPED[usize::from(rest[0])] {
            0 => None,
            letter => Some(Swap { read: 1, bytes: [b'\\', letter], written: 2 }),
        });
        let Some(control) = text.as_bytes().get(at) else { return };
        let _ = write!(out, "\\u{control:04x}");
        at += 1;
    }
}

/// Reads the JSON escape whose backslash is at `at`.
pub fn json_escape(input: &Input, at: usize) -> Escape {
    match input.byte(at + 1) {
        None => Escape::Partial,
        Some(b'u') => unicode_escape(input, at),
        Some(letter) => match UNESCAPED[usize::from(letter)] {
            0 => Escape::Invalid,
            byte => Escape::Character(char::from(byte), 2),
        },
    }
}

/// Reads the Python escape whose backslash is at `at`. An unknown one keeps its backslash.
pub fn python_escape(input: &Input, at: usize) -> Escape {
    let character = |character| Escape::Character(character, 2);
    let numbered = |digits| match hex(input, at + 2, digits) {
        Ok(code) => code_point(code, 2 + digits),
        Err(escape) => escape,
    };
    match input.byte(at + 1) {
        Some(b'\n') => Escape::Nothing(2),
        Some(b'\'') => character('\''),
        Some(b'a') => character('\x07'),
        Some(b'v') => character('\x0b'),
        Some(b'x') => numbered(2),
        Some(b'U') => numbered(8),
        Some(b'N') => Escape::Invalid,
        Some(b'0'..=b'7') => octal_escape(input, at),
        None | Some(b'"' | b'\\' | b'b' | b'f' | b'n' | b'r' | b't' | b'u') => {
            json_escape(input, at)
        }
        Some(_) => Escape::Character('\\', 1),
    }
}

/// `\uXXXX`, or two of them for a surrogate pair. Half a pair is invalid.
fn unicode_escape(input: &Input, at: usize) -> Escape {
    let high = match hex(input, at + 2, 4) {
        Ok(high @ 0xD800..0xDC00) => high,
        Ok(code) => return code_point(code, 6),
        Err(escape) => return escape,
    };
    let low = match &input.bytes()[at + 6..] {
        [] | [b'\\'] => Err(Escape::Partial),
        [b'\\', b'u', ..] => hex(input, at + 8, 4),
        _ => Err(Escape::Invalid),
    };
    match low {
        Ok(low @ 0xDC00..0xE000) => code_point(0x10000 + ((high & 0x3FF) << 10 | low & 0x3FF), 12),
        Ok(_) => Escape::Invalid,
        Err(escape) => escape,
    }
}

fn octal_escape(input: &Input, at: usize) -> Escape {
    let digits = input.bytes()[at + 1..].iter().take(3);
    let (code, length) = digits
        .map_while(|&byte| char::from(byte).to_digit(8))
        .fold((0, 1), |(code, length), digit| (code * 8 + digit, length + 1));
    if length < 4 && at + length == input.end() {
        Escape::Partial
    } else {
        code_point(code, length)
    }
}

fn hex(input: &Input, at: usize, digits: usize) -> Result<u32, Escape> {
    (at..at + digits).try_fold(0, |code, at| {
        let byte = input.byte(at).ok_or(Escape::Partial)?;
        Ok(code << 4 | char::from(byte).to_digit(16).ok_or(Escape::Invalid)?)
    })
}

fn code_point(code: u32, length: usize) -> Escape {
    char::from_u32(code).map_or(Escape::Invalid, |character| Escape::Character(character, length))
}

const SHORT_ESCAPES: [(u8, u8); 7] = [
    (b'"', b'"'),
    (b'\\', b'\\'),
    (b'b', 8),
    (b'f', 12),
    (b'n', b'\n'),
    (b'r', b'\r'),
    (b't', b'\t'),
];

/// The byte that each letter stands for after a backslash, and the reverse; 0 for none.
static UNESCAPED: [u8; 256] = escape_tables().0;
static ESCAPED: [u8; 256] = escape_tables().1;

const fn escape_tables() -> ([u8; 256], [u8; 256]) {
    let (mut unescaped, mut escaped, mut at) = ([0; 256], [0; 256], 0);
    while at < SHORT_ESCAPES.len() {
        let (letter, byte) = SHORT_ESCAPES[at];
        unescaped[letter as usize] = byte;
        escaped[byte as usize] = letter;
        at += 1;
    }
    unescaped[b'/' as usize] = b'/';
    (unescaped, escaped)
}

/// Replaces `read` ASCII bytes by the first `written` of `bytes`, which are ASCII too.
struct Swap {
    read: usize,
    bytes: [u8; 2],
    written: usize,
}

/// Copies `text` from `at`, calling `swap` on the rest of it at each quote, backslash and control
/// character. Returns the offset of the first that `swap` declines, or the end.
#[inline(always)]
fn copy(
    text: &str,
    mut at: usize,
    out: &mut String,
    swap: impl Fn(&[u8]) -> Option<Swap>,
) -> usize {
    assert!(text.is_char_boundary(at));
    let bytes = text.as_bytes();
    // SAFETY: on every return `out` has gained the UTF-8 between two character boundaries of
    // `text`, with some ASCII bytes swapped for others.
    let out = unsafe { out.as_mut_vec() };
    if bytes.len() - at > 2 * 16 {
        let is_declined = copy_blocks::<64>(bytes, &mut at, out, &swap)
            || copy_blocks::<16>(bytes, &mut at, out, &swap);
        if is_declined {
            return at;
        }
    }
    while let Some(&byte) = bytes.get(at) {
        if byte >= 0x20 && byte != b'"' && byte != b'\\' {
            out.push(byte);
            at += 1;
        } else if let Some(swap) = swap(&bytes[at..]) {
            swap.bytes[..swap.written].iter().for_each(|&byte| out.push(byte));
            at += swap.read;
        } else {
            break;
        }
    }
    at
}

/// Does the work of [`copy`] while two blocks are left, and says whether `swap` declined.
///
/// Each stretch is copied as a whole block, whatever its length, and the excess is overwritten.
/// That needs a block of slack on both sides, and spares a branch on the length.
#[inline(never)]
fn copy_blocks<const BLOCK: usize>(
    bytes: &[u8],
    at: &mut usize,
    out: &mut Vec<u8>,
    swap: &impl Fn(&[u8]) -> Option<Swap>,
) -> bool {
    while let Some(window) = bytes[*at..].get(..2 * BLOCK) {
        out.reserve(3 * BLOCK);
        let spare = &mut out.spare_capacity_mut()[..3 * BLOCK];
        let mut specials = special_bytes(&window[..BLOCK]);
        let (mut read, mut written) = (0, 0);
        let is_declined = loop {
            let special = (specials.trailing_zeros() as usize).min(BLOCK);
            spare[written..][..BLOCK].write_copy_of_slice(&window[read..][..BLOCK]);
            written += special - read;
            read = special;
            if specials == 0 {
                break false;
            }
            let Some(swap) = swap(&window[read..]) else { break true };
            spare[written..][..2].write_copy_of_slice(&swap.bytes);
            written += swap.written;
            read += swap.read;
            if read >= BLOCK {
                break false;
            }
            specials &= u64::MAX << read;
        };
        // SAFETY: the first `written` spare bytes were initialised above.
        unsafe { out.set_len(out.len() + written) };
        *at += read;
        if is_declined {
            return true;
        }
    }
    false
}

/// One bit for each quote, backslash and control character.
#[inline(always)]
fn special_bytes(block: &[u8]) -> u64 {
    block.as_chunks::<16>().0.iter().rfold(0, |bits, &lane| {
        let lane = u8x16::from_array(lane);
        let special = lane.simd_eq(u8x16::splat(b'"'))
            | lane.simd_eq(u8x16::splat(b'\\'))
            | lane.min(u8x16::splat(0x1F)).simd_eq(lane);
        bits << 16 | u64::from(special.to_bitmask())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_agree_with_serde_at_every_offset_of_a_block() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabets =
            [&['a', 'é', '🌊', '"', '\\', '\n', '/'][..], &['"', '\\'], &['a', '\u{1}']];
        for length in 0..400 {
            for alphabet in alphabets {
                let text: String =
                    (0..length).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
                let mut json = String::new();
                encode_json(&text, &mut json);
                assert_eq!(format!("\"{json}\""), serde_json::to_string(&text).unwrap());

                let mut decoded = String::new();
                decode_json(&json, 0, &mut decoded);
                assert_eq!(Some(decoded.as_str()), text.split('\u{1}').next());
            }
        }
    }
}
