use super::strings::encode_json;
use super::{Tape, Token};

/// Spells a tape as JSON while it grows.
#[derive(Debug, Default)]
pub struct Speller {
    pub json: String,
    next_token: usize,
    /// How far into the tape's text the string in progress has been spelled.
    string_offset: Option<usize>,
    needs_comma: bool,
}

impl Speller {
    pub fn whole(tape: &Tape) -> String {
        // An eighth more leaves room for the escapes of most code.
        let room = tape.text.len() / 8 * 9 + tape.tokens.len() * 4 + 8;
        let mut speller = Self { json: String::with_capacity(room), ..Self::default() };
        speller.catch_up(tape);
        speller.json
    }

    #[inline]
    pub fn catch_up(&mut self, tape: &Tape) {
        while let Some(token) = tape.tokens.get(self.next_token) {
            self.next_token += 1;
            self.token(tape, token);
        }
        if let Some(start) = tape.open_string {
            self.string(&tape.text, start);
        }
    }

    fn token(&mut self, tape: &Tape, token: &Token) {
        match token {
            Token::String(range) | Token::Key(range) => {
                self.string(&tape.text[..range.end], range.start);
                self.string_offset = None;
                self.json.push_str(if matches!(token, Token::Key(_)) { "\": " } else { "\"" });
            }
            Token::Integer(range) | Token::Float(range) => self.begin(&tape.text[range.clone()]),
            Token::Null => self.begin("null"),
            Token::Bool(true) => self.begin("true"),
            Token::Bool(false) => self.begin("false"),
            Token::Array => self.begin("["),
            Token::Object => self.begin("{"),
            Token::ArrayEnd => self.json.push(']'),
            Token::ObjectEnd => self.json.push('}'),
        }
        self.needs_comma = !matches!(token, Token::Key(_) | Token::Array | Token::Object);
    }

    fn begin(&mut self, text: &str) {
        if self.needs_comma {
            self.json.push_str(", ");
        }
        self.json.push_str(text);
    }

    #[inline]
    fn string(&mut self, text: &str, start: usize) {
        let from = self.string_offset.replace(text.len()).unwrap_or_else(|| {
            self.begin("\"");
            start
        });
        encode_json(&text[from..], &mut self.json);
    }
}
