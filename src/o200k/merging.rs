//! Byte-pair encoding of one word.

use super::ranks::{NO_RANK, RANKS, Ranks, mix, pack};
use super::seams;

const RECENT_BITS: u32 = 14;
const RECENT_BYTES: usize = 16;
/// A longer word is merged this many bytes at a time.
const WINDOW: usize = 2048;

pub(super) struct Merger {
    ranks: &'static Ranks,
    /// Short words and their ids. Text repeats its words, so most are found here.
    recent: Vec<Recent>,
    /// By the offset at which each starts.
    parts: Vec<Part>,
    pairs: Tournament,
}

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Recent {
    word: [u64; 2],
    ids: [u32; 3],
    length: u8,
    count: u8,
}

#[derive(Clone, Copy)]
struct Part {
    previous: usize,
    end: usize,
    id: u32,
}

impl Merger {
    pub fn new() -> Self {
        let recent = vec![Recent::default(); 1 << RECENT_BITS];
        Self { ranks: &RANKS, recent, parts: Vec::new(), pairs: Tournament(Vec::new()) }
    }

    #[inline]
    pub fn encode(&mut self, word: &[u8], ids: &mut Vec<u32>) {
        if word.len() <= RECENT_BYTES {
            self.encode_piece(word, ids);
        } else {
            seams::pieces(word).for_each(|piece| self.encode_piece(piece, ids));
        }
    }

    #[inline(always)]
    fn encode_piece(&mut self, word: &[u8], ids: &mut Vec<u32>) {
        if word.len() > RECENT_BYTES {
            return self.merge_in_windows(word, ids);
        }
        let (head, tail) = word.split_at(word.len().min(8));
        let (key, length) = ([pack(head), pack(tail)], word.len() as u8);
        let slot = (key.into_iter().fold(length.into(), mix) >> (64 - RECENT_BITS)) as usize;
        let (recent, start) = (&self.recent[slot], ids.len());
        if recent.word == key && recent.length == length {
            // A copy of fixed size is quicker than one of the right size.
            ids.extend_from_slice(&recent.ids);
            return ids.truncate(start + usize::from(recent.count));
        }
        self.merge(word, ids);
        let (found, mut kept) = (&ids[start..], [0; 3]);
        if let Some(room) = kept.get_mut(..found.len()) {
            room.copy_from_slice(found);
            self.recent[slot] = Recent { word: key, ids: kept, length, count: found.len() as u8 };
        }
    }

    /// Ids are a word's encoding if each two neighbours are the encoding of their own bytes. So
    /// two encodings that overlap by a token join up, and a window need only start far enough
    /// back that it finds its first token again.
    fn merge_in_windows(&mut self, word: &[u8], ids: &mut Vec<u32>) {
        let (first, mut done) = (ids.len(), 0);
        while done < word.len() {
            let (mut start, end) = (done, word.len().min(done + WINDOW));
            let mut kept = ids.len();
            for overlap in (1..).map(|power| 1 << power) {
                let back = kept.saturating_sub(overlap).max(first);
                start -= ids[back..kept].iter().map(|&id| self.ranks.length(id)).sum::<usize>();
                kept = back;
                let before = ids.get(kept).copied();
                ids.truncate(kept);
                self.merge(&word[start..end], ids);
                if start == 0 || before == Some(ids[kept]) {
                    break;
                }
            }
            done = end;
        }
    }

    fn merge(&mut self, word: &[u8], ids: &mut Vec<u32>) {
        let Self { ranks, parts, pairs, .. } = self;
        // Merging the bytes of any token of this vocabulary gives that token.
        if let id @ ..NO_RANK = ranks.get(word) {
            return ids.push(id);
        }
        parts.clear();
        parts.extend(word.iter().enumerate().map(|(at, &byte)| Part {
            previous: at.wrapping_sub(1),
            end: at + 1,
            id: ranks.get(&[byte]),
        }));
        pairs.start(word.len(), word.windows(2).map(|pair| ranks.get(pair)));

        while let (id @ ..NO_RANK, start) = pairs.lowest() {
            let Part { previous, end: middle, .. } = parts[start];
            let end = parts[middle].end;
            parts[start] = Part { previous, end, id };
            let with_next = parts.get_mut(end).map_or(NO_RANK, |next| {
                next.previous = start;
                ranks.get(&word[start..next.end])
            });
            if start > 0 {
                pairs.set(previous, ranks.get(&word[previous..end]));
            }
            pairs.set(middle, NO_RANK);
            pairs.set(start, with_next);
        }

        let mut start = 0;
        while let Some(&Part { end, id, .. }) = parts.get(start) {
            ids.push(id);
            start = end;
        }
    }
}

/// The rank of each part joined with the next, in a tree whose root is the leftmost of the lowest.
/// Unlike a heap's, its branches do not depend on the ranks, so none is mispredicted.
struct Tournament(Vec<u64>);

impl Tournament {
    #[inline]
    fn start(&mut self, size: usize, ranks: impl Iterator<Item = u32>) {
        let nodes = &mut self.0;
        nodes.clear();
        nodes.resize(size, 0);
        nodes.extend(ranks.chain([NO_RANK]).enumerate().map(|(at, rank)| Self::entry(at, rank)));
        for node in (1..size).rev() {
            nodes[node] = nodes[2 * node].min(nodes[2 * node + 1]);
        }
    }

    #[inline]
    fn lowest(&self) -> (u32, usize) {
        ((self.0[1] >> 40) as u32, (self.0[1] % (1 << 40)) as usize)
    }

    #[inline]
    fn set(&mut self, at: usize, rank: u32) {
        let nodes = &mut self.0[..];
        let (mut node, mut lowest) = (nodes.len() / 2 + at, Self::entry(at, rank));
        while node > 1 {
            nodes[node] = lowest;
            lowest = lowest.min(nodes[node ^ 1]);
            node /= 2;
        }
        nodes[1] = lowest;
    }

    #[inline]
    fn entry(at: usize, rank: u32) -> u64 {
        u64::from(rank) << 40 | at as u64
    }
}
