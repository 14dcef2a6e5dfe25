//! Text is drawn as it was written: emphasis, direction, formulas and diagrams.

use countersign_e2e::{Device, Reply, Scenario, Tab};

use crate::tour::audit;
use crate::{APPROVED, ASK};

const FLOWCHART: &str = "```mermaid
flowchart LR
    A[Request] --> B{Cached?}
    B -->|yes| C[返回缓存]
    B -->|no| D[(Database)]
    D --> C
    style D fill:#fde68a
```";

const TEXT: &str = r"**注意：**先备份

Cargo هو أداة البناء، شغّل `cargo run --release` أولا.

- الخطوة الأولى
- الخطوة الثانية

It costs $5 and $6, or \(a*b*c\) where $x_i^2 \le \frac{1}{2}$ and \(\text{<b>}\), not \(\nonsense{a*b*c}\).

$$
\begin{aligned}
f(x) &= \sum_{i=1}^{n} \frac{\sqrt{x_i}}{2} + \begin{pmatrix} 1 & 0 \\ 0 & 1 \end{pmatrix} \\
g(x) + 1 &= \begin{cases} 0 & \text{if } x < 0 \\ \textcolor{white}{x} & \text{otherwise} \end{cases}
\end{aligned}
$$
\[ \boxed{y} \tag{7} \]
\[ \begin{align} u &= \cancel{v} \end{align} \]
The library panics over \(\begin{cases} \color{red} x & y \end{cases}\).";

async fn has_diagrams(tab: &Tab, within: &str, count: usize) {
    tab.until_true(&format!(
        "[...document.querySelectorAll('{within} .diagram img')]\
         .filter((image) => image.naturalWidth > 0).length === {count}"
    ))
    .await;
}

async fn has_formula(tab: &Tab, within: &str, text: &str) {
    tab.until_true(&format!(
        "[...document.querySelectorAll('{within} math')].some((it) => it.textContent === '{text}')"
    ))
    .await;
}

#[tokio::test]
async fn a_reply_has_chinese_emphasis_arabic_formulas_and_diagrams_on_a_phone() {
    let too_large = format!("```mermaid\ngraph TD\n{}```", "A --> B\n".repeat(3000));
    let diagrams = format!("{FLOWCHART}\n\n```mermaid\nnot a diagram\n```");
    let replies = [
        Reply::to("Explain").says(&format!("{TEXT}\n\n{diagrams}")),
        Reply::to("More").says(&too_large),
    ];
    Scenario::run(replies, async |scenario| {
        let id = scenario.host.start_session("Explain").await;
        let tab = scenario.join(Device::PHONE, &id).await;

        tab.sees("strong: 注意：").await;
        tab.sees("It costs $5 and $6").await;
        tab.until_true(
            "[...document.querySelectorAll('.reply :is(p, li, p > code)')]\
             .slice(0, 6).map((it) => getComputedStyle(it).direction).join() \
             === 'ltr,rtl,ltr,rtl,rtl,ltr'",
        )
        .await;

        has_formula(&tab, ".reply", "a∗b∗c").await;
        has_formula(&tab, ".reply", "<b>").await;
        tab.sees(r"\nonsense{a*b*c}").await;
        tab.until_true("document.querySelectorAll('.formula.block').length === 3")
            .await;
        tab.until_true("!!document.querySelector('.formula.block mtd.to-right')")
            .await;

        has_diagrams(&tab, ".reply", 1).await;
        tab.sees("could not be drawn").await;
        tab.sees("not a diagram").await;
        // The diagram is too wide for a phone, and scrolls before its labels get too small.
        tab.until_true(
            "[...document.querySelectorAll('.picture')].every((box) => \
             box.scrollWidth > box.clientWidth && \
             box.lastChild.width >= 0.79 * box.lastChild.getAttribute('width'))",
        )
        .await;
        audit(&tab, "written-text").await;

        tab.send("More").await;
        tab.until_true("document.body.innerText.split('could not be drawn').length === 3")
            .await;

        scenario.kill_host().await;
        tab.until_true("!document.body.innerText.includes('could not be drawn')")
            .await;
        has_diagrams(&tab, ".reply", 1).await;
        tab.click_selector(".diagram summary").await;
        tab.sees("A[Request] --> B{Cached?}").await;
    })
    .await;
}

#[tokio::test]
async fn a_plan_its_steps_its_revision_and_its_report_have_their_figures_drawn() {
    let plan = format!(
        "# Cache it\n\n{FLOWCHART}\n\n1. Keep \\(n^2\\) entries.\n2. Ask the cache first.\n\n   \
         ```mermaid\n   sequenceDiagram\n   participant S as Server\n   \
         S->>Cache: get\n   Cache-->>S: hit\n   ```"
    );
    let replies = [
        Reply::to(ASK).plans(&plan),
        Reply::to("Misses").plans(&plan.replace("hit", "miss")),
        Reply::to(APPROVED).says("It takes \\(O(1)\\).\n\n```mermaid\ngraph TD\nA --> B\n```"),
    ];
    Scenario::run(replies, async |scenario| {
        let (tab, _) = scenario.begin_planning(ASK).await;
        has_diagrams(&tab, ".sheet .plan-text", 1).await;
        has_diagrams(&tab, ".sheet .steps", 1).await;
        has_formula(&tab, ".sheet .steps", "n2").await;
        audit(&tab, "plan-figures").await;

        tab.send("Misses").await;
        tab.until_true(
            "document.querySelector('.steps details[open] ins')?.textContent === 'miss' && \
             document.querySelector('.steps .diagram img').src.includes('%3Emiss%3C')",
        )
        .await;

        tab.approve().await;
        has_diagrams(&tab, ".summary", 1).await;
        has_formula(&tab, ".summary", "O(1)").await;
        tab.unfold("The plan as approved").await;
        has_diagrams(&tab, "[aria-label=Report] .plan-text", 2).await;
        has_formula(&tab, "[aria-label=Report] .checklist", "n2").await;
    })
    .await;
}
