//! The domains and credentials of the clouds that serve models. A preset adds one only if the user
//! has switched it on, since those credentials are good for much more than a model.

use super::survey::Survey;

const AWS_CREDENTIALS: [&str; 4] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
];

/// Adds Amazon Bedrock, in the region that the agent's settings or else the variables name.
pub(super) fn add_bedrock(survey: &mut Survey<'_>, region: Option<&str>) {
    let region = region.map(str::to_owned);
    let region = region
        .or_else(|| survey.setting("AWS_REGION"))
        .or_else(|| survey.setting("AWS_DEFAULT_REGION"))
        .unwrap_or_else(|| "us-east-1".to_owned());

    for service in ["bedrock", "bedrock-runtime", "sts"] {
        survey.open(&format!("{service}.{region}.amazonaws.com"));
    }
    survey.open(&format!("bedrock-mantle.{region}.api.aws"));
    for name in AWS_CREDENTIALS {
        survey.pass(name);
    }
}

/// Adds Google's Vertex AI.
pub(super) fn add_vertex(survey: &mut Survey<'_>, region: Option<&str>) {
    survey.open("aiplatform.googleapis.com");
    survey.open("oauth2.googleapis.com");
    if let Some(region) = region.filter(|region| *region != "global") {
        survey.open(&format!("{region}-aiplatform.googleapis.com"));
    }
    survey.show_file_in("GOOGLE_APPLICATION_CREDENTIALS");
}
