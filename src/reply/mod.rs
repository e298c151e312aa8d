//! A whole reply: its text and reasoning, and the places where calls begin.

mod header;
mod held;
mod machine;
mod messages;
mod quotes;

pub use machine::Machine;
