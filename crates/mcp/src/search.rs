//! Ranks tools by BM25, with their names, servers and descriptions as weighted fields. It does no
//! I/O.

use std::collections::{HashMap, HashSet};
use std::mem;
use std::sync::LazyLock;

use protocol::is_cjk;
use rust_stemmers::{Algorithm, Stemmer};

use crate::catalog::ListedTool;

/// These are BM25's k1 and b, at their textbook values.
const SATURATION: f32 = 1.2;
const LENGTH_BIAS: f32 = 0.75;

const NAME_WEIGHT: f32 = 3.0;
const SERVER_WEIGHT: f32 = 2.0;
const DESCRIPTION_WEIGHT: f32 = 1.0;

/// What a term is worth that is only part of a name, beside a whole word.
const PART_OF_NAME: f32 = 0.5;

/// A term that has fewer bytes than this is part of too many names to count.
const SHORTEST_PART: usize = 3;

const MAX_QUERY_TERMS: usize = 64;

/// These words say nothing about what a tool does.
static STOP_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "a about above after again all also am an and any are as at be been before being below between \
     both but by can could d did do does doing down during each few for from further had has have \
     having he her here him his how i if in into is it its just ll m me more most my no nor not of \
     off on once only or other our out over own please re s same she should so some such t than \
     that the their them then there these they this those through to too under until up ve very \
     was we were what when where which while who whom why will with would you your \
     的 了 是 我 你 请 吗 和 在 个 一 一个"
        .split_whitespace()
        .collect()
});

/// A search index. It knows each tool by its position in the list that it was made from.
pub(crate) struct Index {
    /// The tools that have each term.
    postings: HashMap<String, Vec<Posting>>,
    /// The tools' names, in lower case.
    names: Vec<String>,
}

struct Posting {
    position: usize,
    /// How strongly the tool has the term.
    strength: f32,
}

impl Index {
    pub fn new(tools: &[ListedTool]) -> Self {
        let documents: Vec<HashMap<String, f32>> = tools.iter().map(weighted_counts).collect();
        let total_length: f32 = documents.iter().flat_map(HashMap::values).sum();
        let mean_length = total_length / documents.len() as f32;

        let mut postings: HashMap<String, Vec<Posting>> = HashMap::new();
        for (position, counts) in documents.into_iter().enumerate() {
            let length: f32 = counts.values().sum();
            let damping = SATURATION * (1.0 - LENGTH_BIAS + LENGTH_BIAS * length / mean_length);
            for (term, count) in counts {
                let strength = count * (SATURATION + 1.0) / (count + damping);
                postings
                    .entry(term)
                    .or_default()
                    .push(Posting { position, strength });
            }
        }

        let names = tools.iter().map(|tool| tool.name.to_lowercase()).collect();
        Self { postings, names }
    }

    /// Returns the positions of up to `count` tools that match, with the best first.
    pub fn search(&self, query: &str, count: usize) -> Vec<usize> {
        let mut terms = terms(query);
        terms.truncate(MAX_QUERY_TERMS);
        terms.sort();
        terms.dedup();

        let mut scores = vec![0.0; self.names.len()];
        for term in &terms {
            let strengths = self.strengths(term);
            let hits = strengths.iter().filter(|strength| **strength > 0.0).count();
            let rarity = self.rarity(hits);
            for (score, strength) in scores.iter_mut().zip(strengths) {
                *score += rarity * strength;
            }
        }

        let mut positions: Vec<usize> = (0..scores.len())
            .filter(|position| scores[*position] > 0.0)
            .collect();
        positions.sort_by(|one, other| scores[*other].total_cmp(&scores[*one]));
        positions.truncate(count);
        positions
    }

    /// Returns how strongly each tool has the term, as a word or as a part of its name.
    fn strengths(&self, term: &str) -> Vec<f32> {
        let mut strengths = vec![0.0; self.names.len()];
        if term.len() >= SHORTEST_PART {
            for (name, strength) in self.names.iter().zip(&mut strengths) {
                if name.contains(term) {
                    *strength = PART_OF_NAME;
                }
            }
        }
        for posting in self.postings.get(term).into_iter().flatten() {
            strengths[posting.position] += posting.strength;
        }
        strengths
    }

    /// Returns BM25's inverse document frequency, for a term that this many tools have.
    fn rarity(&self, hits: usize) -> f32 {
        let misses = self.names.len() - hits;
        (1.0 + (misses as f32 + 0.5) / (hits as f32 + 0.5)).ln()
    }
}

/// Counts a tool's terms, each by the weight of the field that it is in.
fn weighted_counts(tool: &ListedTool) -> HashMap<String, f32> {
    let mut counts = HashMap::new();
    for (text, weight) in [
        (&tool.name, NAME_WEIGHT),
        (&tool.server, SERVER_WEIGHT),
        (&tool.description, DESCRIPTION_WEIGHT),
    ] {
        for term in terms(text) {
            *counts.entry(term).or_default() += weight;
        }
    }
    counts
}

/// Returns the stems of the text's words, without the stop words.
fn terms(text: &str) -> Vec<String> {
    let mut words = split_words(text);

    // "GitHub" has been split in two, and must also match "github".
    for word in text.split(|letter: char| !letter.is_ascii_alphanumeric()) {
        if is_camel_case(word) {
            words.push(word.to_lowercase());
        }
    }

    let stemmer = Stemmer::create(Algorithm::English);
    words
        .iter()
        .filter(|word| !word.is_empty() && !STOP_WORDS.contains(word.as_str()))
        .map(|word| stemmer.stem(word).into_owned())
        .collect()
}

/// Splits text into words in lower case, also inside camel case. Some of them may be empty.
///
/// Chinese has no spaces, so each of its characters and each pair of them is a word.
fn split_words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut previous = ' ';
    let mut letters = text.chars().peekable();

    while let Some(letter) = letters.next() {
        let next = letters.peek().copied().unwrap_or(' ');
        if starts_inner_word(previous, letter, next) || is_cjk(letter) || !letter.is_alphanumeric()
        {
            words.push(mem::take(&mut word));
        }

        if is_cjk(letter) {
            words.push(letter.to_string());
            if is_cjk(next) {
                words.push(format!("{letter}{next}"));
            }
        } else if letter.is_alphanumeric() {
            word.extend(letter.to_lowercase());
        }
        previous = letter;
    }
    words.push(word);
    words
}

/// Says whether a capital starts a word, as the I of "createIssue" and the P of "HTMLPage" do. The
/// L of "URLs" does not.
fn starts_inner_word(previous: char, letter: char, next: char) -> bool {
    letter.is_uppercase() && (previous.is_lowercase() || (next.is_lowercase() && next != 's'))
}

fn is_camel_case(word: &str) -> bool {
    word.contains(char::is_lowercase) && word.chars().skip(1).any(char::is_uppercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tool(server: &str, name: &str, description: &str) -> ListedTool {
        ListedTool {
            server: server.into(),
            name: name.into(),
            description: description.into(),
            schema: Default::default(),
        }
    }

    #[test]
    fn names_weigh_most_and_stems_parts_and_chinese_match() {
        let index = Index::new(&[
            tool(
                "files",
                "read_file",
                "Reads a file, such as an issue template.",
            ),
            tool("github", "createIssue", "Opens a ticket."),
            tool("web", "takescreenshot", "Captures the page."),
            tool("tianqi", "forecast", "查询城市的天气预报"),
            tool("rili", "calendar", "查询今天的日程"),
        ]);
        for (query, expected) in [
            ("issues", &[1, 0][..]),
            ("GitHub", &[1]),
            ("screenshot", &[2]),
            ("北京天气怎么样", &[3, 4]),
            ("the", &[]),
        ] {
            assert_eq!(index.search(query, 5), expected, "{query}");
        }
    }
}
