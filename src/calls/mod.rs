//! Calls, from their opener to their closer.

mod block;
mod draft;
mod envelope;
mod inline;
mod value;
mod walk;

pub use block::{Block, Progress, Standing};
pub use walk::{Stop, Walk};

use crate::arguments::Signatures;
use crate::scan::Input;
use crate::syntax::{Limits, Syntax};

/// What every reader looks at and none changes.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub input: Input<'a>,
    pub syntax: &'a Syntax,
    pub limits: &'a Limits,
    pub signatures: &'a dyn Signatures,
}
