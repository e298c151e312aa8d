//! The engine, with each call's arguments copied out as JSON text, as the peers give them.

use std::collections::HashMap;
use std::sync::Arc;

use formats::arguments::{Kinds, Parameter, Signature, Signatures};
use formats::events::{Event, Mode, Raw};
use formats::scan::{Buffer, Finish, Vocabulary};
use formats::{Engine, Limits, Opening, Stream, Syntax};
use serde_json::Value;

use crate::{Calls, Case, Side};

pub struct Ours {
    engine: Engine,
    tools: HashMap<String, Arc<Signature>>,
}

impl Signatures for Ours {
    fn get(&self, tool: &str) -> Option<Arc<Signature>> {
        self.tools.get(tool).cloned()
    }
}

impl Ours {
    pub fn new(case: &Case) -> Self {
        let syntax = Syntax::from_json(&case.tables).unwrap();
        let tools = case.tools.as_array().unwrap().iter().map(|tool| signature(&tool["function"]));
        Self { engine: Engine { syntax, limits: Limits::default() }, tools: tools.collect() }
    }

    pub fn whole<'a>(&'a self, case: &'a Case) -> Side<'a> {
        let run = || {
            let output =
                self.engine.parse(&case.text, Finish::Stop, Opening::default(), Mode::Whole, self);
            let calls = output.events.into_iter().filter_map(|event| match event {
                Event::CallEnd(call) => Some(match call.raw {
                    Raw::Json(at) | Raw::Freeform(at) => (call.name, case.text[at].to_owned()),
                    Raw::Spelled(json) => (call.name, json),
                }),
                _ => None,
            });
            calls.collect()
        };
        ("ours", Box::new(run))
    }

    pub fn streamed<'a>(&'a self, case: &'a Case) -> Side<'a> {
        ("ours", Box::new(|| self.stream(&case.pieces, |buffer, piece| buffer.push_str(piece))))
    }

    pub fn of_ids<'a>(&'a self, vocabulary: &'a Arc<Vocabulary>, ids: &'a [u32]) -> Side<'a> {
        ("ours", Box::new(|| self.stream(ids, |buffer, &id| buffer.push_token(vocabulary, id))))
    }

    fn stream<T>(&self, pieces: &[T], push: impl Fn(&mut Buffer, &T)) -> Calls {
        let (mut stream, mut calls) = (self.engine.stream(Opening::default()), Calls::new());
        for piece in pieces {
            push(&mut stream.buffer, piece);
            stream.advance(&self.engine, None, self);
            take_deltas(&mut stream, &mut calls);
        }
        stream.advance(&self.engine, Some(Finish::Stop), self);
        take_deltas(&mut stream, &mut calls);
        calls
    }
}

fn take_deltas(stream: &mut Stream, calls: &mut Calls) {
    let (_, output) = stream.output();
    for event in &output.events {
        match (event, calls.last_mut()) {
            (Event::CallStart { name, .. }, _) => calls.push((name.clone(), String::new())),
            (Event::Arguments(range), Some((_, json))) => *json += &output.deltas[range.clone()],
            _ => {}
        }
    }
    output.clear();
}

fn signature(function: &Value) -> (String, Arc<Signature>) {
    let properties = function["parameters"]["properties"].as_object().unwrap();
    let parameters = properties.iter().map(|(key, schema)| {
        let kinds = Kinds::named(&[schema["type"].as_str().unwrap()]);
        (key.clone(), Parameter { kinds, strings: Vec::new() })
    });
    let signature = Signature::new(parameters.collect(), Kinds::ALL, false);
    (function["name"].as_str().unwrap().to_owned(), Arc::new(signature))
}
