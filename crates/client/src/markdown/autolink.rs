//! Makes a link of each web address in running text, as GitHub does.

use pulldown_cmark::{Event, LinkType, Tag, TagEnd, TextMergeStream};

/// Returns the events, with links around the addresses that are not in code.
pub(super) fn link_addresses<'a>(events: impl Iterator<Item = Event<'a>>) -> Vec<Event<'a>> {
    let mut linked = Vec::new();
    let mut is_in_code_block = false;

    for event in TextMergeStream::new(events) {
        match event {
            Event::Text(text) if !is_in_code_block => push_with_links(&mut linked, &text),
            Event::Text(_) => linked.push(event),
            _ => {
                is_in_code_block = matches!(event, Event::Start(Tag::CodeBlock(_)));
                linked.push(event);
            }
        }
    }
    linked
}

fn push_with_links(events: &mut Vec<Event<'_>>, text: &str) {
    let mut copied_to = 0;
    for (start, _) in text.match_indices("http") {
        // One address may hold another.
        if start < copied_to {
            continue;
        }
        let Some(url) = leading_address(&text[start..]) else {
            continue;
        };

        events.push(text_event(&text[copied_to..start]));
        events.push(Event::Start(Tag::Link {
            link_type: LinkType::Autolink,
            dest_url: url.to_owned().into(),
            title: "".into(),
            id: "".into(),
        }));
        events.push(text_event(url));
        events.push(Event::End(TagEnd::Link));
        copied_to = start + url.len();
    }
    events.push(text_event(&text[copied_to..]));
}

/// Returns the address that `text` starts with, without the sentence's punctuation after it.
fn leading_address(text: &str) -> Option<&str> {
    if !text.starts_with("http://") && !text.starts_with("https://") {
        return None;
    }

    let word = text
        .split(|c: char| !c.is_ascii_graphic() || "<>\"".contains(c))
        .next()?;
    let has_own_parentheses = word.contains('(');
    let is_punctuation = |c: char| ".,;:!?'".contains(c) || (c == ')' && !has_own_parentheses);
    Some(word.trim_end_matches(is_punctuation))
}

fn text_event(text: &str) -> Event<'static> {
    Event::Text(text.to_owned().into())
}
