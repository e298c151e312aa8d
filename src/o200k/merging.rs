//! Byte-pair encoding of one word.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::ranks::{RANKS, Ranks, mix, pack};

const RECENT_BITS: u32 = 14;
const NO_RANK: u32 = u32::MAX;

pub(super) struct Merger {
    ranks: &'static Ranks,
    /// Short words and their ids. Text repeats its words, so most are found here.
    recent: Vec<Recent>,
    /// By the offset in the word at which each starts.
    parts: Vec<Part>,
    /// A pair's rank above its offset, so that the leftmost of the lowest comes first.
    pairs: BinaryHeap<Reverse<u64>>,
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
    /// The rank of this part joined with the next.
    pair: u32,
}

impl Merger {
    pub fn new() -> Self {
        let recent = vec![Recent::default(); 1 << RECENT_BITS];
        Self { ranks: &RANKS, recent, parts: Vec::new(), pairs: BinaryHeap::new() }
    }

    #[inline]
    pub fn encode(&mut self, word: &[u8], ids: &mut Vec<u32>) {
        if word.len() > 16 {
            return self.merge(word, ids);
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

    fn merge(&mut self, word: &[u8], ids: &mut Vec<u32>) {
        if let Some(id) = self.ranks.get(word) {
            return ids.push(id);
        }
        self.parts.clear();
        let byte = |at: usize| Part { previous: at.wrapping_sub(1), end: at + 1, pair: NO_RANK };
        self.parts.extend((0..word.len()).map(byte));
        (0..word.len()).for_each(|start| self.offer(word, start));

        while let Some(Reverse(pair)) = self.pairs.pop() {
            let (rank, start) = ((pair >> 40) as u32, (pair % (1 << 40)) as usize);
            let Part { previous, end: middle, pair: current } = self.parts[start];
            if current != rank {
                continue;
            }
            let end = self.parts[middle].end;
            self.parts[middle].pair = NO_RANK;
            self.parts[start].end = end;
            if let Some(next) = self.parts.get_mut(end) {
                next.previous = start;
            }
            self.offer(word, start);
            if start > 0 {
                self.offer(word, previous);
            }
        }

        let mut start = 0;
        while let Some(&Part { end, .. }) = self.parts.get(start) {
            ids.push(self.ranks.get(&word[start..end]).expect("bytes and merges are tokens"));
            start = end;
        }
        // One huge word must not hold its memory for the thread's lifetime.
        self.parts.clear();
        self.parts.shrink_to(1024);
        self.pairs.shrink_to(1024);
    }

    /// Queues the part at `start` and the next one, if together they are a token.
    #[inline]
    fn offer(&mut self, word: &[u8], start: usize) {
        let next = self.parts.get(self.parts[start].end);
        let rank = next.and_then(|next| self.ranks.get(&word[start..next.end]));
        self.parts[start].pair = rank.unwrap_or(NO_RANK);
        if let Some(rank) = rank {
            self.pairs.push(Reverse(u64::from(rank) << 40 | start as u64));
        }
    }
}
