use std::sync::Arc;

use super::Token;

/// The tools on offer.
pub trait Signatures {
    fn get(&self, tool: &str) -> Option<Arc<Signature>>;
}

impl<F: Fn(&str) -> Option<Arc<Signature>>> Signatures for F {
    fn get(&self, tool: &str) -> Option<Arc<Signature>> {
        self(tool)
    }
}

/// The JSON types that each parameter of a tool admits.
#[derive(Debug)]
pub struct Signature {
    /// Sorted by key.
    parameters: Vec<(String, Parameter)>,
    other: Parameter,
    pub is_freeform: bool,
}

#[derive(Debug)]
pub struct Parameter {
    pub kinds: Kinds,
    /// Constants that stay strings although they look like another admitted type.
    pub strings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kinds(u8);

impl Signature {
    pub fn new(mut parameters: Vec<(String, Parameter)>, other: Kinds, is_freeform: bool) -> Self {
        parameters.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Self { parameters, other: Parameter { kinds: other, strings: Vec::new() }, is_freeform }
    }

    pub fn declared(&self, key: &str) -> Option<&Parameter> {
        let found = self.parameters.binary_search_by(|(each, _)| each.as_str().cmp(key));
        found.ok().map(|index| &self.parameters[index].1)
    }

    pub fn parameter(&self, key: &str) -> &Parameter {
        self.declared(key).unwrap_or(&self.other)
    }
}

impl Parameter {
    pub const ANY: &'static Self = &Self { kinds: Kinds::ALL, strings: Vec::new() };

    /// Whether an inline value that is valid JSON is read as JSON. `first` is its first token.
    ///
    /// JSON wins unless only a string fits, so a value of the wrong type is kept as written.
    pub fn takes_json(&self, first: &Token, text: &str) -> bool {
        let kind = Kinds::of(first);
        kind != Kinds::STRING
            && (self.kinds.has(kind) || !self.kinds.has(Kinds::STRING))
            && !self.strings.iter().any(|constant| constant == text)
    }
}

impl Kinds {
    pub const ALL: Self = Self(u8::MAX);
    pub const STRING: Self = Self(1);
    pub const ARRAY: Self = Self(2);
    pub const OBJECT: Self = Self(4);
    const INTEGER: Self = Self(8);
    const FRACTION: Self = Self(16);
    pub const BOOLEAN: Self = Self(32);
    pub const NULL: Self = Self(64);

    /// From the type names of JSON Schema. No name, or an unknown one, admits everything.
    pub fn named<S: AsRef<str>>(names: &[S]) -> Self {
        let bits = names.iter().map(|name| match name.as_ref() {
            "string" => Self::STRING.0,
            "array" => Self::ARRAY.0,
            "object" => Self::OBJECT.0,
            "integer" => Self::INTEGER.0,
            "number" => Self::INTEGER.0 | Self::FRACTION.0,
            "boolean" => Self::BOOLEAN.0,
            "null" => Self::NULL.0,
            _ => Self::ALL.0,
        });
        bits.reduce(|all, bits| all | bits).map_or(Self::ALL, Self)
    }

    pub fn of(token: &Token) -> Self {
        match token {
            Token::Null => Self::NULL,
            Token::Bool(_) => Self::BOOLEAN,
            Token::Integer(_) => Self::INTEGER,
            Token::Float(_) => Self::FRACTION,
            Token::String(_) | Token::Key(_) => Self::STRING,
            Token::Array | Token::ArrayEnd => Self::ARRAY,
            Token::Object | Token::ObjectEnd => Self::OBJECT,
        }
    }

    pub fn has(self, kind: Self) -> bool {
        self.0 & kind.0 != 0
    }
}
