//! The text read so far, and the search for markers in it.

mod buffer;
mod bytes;
mod input;
mod vocabulary;
mod words;

pub use buffer::Buffer;
pub use bytes::{ByteSet, find_either};
pub use input::{Finish, Input};
pub use vocabulary::Vocabulary;
pub use words::{Found, Match, Words};
