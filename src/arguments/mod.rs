//! Values: reading them into a [`Tape`], and spelling a tape as JSON.

mod reader;
mod signature;
mod speller;
pub mod strings;
mod tape;

pub use reader::{JSON, Reader, Reading, read_json};
pub use signature::{Kinds, Parameter, Signature, Signatures};
pub use speller::Speller;
pub use tape::{Mark, Tape, Token};

pub(crate) use reader::{PYTHON_SCALARS, unexpected};
