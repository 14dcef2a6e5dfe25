//! A script's own version of a plan, and the review that it stands for.
//!
//! A repeated request must make the very same command, whatever has become of the plan. So nothing
//! is filled in from the plan here: the review only names the parts that the script left out.

use std::num::NonZeroU16;

use protocol::{Consent, Refusal, Review, Terms, TermsPart, shorten};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::invalid_request;

/// The user's own version of a plan, which takes the plan's place. For each field that is absent,
/// the plan's own stays, but at least one must be given.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct Edited {
    pub markdown: Option<String>,
    /// The paths or globs that may change.
    pub files: Option<Vec<String>>,
    /// The shell commands that must pass.
    pub checks: Option<Vec<String>>,
    pub uses: Option<EditedUses>,
}

/// The user's own version of a plan's access. For each list that is absent, the plan's own stays.
/// With no list at all, the plan gets no access.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct EditedUses {
    /// The domains that commands, checks and `WebFetch` may reach.
    pub domains: Option<Vec<String>>,
    /// The ports of the host's own loopback that commands and checks may reach.
    #[schemars(with = "Option<Vec<NonZeroU16>>")]
    pub ports: Option<Vec<Value>>,
    /// The exact command lines that run outside the sandbox. Giving them here grants them. Those
    /// that only the plan lists ask when they run.
    pub commands: Option<Vec<String>>,
}

impl TryFrom<Edited> for Review {
    type Error = Refusal;

    fn try_from(edited: Edited) -> Result<Self, Refusal> {
        let mut review = Self::default();
        let mut terms = Terms {
            markdown: take_part(&mut review, TermsPart::Markdown, edited.markdown),
            files: take_part(&mut review, TermsPart::Files, edited.files),
            checks: take_part(&mut review, TermsPart::Checks, edited.checks),
            uses: None,
        };

        let parts_besides_uses = [TermsPart::Markdown, TermsPart::Files, TermsPart::Checks];
        match edited.uses {
            Some(uses) => terms.uses = Some(take_uses(&mut review, uses)?),
            None if review.unedited().eq(parts_besides_uses) => {
                return Err(invalid_request(
                    "edited must have markdown, files, checks or uses",
                ));
            }
            None => {}
        }

        review.edited = Some(terms);
        Ok(review)
    }
}

/// Returns the access that the script gave, and has the review consent to its commands.
fn take_uses(review: &mut Review, uses: EditedUses) -> Result<protocol::Uses, Refusal> {
    // A script that wants the plan's access leaves `uses` out, so an empty one asks for none.
    if uses.domains.is_none() && uses.ports.is_none() && uses.commands.is_none() {
        return Ok(protocol::Uses::default());
    }

    let domains = take_part(review, TermsPart::Domains, uses.domains);
    let ports = take_part(review, TermsPart::Ports, uses.ports);
    let commands = take_part(review, TermsPart::Commands, uses.commands);
    review.consent = consent_to(&commands);
    Ok(protocol::Uses {
        domains,
        ports: ports.iter().map(parse_port).collect::<Result<_, _>>()?,
        commands,
    })
}

/// Returns what the script gave for a part. If it gave nothing, the review says so.
fn take_part<T: Default>(review: &mut Review, part: TermsPart, given: Option<T>) -> T {
    if given.is_none() {
        review.push_unedited(part);
    }
    given.unwrap_or_default()
}

fn parse_port(value: &Value) -> Result<u32, Refusal> {
    match NonZeroU16::deserialize(value) {
        Ok(port) => Ok(port.get().into()),
        Err(_) => Err(invalid_request(format!(
            "a port must be a whole number from 1 to 65535, and {} is not",
            shorten(&value.to_string(), 40)
        ))),
    }
}

/// Returns the consent that a script gives by repeating commands. Domains and ports need none.
pub(crate) fn consent_to(commands: &[String]) -> Option<Consent> {
    if commands.is_empty() {
        return None;
    }
    let commands = commands.iter().map(|command| command.trim().to_owned());
    Some(Consent {
        commands: commands.collect(),
    })
}
