//! Reads plans in the many forms that models write them.

use countersign_outline::{looks_like_plan, steps, without};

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
fn other_replies_are_not_plans() {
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
    for (work, verification) in [
        ("## Implementation", "## Verification steps"),
        ("## Changes", "**Steps to test:**"),
        ("# Fix the test", "## Testing"),
        ("## 修改", "## 验证步骤"),
    ] {
        assert_eq!(
            titles(&format!(
                "{work}\n1. a\n2. b\n3. c\n\n{verification}\n1. x\n2. y"
            )),
            ["a", "b", "c"],
            "{verification}"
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

#[test]
fn a_lone_numbered_heading_ends_where_the_list_under_it_starts() {
    let plan = "## 1. Prepare\n\n1. a\n2. b\n";

    assert_eq!(titles(plan), ["Prepare", "a", "b"]);
    assert_eq!(steps(plan)[0].body(plan).trim(), "Prepare");
    assert_eq!(without(plan, &[1]), "## 1. Prepare\n\n2. b\n");
}
