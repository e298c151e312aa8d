//! The tables that a format's description is compiled into. `formats/tables` writes them.

use serde::Deserialize;

use crate::scan::{ByteSet, Words};

/// An index into [`Syntax::nodes`].
pub type NodeId = usize;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How deep arguments may nest, their own object included.
    pub depth: usize,
    pub call_bytes: usize,
    pub integer_digits: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { depth: 200, call_bytes: 64 << 20, integer_digits: 4300 }
    }
}

#[derive(Debug, Deserialize)]
pub struct Syntax {
    /// The graph that spells calls.
    pub(crate) nodes: Vec<Node>,
    /// The markers that count in text.
    pub(crate) text: Words<Cue>,
    /// The markers that count in reasoning, for each spelling of it. The last table serves
    /// reasoning that the prompt opened.
    pub(crate) reasoning: Vec<Words<Cue>>,
    /// The openers of reasoning, with their index into `reasoning`.
    pub(crate) reasoning_openers: Words<usize>,
    /// Calls that no marker opens.
    pub(crate) bare: Option<Entry>,
    pub(crate) channels: Option<Channels>,
    pub(crate) notation: Notation,
    /// The template of a call's id, with `{name}` and `{index}`.
    pub(crate) id: Option<String>,
    pub(crate) trims_text: bool,
    pub(crate) trims_reasoning: bool,
    pub(crate) call_closes_reasoning: bool,
    pub(crate) waits_for_section: bool,
    pub(crate) allows_mentions: bool,
    pub(crate) escapes_names: bool,
    /// Characters of names and keys, each with what stands for it.
    pub(crate) entities: Vec<(String, String)>,
}

impl Syntax {
    pub fn from_json(tables: &str) -> serde_json::Result<Self> {
        serde_json::from_str(tables)
    }
}

/// What a marker means in text or reasoning.
#[derive(Debug, Deserialize)]
pub enum Cue {
    Call(Entry),
    /// A call outside the section that should hold it.
    LeakedCall(Entry),
    OpenReasoning(usize),
    CloseReasoning,
    /// A message's header, although the last message has not ended.
    Header,
    /// A marker that prose may also mention. It counts for sure if `sequel` can be walked.
    Frame {
        effect: Effect,
        sequel: NodeId,
    },
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub enum Effect {
    Nothing,
    EndMessage,
    EndTurn,
}

/// The way into a run of calls.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Entry {
    pub node: NodeId,
    /// The [`Node::Recover`] at which to go on after an unreadable call.
    pub recovery: NodeId,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Edge {
    pub to: NodeId,
    /// The word is left for the next node, or for the text, to read.
    pub peeks: bool,
}

#[derive(Debug, Deserialize)]
pub enum Node {
    /// Whitespace, then one of `words`.
    Expect {
        words: Words<Edge>,
        otherwise: Option<NodeId>,
        at_end: Option<NodeId>,
    },
    /// The text up to a byte of `stops`.
    Field {
        slot: Slot,
        stops: ByteSet,
        next: NodeId,
    },
    /// The call's header is complete.
    Named(NodeId),
    /// Arguments in the format's [`Notation`].
    Arguments(NodeId),
    /// The free text of a call, up to one of the words.
    Freeform(Words<Edge>),
    Value(ValueSyntax),
    /// The call is complete.
    Commit(NodeId),
    /// Anything, up to one of the words.
    Recover(Words<Edge>),
    End,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub enum Slot {
    Name,
    Id,
    Index,
    Key,
    Type,
}

#[derive(Debug, Deserialize)]
pub enum Notation {
    Json,
    Envelope(EnvelopeKeys),
    Literals(Box<Dialect>),
    Tagged { python_scalars: bool, recovers_closers: bool },
}

#[derive(Debug, Deserialize)]
pub struct EnvelopeKeys {
    pub name: String,
    pub arguments: Vec<String>,
    pub id: String,
}

/// JSON, or a literal syntax that resembles it.
#[derive(Debug, Deserialize)]
pub struct Dialect {
    pub quotes: Words<()>,
    pub escapes: Escapes,
    pub constants: Words<Option<bool>>,
    pub bare_keys: bool,
    /// The outermost object is `(key=value, ...)`.
    pub keywords: bool,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub enum Escapes {
    Json,
    Python,
    None,
}

/// One spelling of a tagged value.
#[derive(Debug, Deserialize)]
pub struct ValueSyntax {
    pub typing: Typing,
    /// The padding that the value loses at each end.
    pub lead: Option<String>,
    pub trail: Option<String>,
    /// Expects the closer.
    pub close: NodeId,
    /// Expects the next parameter or the call's closer.
    pub parameters: NodeId,
    /// The markers that may end an inline value, each with the node that reads it and its sequel.
    pub lookouts: Words<(Lookout, NodeId)>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub enum Typing {
    Schema,
    String,
    Json,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub enum Lookout {
    ValueCloser,
    BrokenCloser,
    ParameterOpener,
    CallOpener,
    CallCloser,
}

#[derive(Debug, Deserialize)]
pub struct Channels {
    pub markers: Words<HeaderMarker>,
    pub body: String,
    pub role: String,
    pub recipient: String,
    pub namespace: String,
    pub reasoning: Vec<String>,
    pub text: Vec<String>,
    pub audience: Vec<String>,
    pub freeform: Vec<String>,
    /// The body of a call, and of a free-form one.
    pub call: Entry,
    pub freeform_call: Entry,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub enum HeaderMarker {
    Start,
    Channel,
    ContentType,
    Body,
    End,
}
