//! The header of a channel message, which says what its body is.

use crate::events::Prose;
use crate::scan::{Finish, Found, Input};
use crate::syntax::{Channels, HeaderMarker};

/// A content type may be written as a few plain words. More than that is lost text.
const MAX_LOOSE_WORDS: usize = 2;

#[derive(Debug, Default, PartialEq)]
pub struct Header<'a> {
    has_start: bool,
    /// The words before the first marker.
    opening: Vec<&'a str>,
    channel: Option<&'a str>,
    recipient: Option<&'a str>,
    is_garbled: bool,
}

pub enum Body<'a> {
    Prose(Prose),
    Call { name: &'a str, is_builtin: bool },
    Unreadable(String),
}

impl<'a> Header<'a> {
    /// `text` runs from the end of the last message to the body's marker.
    pub fn read(text: &'a str, channels: &Channels) -> Self {
        let input = Input::whole(text, Finish::Stop);
        let (mut header, mut at, mut after, mut loose_words) = (Self::default(), 0, None, 0);
        loop {
            let (end, next) = match channels.markers.find(&input, at) {
                Found::Word { start, end, meaning } => (start, Some((end, *meaning))),
                Found::ClearUntil(end) => (end, None),
            };
            let mut expects_channel = after == Some(HeaderMarker::Channel);
            for word in text[at..end].split_ascii_whitespace() {
                if let Some(recipient) = word.strip_prefix(&channels.recipient) {
                    header.is_garbled |=
                        header.recipient.replace(recipient).is_some_and(|last| last != recipient);
                } else if std::mem::take(&mut expects_channel) {
                    header.channel = Some(word);
                } else if matches!(after, None | Some(HeaderMarker::Start)) && word != channels.role
                {
                    header.opening.push(word);
                } else if word != channels.role {
                    loose_words += 1;
                }
            }
            let Some((end, marker)) = next else { break };
            header.has_start |= marker == HeaderMarker::Start;
            (at, after) = (end, Some(marker));
        }
        header.is_garbled |= loose_words > MAX_LOOSE_WORDS;
        header
    }

    /// Whether it holds nothing but its opener and the role.
    pub fn is_blank(&self) -> bool {
        *self == Self { has_start: self.has_start, ..Self::default() }
    }

    pub fn has_begun(&self) -> bool {
        self.has_start || self.channel.is_some() || self.recipient.is_some()
    }

    pub fn body(&self, channels: &Channels) -> Body<'a> {
        let is_in = |names: &[String], name| names.iter().any(|each| each == name);
        match (self.opening.first(), self.recipient, self.channel) {
            (Some(role), ..) if self.has_start => {
                Body::Unreadable(format!("the model wrote a message in the name of {role:?}"))
            }
            (Some(_), ..) => Body::Unreadable("text stands outside any message".to_owned()),
            _ if self.is_garbled => Body::Unreadable("the message's header is garbled".to_owned()),
            (_, Some(recipient), _) if !is_in(&channels.audience, recipient) => {
                match recipient.strip_prefix(&channels.namespace) {
                    Some("") | None if recipient.is_empty() || recipient == channels.namespace => {
                        Body::Unreadable("the call names no tool".to_owned())
                    }
                    name => {
                        Body::Call { name: name.unwrap_or(recipient), is_builtin: name.is_none() }
                    }
                }
            }
            (.., Some(channel)) if is_in(&channels.reasoning, channel) => {
                Body::Prose(Prose::Reasoning)
            }
            (.., Some(channel)) if !is_in(&channels.text, channel) => {
                Body::Unreadable(format!("there is no channel {channel:?}"))
            }
            _ => Body::Prose(Prose::Text),
        }
    }
}
