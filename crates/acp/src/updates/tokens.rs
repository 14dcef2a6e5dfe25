//! The tokens that an agent reports for a prompt.

use protocol::Usage;
use serde_json::Value;

/// Adds the counts in the response to a prompt to `total`.
pub(super) fn add_tokens(total: &mut Usage, response: &Value) {
    let count = |key: &str| response["usage"][key].as_u64().unwrap_or(0);

    // The protocol counts what the cache read and wrote apart from the rest of the input.
    let cached = count("cachedReadTokens");
    let input = count("inputTokens")
        .saturating_add(cached)
        .saturating_add(count("cachedWriteTokens"));
    // Agents differ on whether the output includes the reasoning, but the total always does.
    let output = count("outputTokens").max(count("totalTokens").saturating_sub(input));

    total.input = total.input.saturating_add(input);
    total.cached = total.cached.saturating_add(cached);
    total.output = total.output.saturating_add(output);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_cache_counts_as_input_and_reasoning_counts_once_as_output() {
        for output in [7, 10] {
            let usage = json!({
                "inputTokens": 100, "cachedReadTokens": 800, "cachedWriteTokens": 100,
                "outputTokens": output, "thoughtTokens": 3, "totalTokens": 1010,
            });
            let mut total = Usage::default();
            add_tokens(&mut total, &json!({"usage": usage}));

            assert_eq!((total.input, total.cached, total.output), (1000, 800, 10));
        }
    }
}
