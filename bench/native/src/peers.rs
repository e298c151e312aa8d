//! The other crates. Whatever can be prepared ahead is.

use std::sync::Arc;

use dynamo_parsers::jail::annotated::Annotated;
use dynamo_parsers::{ToolDefinition, detect_and_parse_tool_call, jail};
use dynamo_protocols::types::CreateChatCompletionStreamResponse as Chunk;
use formats::scan::Vocabulary;
use futures::StreamExt;
use openai_harmony::chat::{Content, Role};
use openai_harmony::{HarmonyEncoding, HarmonyEncodingName, StreamableParser};
use openai_protocol::common::Tool;
use serde_json::json;
use tokio::runtime::{Builder, Runtime};
use tool_parser::{ParserFactory, ToolParser};

use crate::{Calls, Case, Side};

const DYNAMO: &str = "dynamo-parsers";
const TOOL_PARSER: &str = "tool-parser";
const HARMONY: &str = "openai-harmony";
const HARMONY_TOKENS: u32 = 201_088;

pub struct Peers {
    runtime: Runtime,
    factory: ParserFactory,
    harmony: HarmonyEncoding,
    pub vocabulary: Arc<Vocabulary>,
}

impl Peers {
    pub fn new() -> Self {
        let harmony =
            openai_harmony::load_harmony_encoding(HarmonyEncodingName::HarmonyGptOss).unwrap();
        let tokenizer = harmony.tokenizer();
        let tokens = (0..HARMONY_TOKENS).map(|id| tokenizer.decode_bytes([id]).ok());
        let controls = (0..HARMONY_TOKENS).filter(|&id| tokenizer.is_special_token(id));
        Self {
            runtime: Builder::new_current_thread().build().unwrap(),
            factory: ParserFactory::new(),
            vocabulary: Arc::new(Vocabulary::new(tokens, controls)),
            harmony,
        }
    }

    pub fn whole<'a>(&'a self, case: &'a Case) -> impl Iterator<Item = Side<'a>> {
        let dynamo = case.peers.get(DYNAMO).map(|name| -> Side {
            let tools = definitions(case);
            let run = move || {
                let parsing = detect_and_parse_tool_call(&case.text, Some(name), Some(&tools));
                let (calls, _) = self.runtime.block_on(parsing).unwrap_or_default();
                calls
                    .into_iter()
                    .map(|call| (call.function.name, call.function.arguments))
                    .collect()
            };
            (DYNAMO, Box::new(run))
        });
        let tool_parser = self.tool_parser(case).map(|(parser, tools)| -> Side {
            let run = move || {
                let parsing = parser.parse_complete_with_tools(&case.text, &tools);
                let (_, calls) = self.runtime.block_on(parsing).unwrap_or_default();
                calls
                    .into_iter()
                    .map(|call| (call.function.name, call.function.arguments))
                    .collect()
            };
            (TOOL_PARSER, Box::new(run))
        });
        dynamo.into_iter().chain(tool_parser)
    }

    pub fn streamed<'a>(&'a self, case: &'a Case) -> impl Iterator<Item = Side<'a>> {
        let dynamo = case.peers.get(DYNAMO).map(|name| -> Side {
            let (tools, chunks) = (definitions(case), chunks(case));
            let run = move || self.runtime.block_on(jailed(name, &tools, chunks.clone()));
            (DYNAMO, Box::new(run))
        });
        let tool_parser = self.tool_parser(case).map(|(mut parser, tools)| -> Side {
            let run = move || self.runtime.block_on(incremental(&mut *parser, &tools, case));
            (TOOL_PARSER, Box::new(run))
        });
        dynamo.into_iter().chain(tool_parser)
    }

    pub fn harmony_ids(&self, case: &Case) -> Option<Vec<u32>> {
        let encode = || self.harmony.tokenizer().encode_with_special_tokens(&case.text);
        case.peers.contains_key(HARMONY).then(encode)
    }

    pub fn of_ids<'a>(&'a self, ids: &'a [u32]) -> Side<'a> {
        let run = move || {
            let mut parser =
                StreamableParser::new(self.harmony.clone(), Some(Role::Assistant)).unwrap();
            for &id in ids {
                std::hint::black_box(parser.process(id).unwrap().last_content_delta().unwrap());
            }
            let calls = parser.into_messages().into_iter().filter_map(|mut message| {
                let Content::Text(arguments) = message.content.pop()? else { return None };
                Some((message.recipient?.strip_prefix("functions.")?.to_owned(), arguments.text))
            });
            calls.collect()
        };
        (HARMONY, Box::new(run))
    }

    fn tool_parser(&self, case: &Case) -> Option<(Box<dyn ToolParser>, Vec<Tool>)> {
        let parser = self.factory.registry().create_parser(case.peers.get(TOOL_PARSER)?).unwrap();
        Some((parser, serde_json::from_value(case.tools.clone()).unwrap()))
    }
}

fn definitions(case: &Case) -> Vec<ToolDefinition> {
    let functions = case.tools.as_array().unwrap().iter().map(|tool| &tool["function"]);
    let definitions = functions.map(|function| ToolDefinition {
        name: function["name"].as_str().unwrap().to_owned(),
        parameters: Some(function["parameters"].clone()),
        strict: None,
    });
    definitions.collect()
}

/// Dynamo streams only from Chat Completions chunks.
fn chunks(case: &Case) -> Vec<Annotated<Chunk>> {
    let deltas = case.pieces.iter().map(|piece| json!({"index": 0, "delta": {"content": piece}}));
    let last = json!({"index": 0, "delta": {}, "finish_reason": "stop"});
    let chunks = deltas.chain([last]).map(|choice| {
        let data = json!({"id": "", "object": "", "model": "", "created": 0, "choices": [choice]});
        serde_json::from_value(json!({"data": data})).unwrap()
    });
    chunks.collect()
}

async fn jailed(name: &str, tools: &[ToolDefinition], chunks: Vec<Annotated<Chunk>>) -> Calls {
    let (name, tools, chunks) = (name.to_owned(), tools.to_vec(), futures::stream::iter(chunks));
    let output = jail::apply_tool_calling_jail(Some(name), None, Some(tools), false, chunks);
    let (mut output, mut calls) = (std::pin::pin!(output), Calls::new());
    while let Some(chunk) = output.next().await {
        let choices = chunk.data.into_iter().flat_map(|data| data.choices);
        let deltas = choices.filter_map(|choice| choice.delta.tool_calls).flatten();
        for function in deltas.filter_map(|delta| delta.function) {
            add(&mut calls, function.name, &function.arguments.unwrap_or_default());
        }
    }
    calls
}

async fn incremental(parser: &mut dyn ToolParser, tools: &[Tool], case: &Case) -> Calls {
    let mut calls = Calls::new();
    parser.reset();
    for piece in &case.pieces {
        for item in parser.parse_incremental(piece, tools).await.unwrap_or_default().calls {
            add(&mut calls, item.name, &item.parameters);
        }
    }
    for item in parser.get_unstreamed_tool_args().unwrap_or_default() {
        add(&mut calls, item.name, &item.parameters);
    }
    calls
}

fn add(calls: &mut Calls, name: Option<String>, delta: &str) {
    calls.extend(name.map(|name| (name, String::new())));
    if let Some((_, json)) = calls.last_mut() {
        json.push_str(delta);
    }
}
