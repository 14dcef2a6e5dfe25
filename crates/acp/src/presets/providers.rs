//! Where opencode's providers are, and which variables hold their keys.

use std::collections::BTreeMap;

use serde_json::Value;

use super::settings::members;

/// The usual providers, each with its key's variables and its URLs. opencode's own catalogue lists
/// hundreds more, but leaves out the URL of those that have a library of their own.
#[rustfmt::skip]
const USUAL: [(&str, &[&str], &[&str]); 23] = [
    ("anthropic", &["ANTHROPIC_API_KEY"], &["https://api.anthropic.com"]),
    ("azure", &["AZURE_API_KEY"], &["https://${AZURE_RESOURCE_NAME}.openai.azure.com"]),
    ("cerebras", &["CEREBRAS_API_KEY"], &["https://api.cerebras.ai"]),
    ("cohere", &["COHERE_API_KEY"], &["https://api.cohere.com"]),
    ("deepinfra", &["DEEPINFRA_API_KEY"], &["https://api.deepinfra.com"]),
    ("deepseek", &["DEEPSEEK_API_KEY"], &["https://api.deepseek.com"]),
    ("fireworks-ai", &["FIREWORKS_API_KEY"], &["https://api.fireworks.ai"]),
    ("github-copilot", &["GITHUB_TOKEN"], &["https://api.githubcopilot.com"]),
    ("google", &["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"],
        &["https://generativelanguage.googleapis.com"]),
    ("groq", &["GROQ_API_KEY"], &["https://api.groq.com"]),
    ("huggingface", &["HF_TOKEN"], &["https://router.huggingface.co"]),
    ("lmstudio", &["LMSTUDIO_API_KEY"], &["http://127.0.0.1:1234"]),
    ("minimax", &["MINIMAX_API_KEY"], &["https://api.minimax.io"]),
    ("mistral", &["MISTRAL_API_KEY"], &["https://api.mistral.ai"]),
    ("moonshotai", &["MOONSHOT_API_KEY"], &["https://api.moonshot.ai"]),
    ("openai", &["OPENAI_API_KEY"], &["https://api.openai.com"]),
    ("opencode", &["OPENCODE_API_KEY"], &["https://opencode.ai"]),
    ("openrouter", &["OPENROUTER_API_KEY"], &["https://openrouter.ai"]),
    ("perplexity", &["PERPLEXITY_API_KEY"], &["https://api.perplexity.ai"]),
    ("togetherai", &["TOGETHER_API_KEY"], &["https://api.together.xyz"]),
    ("vercel", &["AI_GATEWAY_API_KEY"], &["https://ai-gateway.vercel.sh"]),
    ("xai", &["XAI_API_KEY"], &["https://api.x.ai"]),
    ("zai", &["ZHIPU_API_KEY"], &["https://api.z.ai"]),
];

/// One provider of models.
#[derive(Clone, Default)]
pub(super) struct Provider {
    /// The variables that it may take its key from.
    pub variables: Vec<String>,
    /// Its URLs, in which `${NAME}` stands for a variable.
    pub urls: Vec<String>,
}

/// Returns the usual providers and those of a catalogue, by their ids.
pub(super) fn known(catalogue: &Value) -> BTreeMap<String, Provider> {
    let mut providers: BTreeMap<String, Provider> = BTreeMap::new();
    for (id, variables, urls) in USUAL {
        let provider = providers.entry(id.to_owned()).or_default();
        provider.variables = variables.iter().map(ToString::to_string).collect();
        provider.urls = urls.iter().map(ToString::to_string).collect();
    }

    for (id, entry) in members(catalogue) {
        let provider = providers.entry(id.clone()).or_default();
        let variables = entry["env"].as_array().into_iter().flatten();
        let variables = variables.filter_map(Value::as_str).map(str::to_owned);
        provider.variables.extend(variables);
        provider
            .urls
            .extend(entry["api"].as_str().map(str::to_owned));
    }
    providers
}
