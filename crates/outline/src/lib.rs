//! Reads a plan's Markdown: whether a plain reply is one, and what its steps are. The host and the app both
//! use this, so the steps on the card are the tasks that run. Pure, and builds for wasm.
//!
//! This crate is internal, and its interface may change in any release.

mod numbering;

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};

use crate::numbering::{after_number, listed_items, without_marker};

/// What a short line calls a list that is not of steps.
const ASIDES: [&str; 7] = [
    "risks",
    "assumptions",
    "alternatives",
    "options",
    "questions",
    "notes",
    "caveats",
];
const CHINESE_ASIDES: [&str; 5] = ["风险", "假设", "备选", "疑问", "注意"];
/// What it calls a list of ways to see that the work is right. Such a list is of steps only if no other is.
const PROOFS: [&str; 9] = [
    "verification",
    "verify",
    "validation",
    "validate",
    "test",
    "testing",
    "acceptance",
    "reproduce",
    "rollback",
];
const CHINESE_PROOFS: [&str; 5] = ["验证", "测试", "验收", "复现", "回滚"];
/// What it calls a list of steps.
const WORK: [&str; 4] = ["steps", "implementation", "tasks", "todo"];
const CHINESE_WORK: [&str; 4] = ["步骤", "实现", "实施", "任务"];
const NAME_CHARS: usize = 30;

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// With its number, and all that belongs to it.
    pub range: Range<usize>,
    /// Inline Markdown.
    pub title: String,
    starts_list: bool,
    is_numbered: bool,
}

/// What the line above a list says that it is. The steps are the lists of the first of these kinds that a plan has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ListKind {
    Steps,
    Unnamed,
    /// Beside a numbered list, a checklist with no name is more likely of things to confirm.
    UnnamedChecklist,
    Proof,
    Aside,
}

/// A plain reply is a plan if two or more numbered items or checkboxes follow a line that announces a plan or steps.
pub fn looks_like_plan(markdown: &str) -> bool {
    let items = listed_items(markdown);
    let Some(last_but_one) = items.iter().rev().nth(1) else {
        return false;
    };
    markdown[..last_but_one.range.start]
        .lines()
        .any(announces_plan)
}

/// The plan's steps, which are numbered or have checkboxes. If it has numbered headings, or a list that is called its
/// steps, other lists are not. Nor is a list that is called its risks, its verification or the like.
pub fn steps(markdown: &str) -> Vec<Step> {
    let (mut items, headings) = (listed_items(markdown), headings(markdown));
    let level = |step: &Step| {
        headings
            .binary_search_by_key(&step.range.start, |(start, _)| *start)
            .ok()
            .map(|index| headings[index].1)
    };
    if let Some(top) = items.iter().filter_map(level).min().filter(|top| {
        items
            .iter()
            .filter(|item| level(item) == Some(*top))
            .count()
            > 1
    }) {
        items.retain(|item| level(item) == Some(top));
    }
    let lists = items.chunk_by(|_, next| !next.starts_list);
    let best = lists.clone().map(|list| kind_of_list(markdown, list)).min();
    let chosen = lists.filter(|list| Some(kind_of_list(markdown, list)) == best);
    let chosen: Vec<&[Step]> = chosen.collect();

    // What stands between two steps belongs to the first, and a heading has its whole section.
    let widen = |step: &Step, next: Option<&Step>| {
        let ends_it =
            |(_, other): &&(usize, HeadingLevel)| level(step).is_none_or(|own| *other <= own);
        let section_end = headings
            [headings.partition_point(|(start, _)| *start <= step.range.start)..]
            .iter()
            .find(ends_it);
        let section_end = section_end.map_or(markdown.len(), |(start, _)| *start);
        let end = next.map_or(
            if level(step).is_some() {
                markdown.len()
            } else {
                step.range.end
            },
            |next| next.range.start,
        );
        Step {
            range: step.range.start..end.min(section_end).max(step.range.end),
            ..step.clone()
        }
    };
    chosen
        .into_iter()
        .flat_map(|list| {
            list.iter()
                .enumerate()
                .map(|(index, step)| widen(step, list.get(index + 1)))
                .collect::<Vec<Step>>()
        })
        .collect()
}

fn kind_of_list(markdown: &str, list: &[Step]) -> ListKind {
    let before = markdown[..list[0].range.start].trim_end();
    let name = before.lines().next_back().unwrap_or_default();
    // The plan's own title says what the work is about, which may well be tests.
    let is_label = name.chars().count() <= NAME_CHARS
        && !(name.starts_with("# ") && before.trim_start() == name);
    let is_a_phase =
        after_number(name).is_some() || announces(name, &["phase", "add", "write"], &["阶段"]);
    if is_label && !is_a_phase && announces(name, &PROOFS, &CHINESE_PROOFS) {
        ListKind::Proof
    } else if announces(name, &["steps"], &["步骤"])
        || (is_label
            && announces(name, &WORK, &CHINESE_WORK)
            && !announces(name, &ASIDES, &CHINESE_ASIDES))
    {
        ListKind::Steps
    } else if is_label && announces(name, &ASIDES, &CHINESE_ASIDES) {
        ListKind::Aside
    } else if list[0].is_numbered {
        ListKind::Unnamed
    } else {
        ListKind::UnnamedChecklist
    }
}

/// Where each top-level heading starts.
fn headings(markdown: &str) -> Vec<(usize, HeadingLevel)> {
    let starts =
        Parser::new(markdown)
            .into_offset_iter()
            .filter_map(|(event, range)| match event {
                Event::Start(Tag::Heading { level, .. }) => Some((range.start, level)),
                _ => None,
            });
    starts
        .filter(|(start, _)| *start == 0 || markdown[..*start].ends_with('\n'))
        .collect()
}

/// Its first line, with no heading marks.
pub fn title(markdown: &str) -> &str {
    markdown
        .trim()
        .lines()
        .next()
        .unwrap_or_default()
        .trim_start_matches(['#', ' '])
}

/// The plan without the steps at these indexes. The rest are numbered anew, as their tasks will be.
pub fn without(markdown: &str, struck: &[u32]) -> String {
    let (mut text, mut copied, mut number) = (String::new(), 0, 0);
    for (
        index,
        Step {
            range, is_numbered, ..
        },
    ) in (0..).zip(steps(markdown)).filter(|_| !struck.is_empty())
    {
        text += &markdown[copied..range.start];
        if !struck.contains(&index) && !is_numbered {
            text += &markdown[range.clone()];
        } else if !struck.contains(&index) {
            let source = &markdown[range.clone()];
            let (lead, rest) =
                source.split_at(source.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
            number += 1;
            text += &format!(
                "{lead}{number}{}",
                rest.trim_start_matches(|c: char| c.is_ascii_digit())
            );
        } else if ends_in_blank_line(&markdown[range.clone()]) && !ends_in_blank_line(&text) {
            // What follows must not run on from the step before.
            text += "\n";
        }
        copied = range.end;
    }
    text + &markdown[copied..]
}

fn ends_in_blank_line(text: &str) -> bool {
    text.lines()
        .next_back()
        .is_none_or(|line| line.trim().is_empty())
}

impl Step {
    /// Its Markdown, with no number and no indent.
    pub fn body(&self, markdown: &str) -> String {
        let mut lines = markdown[self.range.clone()].lines();
        let line = lines.next().unwrap_or_default();
        let first = without_marker(line) + if line.starts_with('#') { "\n" } else { "" };
        let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
        let least = lines
            .clone()
            .filter(|line| !line.trim().is_empty())
            .map(indent)
            .min()
            .unwrap_or(0);
        lines.fold(first, |body, line| {
            body + "\n" + &line[least.min(indent(line))..]
        })
    }
}

fn announces_plan(line: &str) -> bool {
    announces(line, &["plan", "plans", "steps"], &["计划", "方案", "步骤"])
}

fn announces(line: &str, english: &[&str], chinese: &[&str]) -> bool {
    let line = line.to_ascii_lowercase();
    let mut words = line.split(|c: char| !c.is_ascii_alphabetic());
    let has_word =
        words.any(|word| english.contains(&word)) || chinese.iter().any(|word| line.contains(word));
    has_word && after_number(&line).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn titles(markdown: &str) -> Vec<String> {
        steps(markdown).into_iter().map(|step| step.title).collect()
    }

    #[test]
    fn a_struck_step_goes_with_its_details_and_the_rest_are_numbered_anew() {
        let plan = "# T\n\n1. a\n   - detail\n2. b\n3. c\n\nA risk.";
        assert_eq!(without(plan, &[0]), "# T\n\n1. b\n2. c\n\nA risk.");
        assert_eq!(
            without(plan, &[2]),
            "# T\n\n1. a\n   - detail\n2. b\n\nA risk."
        );
        assert_eq!(
            without("计划：\r\n1、甲\r\n2、乙\r\n", &[0]).trim_end(),
            "计划：\r\n1、乙"
        );
        assert_eq!(steps(plan)[0].body(plan), "a\n- detail");
        let odd = "1. a\n256. b\n     c";
        assert_eq!(steps(odd)[1].body(odd), "b\nc");
    }

    #[test]
    fn a_struck_step_takes_its_section_or_the_code_under_it_along() {
        let sections = "# T\n## Step 1: a\n1. x\n2. y\n## Step 2: b\nDrop it.\n### Why\nOld.\n## Step 3: c\nGo.\n## Risks\nLoss.";
        assert_eq!(titles(sections), ["a", "b", "c"]);
        assert_eq!(
            without(sections, &[1, 2]),
            "# T\n## Step 1: a\n1. x\n2. y\n## Risks\nLoss."
        );
        assert_eq!(
            without("1. a\n\n```\nrm -rf data\n```\n\n2. b", &[0]),
            "1. b"
        );
        assert_eq!(
            titles("# T\n\n1. a\n2. b\n\n## Risks\n\n1. Loss"),
            ["a", "b"]
        );
    }

    #[test]
    fn announced_numbered_items_are_a_plan() {
        for text in [
            "Here is my plan:\n\n1. Add it\n2. Test it",
            "## Steps\r\n1) Add it\r\n2) Test it\r\n",
            "计划如下：\n1、添加参数\n2、补充测试",
            "方案：\n1.添加参数\n2.补充测试",
            "Plan:\n\n**1. Add it**\n\n**2. Test it**",
            "# PLAN\n\n### 1. Add it\nBecause.\n\n### 2. Test it",
        ] {
            assert!(looks_like_plan(text), "{text}");
        }
    }

    #[test]
    fn other_replies_are_not() {
        for text in [
            "My plan:\n1. Only one item",
            "An explanation of the planet:\n1. Round\n2. Blue",
            "1. One\n2. Two\n\nThat is not a plan.",
            "1. The plan file\n2. Two\n3. Three",
            "The plan:\n```\n1. In code\n2. Still code\n```",
            "The plan takes\n1.5 s or\n2.5 s",
        ] {
            assert!(!looks_like_plan(text), "{text}");
        }
    }

    #[test]
    fn steps_are_the_first_paragraphs_of_top_level_items() {
        let plan = "# T\n\n1. Add `--verbose`\n   to the parser.\n   - detail\n   1. nested\n2. Test it.\n\n   More.\n\n- risk";
        assert_eq!(titles(plan), ["Add `--verbose` to the parser.", "Test it."]);
    }

    #[test]
    fn checkboxes_are_steps() {
        let plan = "# Plan\r\n\r\n- [ ] Add 2 flags\r\n  - detail\r\n- [x] Test it\r\n* [ ] Ship 1\r\n\r\n- A remark";
        assert_eq!(titles(plan), ["Add 2 flags", "Test it", "Ship 1"]);
        assert_eq!(titles(&without(plan, &[1])), ["Add 2 flags", "Ship 1"]);
        assert_eq!(steps(plan)[0].body(plan), "Add 2 flags\n- detail");
        assert_eq!(titles("1. [ ] a\n2. [ ] b"), ["a", "b"]);
        assert_eq!(
            titles("1. a\n2. b\n\nBefore we merge:\n\n- [ ] It builds"),
            ["a", "b"]
        );
        assert!(looks_like_plan(plan));
    }

    #[test]
    fn the_ways_to_verify_the_work_are_not_its_steps() {
        for (work, proof) in [
            ("## Implementation", "## Verification steps"),
            ("## Changes", "**Steps to test:**"),
            ("# Fix the test", "## Testing"),
            ("## 修改", "## 验证步骤"),
        ] {
            assert_eq!(
                titles(&format!("{work}\n1. a\n2. b\n3. c\n\n{proof}\n1. x\n2. y")),
                ["a", "b", "c"],
                "{proof}"
            );
        }
        assert_eq!(
            titles("## Test plan\n1. a\n2. b\n\n## Risks\n1. x"),
            ["a", "b"]
        );
        assert_eq!(
            titles("## Phase 1: code\n1. a\n\n## Phase 2: testing\n1. b"),
            ["a", "b"]
        );
    }

    #[test]
    fn lists_of_options_and_risks_are_not_steps_but_phases_are() {
        assert_eq!(
            titles("## Options\n1. Drop it\n\n## Steps\n1. a\n\nWhy.\n\n2. b\n\n## Risks\n1. Loss"),
            ["a", "b"]
        );
        assert_eq!(
            titles("## First\n1. a\n1. b\n\n## Then\n\n**1. c**: now"),
            ["a", "b", "**c**: now"]
        );
    }
}
