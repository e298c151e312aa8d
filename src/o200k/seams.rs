//! Cuts a word between wide characters that no token joins.
//!
//! Scripts without spaces make a word of each clause, which never comes again. Its pieces do, and
//! no merge can cross from one to the next.

use std::sync::LazyLock;

use super::ranks::{mix, pack, tokens};

const HASH_BITS: u32 = 19;
/// How many bytes to look at before a seam and after it. A token may hold only part of a character.
const REACHES: [(usize, usize); 3] = [(3, 3), (1, 3), (1, 1)];

/// A bit for the hash of each seam inside a token. A collision only spares a cut.
static JOINED: LazyLock<Vec<u64>> = LazyLock::new(|| {
    let mut joined = vec![0; (1 << HASH_BITS) / 64];
    for token in tokens().filter(|token| !token.is_ascii()) {
        for at in (1..token.len()).filter(|&at| starts_wide(token[at])) {
            let fits = |&(before, after): &_| before <= at && at + after <= token.len();
            let bit = hash(token, at, REACHES.into_iter().find(fits).expect("the last fits"));
            joined[bit / 64] |= 1 << (bit % 64);
        }
    }
    joined
});

/// `word` is UTF-8.
pub(super) fn pieces(mut word: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = (3..word.len()).find(|&at| starts_wide(word[at]) && !may_be_joined(word, at));
        word.split_off(..end.unwrap_or(word.len())).filter(|piece| !piece.is_empty())
    })
}

#[inline]
fn may_be_joined(word: &[u8], at: usize) -> bool {
    let joined = &JOINED[..];
    let bits = REACHES.map(|reach| hash(word, at, reach));
    bits.into_iter().fold(false, |found, bit| found | (joined[bit / 64] & 1 << (bit % 64) != 0))
}

#[inline(always)]
fn hash(bytes: &[u8], at: usize, (before, after): (usize, usize)) -> usize {
    (mix(0, pack(&bytes[at - before..at + after])) >> (64 - HASH_BITS)) as usize
}

/// Whether a character of three or four bytes starts with `byte`.
#[inline]
fn starts_wide(byte: u8) -> bool {
    byte >= 0xe0
}
