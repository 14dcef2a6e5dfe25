//! Tells a plan's steps from its other lists, by what the line above each list calls it.

use crate::Step;
use crate::numbering::numbered_line;

/// A line with more characters than this is a sentence, and not a label.
const LABEL_CHARS: usize = 30;

/// Words that say the same thing about a list.
struct Keywords {
    /// These match as whole words, in any case.
    english: &'static [&'static str],
    /// These match anywhere, since Chinese has no spaces.
    chinese: &'static [&'static str],
}

const PLAN: Keywords = Keywords {
    english: &["plan", "plans", "steps"],
    chinese: &["计划", "方案", "步骤"],
};

/// These name a list of steps, even in a long line.
const STEPS: Keywords = Keywords {
    english: &["steps"],
    chinese: &["步骤"],
};

/// These name a list of steps, in a label.
const WORK: Keywords = Keywords {
    english: &["steps", "implementation", "tasks", "todo"],
    chinese: &["步骤", "实现", "实施", "任务"],
};

/// These name a phase of the work, which may well be to write tests.
const PHASE: Keywords = Keywords {
    english: &["phase", "add", "write"],
    chinese: &["阶段"],
};

/// These name a list of ways to see that the work is right.
const VERIFICATION: Keywords = Keywords {
    english: &[
        "verification",
        "verify",
        "validation",
        "validate",
        "test",
        "testing",
        "acceptance",
        "reproduce",
        "rollback",
    ],
    chinese: &["验证", "测试", "验收", "复现", "回滚"],
};

/// These name a list that is not of steps.
const REMARKS: Keywords = Keywords {
    english: &[
        "risks",
        "assumptions",
        "alternatives",
        "options",
        "questions",
        "notes",
        "caveats",
    ],
    chinese: &["风险", "假设", "备选", "疑问", "注意"],
};

impl Keywords {
    /// Says whether `line` has one of the words. A numbered line is an item, and names no list.
    fn are_in(&self, line: &str) -> bool {
        let line = line.to_ascii_lowercase();
        let has_english = line
            .split(|c: char| !c.is_ascii_alphabetic())
            .any(|word| self.english.contains(&word));
        let has_word = has_english || self.chinese.iter().any(|word| line.contains(word));
        has_word && numbered_line(&line).is_none()
    }
}

/// What the line above a list says that the list is. A plan's steps are its lists of the first of
/// these kinds that it has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ListKind {
    Steps,
    Unnamed,
    /// Beside a numbered list, a checklist with no name is more likely of things to confirm.
    UnnamedChecklist,
    Verification,
    Remarks,
}

/// Says whether `line` announces a plan or its steps.
pub(crate) fn announces_plan(line: &str) -> bool {
    PLAN.are_in(line)
}

/// Groups `items` into lists, and returns the lists that are the plan's steps.
pub(crate) fn lists_of_steps<'a>(markdown: &str, items: &'a [Step]) -> Vec<&'a [Step]> {
    let lists = items.chunk_by(|_, next| !next.starts_list);
    let kind_of = |list: &[Step]| kind_of_list(markdown, &list[0]);

    let best_kind = lists.clone().map(kind_of).min();
    lists
        .filter(|list| Some(kind_of(list)) == best_kind)
        .collect()
}

fn kind_of_list(markdown: &str, first_item: &Step) -> ListKind {
    let before = markdown[..first_item.range.start].trim_end();
    let line = before.lines().next_back().unwrap_or_default();

    // The plan's own title says what the work is about, which may well be tests.
    let is_plan_title = line.starts_with("# ") && before.trim_start() == line;
    let is_label = line.chars().count() <= LABEL_CHARS && !is_plan_title;
    let is_labelled = |keywords: &Keywords| is_label && keywords.are_in(line);
    let is_phase = numbered_line(line).is_some() || PHASE.are_in(line);

    if is_labelled(&VERIFICATION) && !is_phase {
        ListKind::Verification
    } else if STEPS.are_in(line) {
        ListKind::Steps
    } else if is_labelled(&REMARKS) {
        ListKind::Remarks
    } else if is_labelled(&WORK) {
        ListKind::Steps
    } else if first_item.is_numbered {
        ListKind::Unnamed
    } else {
        ListKind::UnnamedChecklist
    }
}
