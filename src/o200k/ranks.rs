//! Finds a token's rank, which is also its id, by its bytes.

use std::sync::LazyLock;

/// Each token after its length, in the order of their ranks.
const PACKED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/o200k_base"));

pub const TOKEN_COUNT: usize = 199_998;

/// The rank of what is no token. It is above all others.
pub(super) const NO_RANK: u32 = (1 << 24) - 1;

const SLOT_BITS: u32 = 18;
const SIEVE_BITS: u32 = 21;

pub(super) static RANKS: LazyLock<Ranks> = LazyLock::new(Ranks::new);

/// Lookups wait mostly for memory, so each is to touch as little of it as can be.
pub(super) struct Ranks {
    /// Open-addressed.
    slots: Vec<Slot>,
    /// A bit for each token's hash. It fits the processor's cache, and stops most misses.
    sieve: Vec<u64>,
    /// The ranks of single bytes, and of pairs of them, with which every merge starts.
    bytes: [u32; 256],
    pairs: Vec<u32>,
    lengths: Vec<u8>,
}

#[derive(Clone, Copy, Default)]
#[repr(align(16))]
struct Slot {
    /// With the length, it identifies a token of up to 8 bytes.
    hash: u64,
    rank: u32,
    /// Where the token stands in `PACKED`, above 8 bits of length. It is 0 in an empty slot.
    place: u32,
}

impl Ranks {
    fn new() -> Self {
        let mut new = Self {
            slots: vec![Slot::default(); 1 << SLOT_BITS],
            sieve: vec![0; (1 << SIEVE_BITS) / 64],
            bytes: [NO_RANK; 256],
            pairs: vec![NO_RANK; 1 << 16],
            lengths: offsets().map(|offset| PACKED[offset]).collect(),
        };
        for (rank, offset) in (0..).zip(offsets()) {
            let token = token_at(offset);
            let (hash, mut slot, bit) = hashed(token);
            while new.slots[slot].place != 0 {
                slot = (slot + 1) % (1 << SLOT_BITS);
            }
            new.slots[slot] = Slot { hash, rank, place: (offset << 8 | token.len()) as u32 };
            new.sieve[bit / 64] |= 1 << (bit % 64);
            match *token {
                [byte] => new.bytes[usize::from(byte)] = rank,
                [a, b] => new.pairs[usize::from(u16::from_le_bytes([a, b]))] = rank,
                _ => {}
            }
        }
        new
    }

    #[inline(always)]
    pub fn get(&self, bytes: &[u8]) -> u32 {
        match *bytes {
            [byte] => self.bytes[usize::from(byte)],
            [a, b] => self.pairs[usize::from(u16::from_le_bytes([a, b]))],
            _ => self.search(bytes),
        }
    }

    pub fn length(&self, rank: u32) -> usize {
        self.lengths[rank as usize].into()
    }

    #[inline(always)]
    fn search(&self, bytes: &[u8]) -> u32 {
        let (sought, mut slot, bit) = hashed(bytes);
        if self.sieve[bit / 64] & 1 << (bit % 64) == 0 {
            return NO_RANK;
        }
        while let Slot { hash, rank, place: place @ 1.. } = self.slots[slot] {
            let (offset, length) = (place as usize >> 8, usize::from(place as u8));
            if (hash, length) == (sought, bytes.len()) && (length <= 8 || token_at(offset) == bytes)
            {
                return rank;
            }
            slot = (slot + 1) % (1 << SLOT_BITS);
        }
        NO_RANK
    }
}

/// A string's hash, the first slot to try for it, and its bit in the sieve.
#[inline(always)]
fn hashed(bytes: &[u8]) -> (u64, usize, usize) {
    let hash = match bytes.len() {
        length @ ..=8 => mix(length as u64, pack(bytes)),
        length => bytes.chunks(8).map(pack).fold(length as u64, mix),
    };
    (hash, (hash >> (64 - SLOT_BITS)) as usize, (hash >> (64 - SIEVE_BITS)) as usize)
}

/// The bytes of every token, in the order of their ids.
pub fn tokens() -> impl Iterator<Item = &'static [u8]> {
    offsets().map(token_at)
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

/// For one `hash`, no two words give the same result.
#[inline]
pub(super) fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn offsets() -> impl Iterator<Item = usize> {
    let next = |&at: &usize| Some(at + 1 + usize::from(PACKED[at])).filter(|&at| at < PACKED.len());
    std::iter::successors(Some(0), next)
}

#[inline]
fn token_at(offset: usize) -> &'static [u8] {
    &PACKED[offset + 1..][..usize::from(PACKED[offset])]
}
