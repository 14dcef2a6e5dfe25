//! Carries a [`Message`] over the wire, as its English text with a [`Translation`] beside it.

use i18n::{Argument, Message};

use crate::translation_argument::Value;
use crate::{Translation, TranslationArgument};

/// No text has nearly so many arguments. Formatting takes time with the square of their number, and
/// a gateway, which is not trusted, can send a translation.
const MAX_ARGUMENTS: usize = 16;

impl Translation {
    /// Returns what to send beside the English of `message`. Plain text needs nothing.
    pub fn of(message: &Message) -> Option<Self> {
        match message {
            Message::Text(_) => None,
            Message::Keyed { key, arguments } => Some(Self {
                key: key.to_string(),
                arguments: arguments
                    .iter()
                    .map(|(name, argument)| TranslationArgument {
                        name: name.to_string(),
                        value: Some(encode(argument)),
                    })
                    .collect(),
            }),
        }
    }

    /// Reads a message back from its two fields.
    ///
    /// Another release may have written them. If this one's catalogue cannot say the whole
    /// message, the result is the English as plain text.
    pub fn to_message(english: &str, translation: Option<&Self>) -> Message {
        translation
            .and_then(decode)
            .filter(Message::is_in_catalogue)
            .unwrap_or_else(|| Message::from(english))
    }
}

fn encode(argument: &Argument) -> Value {
    match argument {
        Argument::Number(number) => Value::Number(*number),
        Argument::Message(message) => match Translation::of(message) {
            Some(translation) => Value::Message(translation),
            None => Value::Text(message.to_string()),
        },
    }
}

fn decode(translation: &Translation) -> Option<Message> {
    if translation.arguments.len() > MAX_ARGUMENTS {
        return None;
    }
    let mut arguments = Vec::new();
    for argument in &translation.arguments {
        let value = match argument.value.as_ref()? {
            Value::Text(text) => Argument::from(text),
            Value::Number(number) => Argument::Number(*number),
            Value::Message(message) => Argument::Message(decode(message)?),
        };
        arguments.push((argument.name.clone().into(), value));
    }
    Some(Message::Keyed {
        key: translation.key.clone().into(),
        arguments,
    })
}

#[cfg(test)]
mod tests {
    use i18n::{Language, message};

    use super::*;

    fn nested() -> Message {
        let first = message!("common-pair", first = "One.", second = 2);
        message!("common-pair", first = first, second = "Three.")
    }

    #[test]
    fn a_message_crosses_the_wire_with_its_causes() {
        let translation = Translation::of(&nested());
        let received = Translation::to_message("unused", translation.as_ref());
        assert_eq!(received, nested());
        assert_eq!(received.translate(Language::Chinese), "One.2Three.");
    }

    #[test]
    fn a_thousand_sentences_are_not_too_deep_to_decode() {
        let message = Message::join(vec![nested(); 1000]);
        let bytes = prost::Message::encode_to_vec(&Translation::of(&message).unwrap());
        let received: Translation = prost::Message::decode(bytes.as_slice()).unwrap();
        assert_eq!(Translation::to_message("", Some(&received)), message);
    }

    #[test]
    fn a_message_that_this_catalogue_cannot_say_is_shown_in_english() {
        let sent = Translation::of(&nested()).unwrap();
        let mut unknown_key = sent.clone();
        unknown_key.key = "from-a-later-release".to_owned();
        let mut unknown_cause = sent.clone();
        unknown_cause.arguments[0].value = Some(Value::Message(unknown_key.clone()));
        let mut missing_argument = sent.clone();
        missing_argument.arguments.pop();
        let mut padded = sent.clone();
        padded
            .arguments
            .resize(MAX_ARGUMENTS + 1, sent.arguments[1].clone());

        for translation in [unknown_key, unknown_cause, missing_argument, padded] {
            let received = Translation::to_message("In English.", Some(&translation));
            assert_eq!(received, Message::from("In English."));
        }
    }
}
