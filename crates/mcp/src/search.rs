//! Ranks tools by BM25, with their names, servers and descriptions as weighted fields. Pure.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use protocol::is_cjk;
use rust_stemmers::{Algorithm, Stemmer};

use crate::catalog::Listed;

/// The textbook values.
const SATURATION: f32 = 1.2;
const LENGTH_BIAS: f32 = 0.75;
/// What a word is worth that is only part of a name, beside a whole word.
const PART_OF_NAME: f32 = 0.5;
const QUERY_TERMS: usize = 64;
const STOP_WORDS: &str = "a about above after again all also am an and any are as at be been before being below between both but by \
    can could d did do does doing down during each few for from further had has have having he her here him his how i if in into is it \
    its just ll m me more most my no nor not of off on once only or other our out over own please re s same she should so some such t \
    than that the their them then there these they this those through to too under until up ve very was we were what when where which \
    while who whom why will with would you your 的 了 是 我 你 请 吗 和 在 个 一 一个";
static STOP: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split_whitespace().collect());

pub(crate) struct Index {
    /// Each term's tools, with how strongly each has it.
    postings: HashMap<String, Vec<(usize, f32)>>,
    /// In lower case.
    names: Vec<String>,
}

impl Index {
    pub fn new(tools: &[Listed]) -> Self {
        let count = |tool: &Listed| {
            let mut counts = HashMap::<String, f32>::new();
            for (text, weight) in [
                (&tool.name, 3.0),
                (&tool.server, 2.0),
                (&tool.description, 1.0),
            ] {
                terms(text)
                    .into_iter()
                    .for_each(|term| *counts.entry(term).or_default() += weight);
            }
            counts
        };
        let documents: Vec<HashMap<String, f32>> = tools.iter().map(count).collect();
        let mean = documents.iter().flat_map(HashMap::values).sum::<f32>() / documents.len() as f32;
        let mut postings = HashMap::<String, Vec<(usize, f32)>>::new();
        for (place, counts) in documents.into_iter().enumerate() {
            let damping = SATURATION
                * (1.0 - LENGTH_BIAS + LENGTH_BIAS * counts.values().sum::<f32>() / mean);
            for (term, count) in counts {
                postings
                    .entry(term)
                    .or_default()
                    .push((place, count * (SATURATION + 1.0) / (count + damping)));
            }
        }
        Self {
            postings,
            names: tools.iter().map(|tool| tool.name.to_lowercase()).collect(),
        }
    }

    /// The places of the best tools, best first.
    pub fn search(&self, query: &str, count: usize) -> Vec<usize> {
        let rarity = |hits: usize| {
            (1.0 + ((self.names.len() - hits) as f32 + 0.5) / (hits as f32 + 0.5)).ln()
        };
        let (mut scores, mut terms) = (vec![0.0; self.names.len()], terms(query));
        terms.truncate(QUERY_TERMS);
        terms.sort();
        terms.dedup();
        for term in &terms {
            let mut strengths = vec![0.0_f32; self.names.len()];
            if term.len() >= 3 {
                let named = self
                    .names
                    .iter()
                    .zip(&mut strengths)
                    .filter(|(name, _)| name.contains(term.as_str()));
                named.for_each(|(_, strength)| *strength = PART_OF_NAME);
            }
            self.postings
                .get(term)
                .into_iter()
                .flatten()
                .for_each(|(place, strength)| strengths[*place] += strength);
            let weight = rarity(strengths.iter().filter(|strength| **strength > 0.0).count());
            scores
                .iter_mut()
                .zip(strengths)
                .for_each(|(score, strength)| *score += weight * strength);
        }
        let mut places: Vec<usize> = (0..scores.len())
            .filter(|place| scores[*place] > 0.0)
            .collect();
        places.sort_by(|one, other| scores[*other].total_cmp(&scores[*one]));
        places.truncate(count);
        places
    }
}

/// Stems of words, with camel case split. Chinese has no spaces, so each character and each pair is a term.
fn terms(text: &str) -> Vec<String> {
    let (characters, mut words, mut word): (Vec<char>, Vec<String>, String) =
        (text.chars().collect(), Vec::new(), String::new());
    for (index, &c) in characters.iter().enumerate() {
        let (last, next) = (
            index.checked_sub(1).map_or(' ', |last| characters[last]),
            characters.get(index + 1).copied().unwrap_or(' '),
        );
        let is_hump =
            c.is_uppercase() && (last.is_lowercase() || (next.is_lowercase() && next != 's'));
        if is_hump || is_cjk(c) || !c.is_alphanumeric() {
            words.push(std::mem::take(&mut word));
        }
        if is_cjk(c) {
            words.extend(
                [c.to_string()]
                    .into_iter()
                    .chain(is_cjk(next).then(|| format!("{c}{next}"))),
            );
        } else if c.is_alphanumeric() {
            word.extend(c.to_lowercase());
        }
    }
    words.push(word);
    // "GitHub" must also match "github".
    let whole = text
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| word.contains(char::is_lowercase) && word[1..].contains(char::is_uppercase));
    words.extend(whole.map(str::to_lowercase));
    let stemmer = Stemmer::create(Algorithm::English);
    words
        .iter()
        .filter(|word| !word.is_empty() && !STOP.contains(word.as_str()))
        .map(|word| stemmer.stem(word).into_owned())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_weigh_most_and_stems_parts_and_chinese_match() {
        let tools = [
            (
                "files",
                "read_file",
                "Reads a file, such as an issue template.",
            ),
            ("github", "createIssue", "Opens a ticket."),
            ("web", "takescreenshot", "Captures the page."),
            ("tianqi", "forecast", "查询城市的天气预报"),
            ("rili", "calendar", "查询今天的日程"),
        ];
        let index = Index::new(&tools.map(|(server, name, description)| Listed {
            server: server.into(),
            name: name.into(),
            description: description.into(),
            schema: Default::default(),
        }));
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
