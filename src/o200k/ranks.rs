//! Finds a token's rank, which is also its id, by its bytes.

use std::sync::LazyLock;

/// Each token after its length, in the order of their ranks.
const PACKED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/o200k_base"));

pub const TOKEN_COUNT: usize = 199_998;

const RANK_BITS: u32 = 18;
/// The rank of what is no token. It is above all others.
pub(super) const NO_RANK: u32 = (1 << RANK_BITS) - 1;

const SLOT_BITS: u32 = 19;
const EMPTY: u32 = u32::MAX;
const SIEVE_BITS: u32 = 21;

pub(super) static RANKS: LazyLock<Ranks> = LazyLock::new(Ranks::new);

pub(super) struct Ranks {
    /// Open-addressed. A slot holds a rank below more bits of the hash, which tell most apart.
    slots: Vec<u32>,
    /// A bit for each token's hash. It fits the processor's cache, and stops most misses.
    sieve: Vec<u64>,
    /// Where each token's length stands in `PACKED`.
    offsets: Vec<u32>,
    /// The ranks of single bytes, and of pairs of them, with which every merge starts.
    bytes: [u32; 256],
    pairs: Vec<u32>,
}

impl Ranks {
    fn new() -> Self {
        let mut new = Self {
            slots: vec![EMPTY; 1 << SLOT_BITS],
            sieve: vec![0; (1 << SIEVE_BITS) / 64],
            offsets: offsets().map(|offset| offset as u32).collect(),
            bytes: [NO_RANK; 256],
            pairs: vec![NO_RANK; 1 << 16],
        };
        for (rank, token) in (0..).zip(tokens()) {
            let Place { mut slot, tag, bit } = Place::of(token);
            while new.slots[slot] != EMPTY {
                slot = (slot + 1) % (1 << SLOT_BITS);
            }
            new.slots[slot] = tag | rank;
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

    #[inline]
    pub fn token(&self, rank: u32) -> &'static [u8] {
        token_at(self.offsets[rank as usize] as usize)
    }

    #[inline(always)]
    fn search(&self, bytes: &[u8]) -> u32 {
        let Place { mut slot, tag, bit } = Place::of(bytes);
        if self.sieve[bit / 64] & 1 << (bit % 64) == 0 {
            return NO_RANK;
        }
        while self.slots[slot] != EMPTY {
            let rank = self.slots[slot] ^ tag;
            if rank < NO_RANK && self.token(rank) == bytes {
                return rank;
            }
            slot = (slot + 1) % (1 << SLOT_BITS);
        }
        NO_RANK
    }
}

/// What a string's hash says: the first slot to try, what a match has there, and its sieve bit.
struct Place {
    slot: usize,
    tag: u32,
    bit: usize,
}

impl Place {
    #[inline(always)]
    fn of(bytes: &[u8]) -> Self {
        let hash = match bytes.len() {
            length @ ..=8 => mix(length as u64, pack(bytes)),
            length => bytes.chunks(8).map(pack).fold(length as u64, mix),
        };
        Self {
            slot: (hash >> (64 - SLOT_BITS)) as usize,
            tag: (hash >> (32 - SLOT_BITS)) as u32 & !NO_RANK,
            bit: (hash >> (64 - SIEVE_BITS)) as usize,
        }
    }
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
