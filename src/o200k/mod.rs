//! OpenAI's `o200k_base` vocabulary, which Harmony extends with control tokens.
//!
//! The ranks come from `tiktoken-rs`, through `build.rs`. The encoder is ours, because those of
//! the crates are several times slower, both to start and to run.

mod merging;
mod ranks;
mod seams;
mod words;

use std::cell::RefCell;

use merging::Merger;
pub use ranks::{TOKEN_COUNT, tokens};

thread_local! {
    static MERGER: RefCell<Merger> = RefCell::new(Merger::new());
}

/// The ids of ordinary text, equal to those of tiktoken's `encode_ordinary`.
pub fn encode(text: &str) -> Vec<u32> {
    let mut ids = Vec::with_capacity(text.len() / 3 + 4);
    MERGER.with_borrow_mut(|merger| {
        words::split(text).for_each(|word| merger.encode(word, &mut ids));
    });
    ids
}
