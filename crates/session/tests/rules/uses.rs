//! What a plan may list in `uses`, and the shapes in which it may come.

use protocol::*;
use serde_json::{Value, json};

use crate::scenario::{OWN_PORT, PLAN, Scenario, approval};

fn listed(uses: Value) -> Uses {
    let session = Scenario::proposing(json!({"uses": uses}));
    session.plan().uses.unwrap_or_default()
}

/// Returns the tool's error.
fn error(uses: Value) -> String {
    let session = Scenario::proposing(json!({"uses": uses}));
    assert_eq!(session.state.shared().plan, None, "{uses}");
    session.news().concat()
}

#[test]
fn a_domain_is_kept_as_the_proxy_will_see_it() {
    for (typed, kept) in [
        (" Files.Example.ORG. ", "files.example.org"),
        ("*.Example.co.uk", "*.example.co.uk"),
        ("*.github.io", "*.github.io"),
        ("bücher.example", "xn--bcher-kva.example"),
        ("mirror", "mirror"),
        ("192.0.2.1", "192.0.2.1"),
        ("0xc0.0.2.1", "192.0.2.1"),
        ("2001:DB8:0::1", "[2001:db8::1]"),
        ("[2001:db8::1]", "[2001:db8::1]"),
    ] {
        assert_eq!(
            listed(json!({"domains": [typed, kept, ""]})).domains,
            [kept]
        );
    }
}

#[test]
fn a_domain_that_anyone_can_be_under_is_too_wide() {
    for domain in [
        "*",
        "*.*",
        "**",
        "*.com",
        "*.COM.",
        "*.co.uk",
        "*.internal",
        "*.公司.cn",
        "*.any.ck",
    ] {
        let error = error(json!({"domains": [domain]}));
        assert!(error.contains("too wide"), "{error}");
    }
}

#[test]
fn a_malformed_domain_is_told_how_to_write_it() {
    let long = "a.".repeat(130) + "org";
    for domain in [
        "https://example.org",
        "example.org/path",
        "example.org:443",
        "user@example.org",
        "exa mple.org",
        "a.*.example.org",
        "*example.org",
        "*.*.example.org",
        "＊.com",
        "%2a.com",
        ".example.org",
        "a..org",
        "*.192.0.2.1",
        "192.0.2.0/24",
        ".",
        &long,
    ] {
        let error = error(json!({"domains": [domain]}));
        assert!(error.contains("such as example.org"), "{error}");
    }
}

#[test]
fn a_port_is_a_number_in_range_and_never_the_hosts_own() {
    for port in [
        json!(0),
        json!(65536),
        json!(-1),
        json!(1.5),
        json!("80-90"),
        json!("*"),
        json!("localhost:80"),
        json!({"port": 80}),
    ] {
        let error = error(json!({"ports": [port]}));
        assert!(error.contains("from 1 to 65535"), "{error}");
    }
    assert!(error(json!({"ports": [OWN_PORT]})).contains("Port 7420 is Countersign's own"));
}

#[test]
fn a_command_must_read_as_what_it_is() {
    let long = "a".repeat(2001);
    for command in [
        "make\nrm x",
        "make\u{1b}[2K",
        "make \u{202e}x",
        "ma\u{200b}ke",
        "make\u{a0}x",
        &long,
    ] {
        assert!(error(json!({"commands": [command]})).contains("cannot be listed"));
    }
    for command in ["*", "docker *", "npm run test:*", "bash", "sudo /bin/sh -c"] {
        assert!(error(json!({"commands": [command]})).contains("too wide"));
    }

    let fine = ["bash ci.sh", "psql -c 'select * from 表'", "rm build/*"];
    assert_eq!(listed(json!({"commands": fine})).commands, fine);
}

#[test]
fn each_list_has_a_limit() {
    let names = |count: usize| -> Vec<String> { (0..count).map(|n| format!("a{n}.org")).collect() };
    assert_eq!(listed(json!({"domains": names(100)})).domains.len(), 100);
    for uses in [
        json!({"domains": names(101)}),
        json!({"ports": (1..=21).collect::<Vec<u16>>()}),
        json!({"commands": names(21)}),
    ] {
        assert!(error(uses).contains("up to 100 domains, 20 ports and 20 commands"));
    }
}

#[test]
fn the_shapes_that_models_send_are_all_read() {
    let plain = json!({"domains": ["a.org", "b.org"], "ports": [80, 81], "commands": ["up a,b"]});
    for uses in [
        json!(plain.to_string()),
        json!({"domains": "a.org, b.org", "ports": "80, 81", "commands": "up a,b"}),
        json!({"domains": "a.org\nb.org", "ports": ["80", 81.0], "commands": "[\"up a,b\"]"}),
    ] {
        assert_eq!(listed(uses), listed(plain.clone()));
    }
    assert_eq!(listed(json!({"ports": 80, "domains": null})).ports, [80]);
    for nothing in [json!(null), json!([]), json!(""), json!({})] {
        assert!(listed(nothing).is_empty());
    }
    for unreadable in [
        json!({"hosts": ["a.org"]}),
        json!(["a.org"]),
        json!("a.org"),
    ] {
        assert!(error(unreadable).contains("must be an object"));
    }
}

#[test]
fn the_users_edits_are_held_to_the_same_rules() {
    let mut session = Scenario::proposing(json!({"uses": {"domains": ["a.org"]}}));
    let edit = |domain: &str| Review {
        edited: Some(Terms {
            markdown: PLAN.into(),
            uses: Some(Uses {
                domains: vec![domain.into()],
                ..Default::default()
            }),
            ..Default::default()
        }),
        consent: Some(Consent::default()),
        ..Default::default()
    };
    assert_eq!(session.refusal(approval(edit("*.org"))), Reason::Invalid);

    session.approve_with(edit("B.org"));
    assert_eq!(session.contract().granted().domains, ["b.org"]);
}

#[test]
fn a_script_edits_only_the_parts_that_it_sends() {
    let uses = json!({"domains": ["a.org"], "ports": [80]});
    let mut session = Scenario::proposing(json!({"files": ["a"], "checks": ["c"], "uses": uses}));
    let kept = [TermsPart::Markdown, TermsPart::Files, TermsPart::Domains];
    session.approve_with(Review {
        edited: Some(Terms {
            uses: Some(Uses::default()),
            ..Default::default()
        }),
        unedited: kept.map(i32::from).to_vec(),
        ..Default::default()
    });

    let plan = session.plan();
    assert_eq!(plan.markdown, PLAN);
    assert_eq!((plan.files.len(), plan.checks.len()), (1, 0));
    assert_eq!(plan.uses.unwrap().lines(), ["a.org"]);
}
