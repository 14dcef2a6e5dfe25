//! Tasks on Python packages.

use countersign_e2e::Server;
use reqwest::Url;
use serde_json::json;
use toolchain::Package;

use super::project::Project;
use super::registries::PIP;
use super::script::{Script, edit, read, run, tick, write};

#[tokio::test]
async fn a_bug_is_fixed_with_pytest_in_a_fresh_environment() {
    let mut project = Project::of(Package::Python("inflection", "0.5.1"));
    project.commit_all_but(&[".venv", "__pycache__", ".pytest_cache"]);
    let check = ".venv/bin/python -m pytest -q";

    let script = Script {
        request: "camelize('', False) crashes. Fix it.",
        research: vec![
            read("inflection/__init__.py"),
            read("test_inflection.py"),
            run(r#"python3 -c "import inflection; inflection.camelize('', False)""#)
                .fails_with("IndexError"),
        ],
        plan: json!({
            "plan": "# Let camelize take an empty string\n\n\
                1. Install pytest in a new environment.\n\
                2. Add a test that fails.\n\
                3. Slice the string instead of indexing it.",
            "files": ["inflection/__init__.py", "test_inflection.py"],
            "checks": [check],
            "uses": {"domains": *PIP},
        }),
        work: vec![
            run("python3 -m venv .venv && .venv/bin/pip install pytest==8.3.5")
                .prints("Successfully installed"),
            tick(1),
            edit(
                "test_inflection.py",
                "def test_camelize_with_underscores():",
                "def test_camelize_with_lower_takes_an_empty_string():\n    \
                 assert '' == inflection.camelize('', False)\n\n\n\
                 def test_camelize_with_underscores():",
            ),
            run(check).fails_with("1 failed"),
            tick(2),
            edit(
                "inflection/__init__.py",
                "string[0].lower()",
                "string[:1].lower()",
            ),
            run(check).prints(" passed"),
            tick(3),
        ],
    };
    let finished = project.complete(script).await;

    // The check lacks only what the plan is about to install, so it is not "already failing".
    assert_eq!(finished.rehearsals(), ["needsAccess"]);
    assert_eq!(finished.checks(), [(None, "passed")]);
    assert_eq!(finished.contacted(), *PIP);
    assert_eq!(
        finished.changed(),
        ["inflection/__init__.py", "test_inflection.py"]
    );
    // The environment works outside the sandbox too.
    project.shell(&format!("{check} -k empty_string"));
}

#[tokio::test]
async fn a_check_that_fails_today_is_fixed_by_the_work() {
    let mut project = Project::of(Package::Python("frozendict", "1.2"));
    project.commit_all_but(&["__pycache__"]);
    let check = r#"python3 -c "from frozendict import frozendict; print(frozendict(a=1))""#;

    let script = Script {
        request: "This cannot be imported since Python 3.10. Fix it.",
        research: vec![
            run(check).fails_with("no attribute 'Mapping'"),
            read("frozendict/__init__.py"),
        ],
        plan: json!({
            "plan": "# Import on Python 3.10\n\n1. Take `Mapping` from `collections.abc`.",
            "files": ["frozendict/__init__.py"],
            "checks": [check],
        }),
        work: vec![
            edit(
                "frozendict/__init__.py",
                "import collections\n",
                "import collections.abc\n",
            ),
            edit(
                "frozendict/__init__.py",
                "(collections.Mapping)",
                "(collections.abc.Mapping)",
            ),
            run(check).prints("<frozendict {'a': 1}>"),
            tick(1),
        ],
    };
    let finished = project.complete(script).await;

    assert_eq!(finished.rehearsals(), ["failed"]);
    assert_eq!(finished.checks(), [(Some("failed"), "passed")]);
    assert!(finished.contacted().is_empty());
    assert_eq!(project.shell(check), "<frozendict {'a': 1}>");
}

const PARALLEL: &str = r#""""Checks many files at once."""
import multiprocessing

from pyflakes.api import checkPath


def checkPaths(paths, jobs):
    """Return the number of warnings in all of the files."""
    with multiprocessing.get_context('forkserver').Pool(jobs) as pool:
        return sum(pool.map(checkPath, paths))
"#;

const PARALLEL_TEST: &str = r#"import pathlib
import tempfile
import unittest

from pyflakes.parallel import checkPaths


class TestParallel(unittest.TestCase):
    def test_warnings_are_added_up(self):
        with tempfile.TemporaryDirectory() as folder:
            paths = [pathlib.Path(folder, name) for name in 'abc']
            for path in paths:
                path.write_text('import os\n')
            self.assertEqual(checkPaths(map(str, paths), jobs=2), 3)
"#;

#[tokio::test]
async fn a_pool_of_workers_is_started_by_a_forkserver() {
    let mut project = Project::of(Package::Python("pyflakes", "3.2.0"));
    project.commit_all_but(&["__pycache__"]);
    let old_tests = "python3 -m unittest pyflakes.test.test_imports";
    let new_test = "python3 -m unittest pyflakes.test.test_parallel";
    let trial = "python3 -c \"import multiprocessing as m; from pyflakes.api import checkPath; \
        print(m.get_context('forkserver').Pool(2).map(checkPath, ['pyflakes/api.py']))\"";

    let script = Script {
        request: "Add a function that checks files in parallel. It must not fork.",
        research: vec![
            read("pyflakes/api.py"),
            run(old_tests).prints("OK"),
            run(trial).prints("[0]"),
        ],
        plan: json!({
            "plan": "# Check files in parallel\n\n\
                1. Add `checkPaths`, on a forkserver's pool.\n\
                2. Test it.",
            "files": ["pyflakes/parallel.py", "pyflakes/test/test_parallel.py"],
            "checks": [old_tests, new_test],
        }),
        work: vec![
            write("pyflakes/parallel.py", PARALLEL),
            tick(1),
            write("pyflakes/test/test_parallel.py", PARALLEL_TEST),
            run(new_test).prints("OK"),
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
    assert_eq!(project.file("pyflakes/parallel.py"), PARALLEL);
}

const RESPOND_JSON: &str = r#"    async def respond_json(self, value: object) -> None:
        """
        respond_json replies with a value as JSON.
        """
        await self.respond(json.dumps(value).encode())

    async def ack(self) -> None:"#;

const RESPOND_JSON_TEST: &str = r#"import os
import unittest

import nats


class RespondJsonTest(unittest.IsolatedAsyncioTestCase):
    async def test_the_reply_is_json(self):
        client = await nats.connect(os.environ['NATS_URL'], allow_reconnect=False)

        async def answer(message):
            await message.respond_json({'sum': 3})

        await client.subscribe('add', cb=answer)
        reply = await client.request('add', b'1 2', timeout=30)
        await client.close()
        self.assertEqual(reply.data, b'{"sum": 3}')
"#;

#[tokio::test]
async fn a_client_is_tested_against_a_service_on_the_hosts_loopback() {
    let service = Server::nats().await;
    let port = Url::parse(&service.url.borrow()).unwrap().port().unwrap();
    let mut project = Project::of(Package::Python("nats-py", "2.9.0"));
    project.commit_all_but(&["__pycache__"]);
    let url = format!("nats://127.0.0.1:{port}");
    let connects = format!(
        "python3 -c \"import asyncio, nats; \
         asyncio.run(nats.connect('{url}', allow_reconnect=False))\""
    );
    let new_test = format!("NATS_URL={url} python3 -m unittest tests.test_respond");

    let script = Script {
        request: "Add Msg.respond_json, and test it against the NATS server that I have running.",
        research: vec![read("nats/aio/msg.py"), run("python3 -c 'import nats'")],
        plan: json!({
            "plan": "# Reply with JSON\n\n1. Add `respond_json`.\n2. Test it against the server.",
            "files": ["nats/aio/msg.py", "tests/test_respond.py"],
            "checks": [connects, new_test],
            "uses": {"ports": [port]},
        }),
        work: vec![
            edit(
                "nats/aio/msg.py",
                "    async def ack(self) -> None:",
                RESPOND_JSON,
            ),
            tick(1),
            write("tests/test_respond.py", RESPOND_JSON_TEST),
            run(&new_test).prints("OK"),
            tick(2),
        ],
    };
    let finished = project.complete(script).await;

    assert_eq!(finished.rehearsals(), ["needsAccess", "failed"]);
    assert_eq!(
        finished.checks(),
        [(None, "passed"), (Some("failed"), "passed")]
    );
    assert_eq!(
        finished.report["access"]["contacted"],
        json!([{"domain": "127.0.0.1", "port": port}])
    );
    // The service has logged one request from the model's run and one from the check.
    let log = String::from_utf8(service.files().concat()).unwrap();
    assert_eq!(log.matches("[PUB add ").count(), 2, "{log}");
}
