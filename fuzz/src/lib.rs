//! The properties that the fuzz targets check. `prepare.py` writes their tables and seeds.
//!
//! An input is three bytes that choose the format, the settings and the split, and then the text.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use formats::arguments::{Kinds, Parameter, Signature, Speller, read_json};
use formats::events::{Call, Event, Mode, Output, Problem, Prose, Raw};
use formats::scan::Finish;
use formats::{Engine, Limits, Opening, Syntax};

const SMALL_LIMITS: Limits = Limits { depth: 4, call_bytes: 160, integer_digits: 12 };

/// Any split gives the same result, and a call's deltas add up to its arguments.
pub fn check_completion(target: &str, data: &[u8]) {
    let Some(case) = Case::new(target, data) else { return };
    let text = String::from_utf8_lossy(case.bytes);
    let mut whole = Summary::default();
    let mut output = case.engine.parse(&text, case.finish, case.opening, Mode::Whole, &signature);
    whole.add(&mut output);

    let (mut streamed, mut stream) = (Summary::default(), case.engine.stream(case.opening));
    for piece in case.bytes.chunks(case.piece_length) {
        stream.buffer.push_bytes(piece);
        stream.advance(case.engine, None, &signature);
        streamed.add(stream.output().1);
    }
    stream.advance(case.engine, Some(case.finish), &signature);
    streamed.add(stream.output().1);

    assert_eq!(whole.items, streamed.items);
    assert!(streamed.open_call.is_none(), "a call is neither ended nor withdrawn");
    whole.check_order(&text);
    for (call, deltas) in streamed.calls().zip(&streamed.deltas) {
        let tape = read_json(deltas, &Limits::default()).expect("the deltas are JSON");
        assert_eq!(Speller::whole(&tape), Speller::whole(&call.arguments));
        match &call.raw {
            Raw::Json(range) => assert_eq!(&text[range.clone()], deltas),
            Raw::Spelled(json) => assert_eq!(json, deltas),
            Raw::Freeform(_) => {}
        }
    }
}

/// In a transcript, whatever is reported stays in the text too.
pub fn check_turn(target: &str, data: &[u8]) {
    let Some(case) = Case::new(target, data) else { return };
    let text = String::from_utf8_lossy(case.bytes);
    let mut turn = Summary::default();
    turn.add(&mut case.engine.parse(&text, Finish::Stop, case.opening, Mode::Turn, &signature));

    let mut is_kept = vec![false; text.len()];
    let mut end = 0;
    for item in &turn.items {
        if let Item::Prose(_, range) = item {
            assert!(range.start >= end && text.get(range.clone()).is_some(), "text is repeated");
            is_kept[range.clone()].fill(true);
            end = range.end;
        }
    }
    for item in &turn.items {
        if let Item::Problem(problem) = item {
            assert!(is_kept[problem.range.clone()].iter().all(|&kept| kept), "text is lost");
        }
    }
}

struct Case<'a> {
    engine: &'static Engine,
    opening: Opening<'static>,
    finish: Finish,
    piece_length: usize,
    bytes: &'a [u8],
}

impl<'a> Case<'a> {
    fn new(target: &str, data: &'a [u8]) -> Option<Self> {
        static ENGINES: OnceLock<Vec<[Engine; 2]>> = OnceLock::new();
        let engines = ENGINES.get_or_init(|| {
            let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("tables").join(target);
            let lines = std::fs::read_to_string(file).expect("prepare.py writes the tables");
            let engine = |line, limits| Engine { syntax: Syntax::from_json(line).unwrap(), limits };
            let both = |line| [engine(line, Limits::default()), engine(line, SMALL_LIMITS)];
            lines.lines().map(both).collect()
        });
        let (&[format, settings, split], bytes) = data.split_first_chunk()?;
        Some(Self {
            engine: &engines[usize::from(format) % engines.len()][usize::from(settings & 1)],
            opening: Opening {
                in_reasoning: settings & 2 != 0,
                header: "",
                has_begun: settings & 8 != 0,
            },
            finish: if settings & 4 == 0 { Finish::Stop } else { Finish::Cut },
            piece_length: usize::from(split % 32) + 1,
            bytes,
        })
    }
}

fn signature(tool: &str) -> Option<Arc<Signature>> {
    let parameter = |key: &str, types: &[&str]| {
        (key.to_owned(), Parameter { kinds: Kinds::named(types), strings: vec!["1".to_owned()] })
    };
    let parameters = || {
        let either = parameter("note", &["string", "array", "null"]);
        vec![parameter("body", &["string"]), parameter("size", &["integer", "boolean"]), either]
    };
    tool.starts_with('s').then(|| Arc::new(Signature::new(parameters(), Kinds::ALL, tool == "sh")))
}

#[derive(Debug, PartialEq)]
enum Item {
    Prose(Prose, Range<usize>),
    Start(String, Option<String>),
    Call(Box<Call>),
    Problem(Box<Problem>),
}

#[derive(Default)]
struct Summary {
    items: Vec<Item>,
    open_call: Option<String>,
    /// Of each delivered call.
    deltas: Vec<String>,
}

impl Summary {
    fn add(&mut self, output: &mut Output) {
        for event in output.events.drain(..) {
            match (event, self.items.last_mut()) {
                (Event::Prose(kind, range), Some(Item::Prose(last_kind, last)))
                    if kind == *last_kind && last.end == range.start =>
                {
                    last.end = range.end;
                }
                (Event::Prose(kind, range), _) => self.items.push(Item::Prose(kind, range)),
                (Event::CallStart { name, id }, _) => {
                    assert!(self.open_call.replace(String::new()).is_none(), "two calls are open");
                    self.items.push(Item::Start(name, id));
                }
                (Event::Arguments(range), _) => {
                    self.open_call
                        .as_mut()
                        .expect("a call is open")
                        .push_str(&output.deltas[range]);
                }
                (Event::CallEnd(call), _) => {
                    self.deltas.push(self.open_call.take().expect("a call is open"));
                    self.items.push(Item::Call(call));
                }
                (Event::Problem(problem), _) => {
                    let sent = self.open_call.take().unwrap_or_default();
                    assert!(read_json(&sent, &Limits::default()).is_err(), "withdrawn, yet JSON");
                    self.items.push(Item::Problem(problem));
                }
            }
        }
        output.deltas.clear();
    }

    fn calls(&self) -> impl Iterator<Item = &Call> {
        self.items.iter().filter_map(|item| match item {
            Item::Call(call) => Some(&**call),
            _ => None,
        })
    }

    /// No text is given twice, as prose or in a problem.
    fn check_order(&self, text: &str) {
        let mut ranges: Vec<_> = (self.items.iter())
            .filter_map(|item| match item {
                Item::Prose(_, range) => Some(range.clone()),
                Item::Problem(problem) => Some(problem.range.clone()),
                _ => None,
            })
            .collect();
        ranges.sort_by_key(|range| (range.start, range.end));
        assert!(ranges.iter().all(|range| text.get(range.clone()).is_some()));
        assert!(ranges.windows(2).all(|pair| pair[0].end <= pair[1].start), "text is repeated");
    }
}
