//! Finds a token's rank, which is also its id, by its bytes.

use std::sync::LazyLock;

use splintr_vocab_o200k::O200K_BASE_VOCAB_PACKED as PACKED;

const SLOT_BITS: u32 = 19;
/// A slot holds where its entry starts in `PACKED`. Its upper bits hold more of the hash, so that
/// most misses touch nothing else.
const OFFSET_BITS: u32 = 22;
const OFFSET_MASK: u32 = (1 << OFFSET_BITS) - 1;
/// `PACKED` opens with a magic word and a count.
const FIRST_ENTRY: usize = 12;

const _: () = assert!(PACKED.len() <= OFFSET_MASK as usize);

pub(super) static RANKS: LazyLock<Ranks> = LazyLock::new(Ranks::new);

/// An open-addressed index into the embedded data, which is never copied.
pub(super) struct Ranks(Vec<u32>);

impl Ranks {
    fn new() -> Self {
        let mut slots = vec![0; 1 << SLOT_BITS];
        for (offset, token) in entries() {
            let (mut slot, tag) = place(token);
            while slots[slot] != 0 {
                slot = (slot + 1) % (1 << SLOT_BITS);
            }
            slots[slot] = tag | offset as u32;
        }
        Self(slots)
    }

    #[inline]
    pub fn get(&self, bytes: &[u8]) -> Option<u32> {
        let (mut slot, tag) = place(bytes);
        while self.0[slot] != 0 {
            if self.0[slot] & !OFFSET_MASK == tag {
                let (rank, token) = entry(&mut ((self.0[slot] & OFFSET_MASK) as usize));
                if token == bytes {
                    return Some(rank);
                }
            }
            slot = (slot + 1) % (1 << SLOT_BITS);
        }
        None
    }
}

/// The bytes of every token, in the order of their ids.
pub fn tokens() -> impl Iterator<Item = &'static [u8]> {
    entries().map(|(_, token)| token)
}

/// Up to 8 bytes as a number, which tells apart any two strings of the same length.
#[inline]
pub(super) fn pack(bytes: &[u8]) -> u64 {
    match (bytes.first_chunk(), bytes.last_chunk(), bytes) {
        (Some(first), Some(last), _) => {
            u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << 32
        }
        (.., []) => 0,
        _ => {
            let byte = |at: usize| u64::from(bytes[at]);
            byte(0) | byte(bytes.len() / 2) << 8 | byte(bytes.len() - 1) << 16
        }
    }
}

#[inline]
pub(super) fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// The first slot to try, and the tag that a matching slot has.
#[inline]
fn place(bytes: &[u8]) -> (usize, u32) {
    let hash = bytes.chunks(8).map(pack).fold(bytes.len() as u64, mix);
    ((hash >> (64 - SLOT_BITS)) as usize, (hash >> (32 - SLOT_BITS)) as u32 & !OFFSET_MASK)
}

fn entries() -> impl Iterator<Item = (usize, &'static [u8])> {
    let mut at = FIRST_ENTRY;
    std::iter::from_fn(move || (at < PACKED.len()).then(|| (at, entry(&mut at).1)))
}

/// Reads a rank, a length and that many bytes.
#[inline]
fn entry(at: &mut usize) -> (u32, &'static [u8]) {
    let (rank, length) = (leb128(at), leb128(at) as usize);
    *at += length;
    (rank, &PACKED[*at - length..*at])
}

#[inline]
fn leb128(at: &mut usize) -> u32 {
    let (mut value, mut shift) = (0, 0);
    loop {
        let byte = PACKED[*at];
        *at += 1;
        value |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return value;
        }
        shift += 7;
    }
}
