use serde::Deserialize;
use wide::u8x32;

/// A set of bytes that can be searched for.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "String")]
pub struct ByteSet {
    bits: [u64; 4],
    members: Vec<u8>,
}

/// Below this length, starting a vector search costs more than it saves.
const SHORT: usize = 16;

#[inline]
pub fn find_either(a: u8, b: u8, bytes: &[u8]) -> Option<usize> {
    match bytes.len() {
        ..SHORT => bytes.iter().position(|&byte| byte == a || byte == b),
        _ => memchr::memchr2(a, b, bytes),
    }
}

impl ByteSet {
    #[inline]
    pub fn contains(&self, byte: u8) -> bool {
        self.bits[usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }

    /// One bit for each byte of `block` that is in the set.
    #[inline]
    pub fn positions(&self, block: &[u8; 32]) -> u32 {
        let block = u8x32::from(*block);
        let is_member = |found, &member| found | block.simd_eq(u8x32::splat(member));
        self.members.iter().fold(u8x32::ZERO, is_member).to_bitmask()
    }

    #[inline]
    pub fn find(&self, bytes: &[u8]) -> Option<usize> {
        match (bytes.len() >= SHORT, &self.members[..]) {
            (true, &[a]) => memchr::memchr(a, bytes),
            (true, &[a, b]) => memchr::memchr2(a, b, bytes),
            (true, &[a, b, c]) => memchr::memchr3(a, b, c, bytes),
            _ => bytes.iter().position(|&byte| self.contains(byte)),
        }
    }
}

impl FromIterator<u8> for ByteSet {
    fn from_iter<I: IntoIterator<Item = u8>>(bytes: I) -> Self {
        let mut set = Self::default();
        for byte in bytes {
            if !set.contains(byte) {
                set.bits[usize::from(byte / 64)] |= 1 << (byte % 64);
                set.members.push(byte);
            }
        }
        set
    }
}

/// The first byte of each character, so that a search stops only between characters.
impl From<String> for ByteSet {
    fn from(characters: String) -> Self {
        let starts = characters.char_indices();
        starts.map(|(at, _)| characters.as_bytes()[at]).collect()
    }
}
