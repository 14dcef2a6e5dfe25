//! Tasks on npm packages.

use serde_json::json;
use toolchain::Package;

use super::project::Project;
use super::registries::NPM;
use super::script::{Script, edit, end_job, read, run, start_job, tick, write};
use super::user::chromium;

/// A published package lists its authors' linters and bundlers, which would take minutes to fetch.
const DROP_AUTHORS_TOOLS: &str = "npm pkg delete devDependencies scripts";

const DURATION_TEST: &str = "const assert = require('node:assert');
const test = require('node:test');
const throttle = require('./index.js');

test('the wait may be a duration', context => {
	context.mock.timers.enable({apis: ['Date', 'setTimeout'], now: 1e6});
	let calls = 0;
	const throttled = throttle(() => calls++, '2s');
	throttled();
	throttled();
	assert.equal(calls, 1);
	context.mock.timers.tick(2000);
	assert.equal(calls, 2);
});
";

#[tokio::test]
async fn a_feature_brings_a_new_npm_dependency() {
    let mut project = Project::of(Package::Npm("throttleit", "2.1.0"));
    project.shell(&format!(
        "{DROP_AUTHORS_TOOLS}; npm pkg set scripts.test='node --test'"
    ));
    project.commit_all_but(&["node_modules"]);

    let script = Script {
        request: "Let the wait be a duration such as '2s'. Use the ms package.",
        research: vec![
            read("index.js"),
            // Many tests of command-line tools would fail if the sandbox made Node.js warn.
            run(r#"echo "<$(node index.js 2>&1)>""#).prints("<>"),
            run("npm test").prints("fail 0"),
        ],
        plan: json!({
            "plan": "# Take a duration\n\n1. Add ms.\n2. Parse a string.\n3. Test it.",
            "files": ["package.json", "package-lock.json", "index.js", "test.js"],
            "checks": ["npm test"],
            "uses": {"domains": *NPM},
        }),
        work: vec![
            run("npm install ms@2.1.3").prints("added 1 package"),
            tick(1),
            edit(
                "index.js",
                "function throttle(function_, wait) {\n",
                "const ms = require('ms');\n\nfunction throttle(function_, wait) {\n\
                 \twait = typeof wait === 'string' ? ms(wait) : wait;\n\n",
            ),
            tick(2),
            write("test.js", DURATION_TEST),
            run("npm test").prints("pass 1"),
            tick(3),
        ],
    };
    let finished = project.complete(script).await;

    assert_eq!(finished.rehearsals(), ["passed"]);
    assert_eq!(finished.checks(), [(Some("passed"), "passed")]);
    assert_eq!(finished.contacted(), *NPM);
    assert!(
        project
            .file("package-lock.json")
            .contains("node_modules/ms")
    );
    assert!(project.shell("npm test").contains("pass 1"));
}

const ERROR_TEST: &str = "import assert from 'node:assert';
import test from 'node:test';
import invariant, { InvariantError } from './tiny-invariant';

test('a failure has a class of its own', () => {
  assert.throws(() => invariant(false, 'no'), InvariantError);
});
";

#[tokio::test]
async fn typescript_is_run_by_tsx() {
    let mut project = Project::of(Package::Npm("tiny-invariant", "1.3.3"));
    project.shell(&format!(
        "{DROP_AUTHORS_TOOLS}; npm install --save-dev tsx@4.20.3"
    ));
    project.commit_all_but(&["node_modules"]);
    let source = "src/tiny-invariant.ts";
    let loads = format!("npx tsx {source}");
    let tests = "npx tsx --test src/error.test.ts";

    let script = Script {
        request: "Throw an InvariantError, so that callers can catch just that.",
        research: vec![
            read(source),
            run(r#"npx tsx -e "import invariant from './src/tiny-invariant'; invariant(0, 'no')""#)
                .fails_with("Error: Invariant failed: no"),
        ],
        plan: json!({
            "plan": "# Throw an InvariantError\n\n1. Add the class, and throw it.\n2. Test it.",
            "files": [source, "src/error.test.ts"],
            "checks": [loads, tests],
        }),
        work: vec![
            edit(
                source,
                "= 'Invariant failed';\n",
                "= 'Invariant failed';\n\nexport class InvariantError extends Error {}\n",
            ),
            edit(source, "new Error(prefix)", "new InvariantError(prefix)"),
            edit(source, "new Error(value)", "new InvariantError(value)"),
            tick(1),
            write("src/error.test.ts", ERROR_TEST),
            run(tests).prints("pass 1"),
            tick(2),
        ],
    };
    let finished = project.complete(script).await;

    assert_eq!(finished.rehearsals(), ["passed", "failed"]);
    assert_eq!(
        finished.checks(),
        [(Some("passed"), "passed"), (Some("failed"), "passed")]
    );
    assert!(finished.contacted().is_empty());
    assert_eq!(finished.changed(), ["src/error.test.ts", source]);
}

#[tokio::test]
async fn a_dev_server_is_looked_at_by_chromium() {
    let mut project = Project::of_folder(Package::Npm("create-vite", "6.5.0"), "template-vanilla");
    project.shell("mv _gitignore .gitignore; npm pkg set devDependencies.vite=6.3.5");
    project.commit_all_but(&[]);
    let page = "http://localhost:5173/";
    let browser = format!("{} --headless", chromium().file_name().unwrap().display());
    // The style gets into the page only when the browser has run the dev server's scripts.
    let look = format!("{browser} --dump-dom {page} 2>/dev/null | grep -A1 '^.read-the-docs'");

    let script = Script {
        request: "The hint under the button is too faint. Fix it, and look at the page.",
        research: vec![read("package.json"), read("src/style.css")],
        plan: json!({
            "plan": "# Make the hint readable\n\n\
                1. Install the packages, and look at the page.\n\
                2. Give the hint the text's colour, and look again.",
            "files": ["src/style.css", "package-lock.json"],
            "checks": ["npm run build"],
            "uses": {"domains": *NPM},
        }),
        work: vec![
            run("npm install").prints("added "),
            start_job("npm run dev"),
            run(&format!("until curl -sf {page}; do sleep 0.2; done")).prints("/@vite/client"),
            run(&look).prints("color: #888;"),
            tick(1),
            edit("src/style.css", "color: #888;", "color: inherit;"),
            run(&look).prints("color: inherit;"),
            run(&format!("{browser} --screenshot=/tmp/page.png {page}")),
            run("head -c 4 /tmp/page.png | tail -c 3").prints("PNG"),
            end_job().prints("ready in"),
            tick(2),
        ],
    };
    let finished = project.complete(script).await;

    assert_eq!(finished.rehearsals(), ["needsAccess"]);
    assert_eq!(finished.checks(), [(None, "passed")]);
    // Chromium's own calls to its maker are neither among these nor among the refused.
    assert_eq!(finished.contacted(), *NPM);
    assert_eq!(finished.changed(), ["package-lock.json", "src/style.css"]);
    project.shell("grep -q 'read-the-docs{color:inherit}' dist/assets/*.css");
}

/// A colleague has pushed a branch with a failing test, and the user has fetched it.
const COLLEAGUES_BRANCH: &str = r#"git init -q --bare ~/origin.git
git remote add origin ~/origin.git
git push -qu origin main
git switch -qc spaces
echo "require('assert').equal(require('./')(' 2s '), 2000);" > test.js
git add test.js; git commit -qm 'Test a duration with spaces around it'
git push -q origin spaces
git switch -q main; git branch -qD spaces"#;

#[tokio::test]
async fn work_goes_on_from_a_remote_branch() {
    let mut project = Project::of(Package::Npm("ms", "2.1.3"));
    project.commit_all_but(&[]);
    project.shell(COLLEAGUES_BRANCH);

    let script = Script {
        request: "Switch to the branch spaces, make its test pass, and commit.",
        research: vec![
            run("git diff --stat main origin/spaces").prints("test.js"),
            run("git switch -q --detach origin/spaces && node test.js")
                .fails_with("AssertionError"),
            run("git branch --show-current").prints("main"),
        ],
        plan: json!({
            "plan": "# Allow spaces around a duration\n\n\
                1. Switch to the branch.\n2. Trim the text.\n3. Commit.",
            "files": ["index.js", "test.js"],
            "checks": ["node test.js"],
        }),
        work: vec![
            run("git switch spaces").prints("Switched to a new branch 'spaces'"),
            tick(1),
            read("index.js"),
            edit(
                "index.js",
                "str = String(str);",
                "str = String(str).trim();",
            ),
            run("node test.js"),
            tick(2),
            run("git commit -qam 'Allow spaces around a duration' && git status -sb")
                .prints("## spaces...origin/spaces [ahead 1]"),
            tick(3),
        ],
    };
    let finished = project.complete(script).await;

    assert_eq!(finished.checks(), [(Some("failed"), "passed")]);
    assert!(finished.contacted().is_empty());
    assert_eq!(
        project.shell("git status -sb"),
        "## spaces...origin/spaces [ahead 1]"
    );
}
