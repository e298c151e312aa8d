//! An incremental parser for the replies of language models: reasoning, text and tool calls.
//!
//! The engine names no model. It runs on a [`Syntax`], the tables that Python compiles from a
//! format's description. It does no I/O and, outside `python`, knows nothing of Python.
//!
//! Each module uses only those before it: `scan`, `syntax`, `events`, `arguments`, `calls`, `reply`.

pub mod arguments;
mod calls;
mod engine;
pub mod events;
#[cfg(feature = "python")]
mod o200k;
#[cfg(feature = "python")]
mod python;
mod reply;
pub mod scan;
mod syntax;

pub use engine::{Engine, Opening, Stream};
pub use syntax::{Limits, Syntax};
