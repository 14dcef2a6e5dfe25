# Settings that cannot work.

models-bad-base-url = The base URL "{ $url }" must start with http:// or https://.
models-window-too-small = The context window must be at least { $tokens } tokens.
models-name-missing = The model needs a name.
models-bad-key = The API key has a space or a character that is not ASCII. Copy it again.

# Requests that failed. The provider's own words may follow each of these.

models-key-refused = { $url } refused the API key (HTTP { $status }). Check the key.
models-not-found = { $url } answered HTTP 404. Check the base URL, which often ends in /v1, the API and the model's name.
models-redirected = { $url } redirects to another server (HTTP { $status }), which is sent nothing. Use that server's URL instead.
models-http-error = { $url } answered HTTP { $status }.
models-server-down = { $url } answered HTTP { $status }: the provider is down or overloaded, or a proxy cannot reach it.
models-unreachable = The model at { $url } could not be reached:
models-failed = The model at { $url } failed:
models-reply-broke-off = The reply from { $url } broke off before its end.
models-reply-too-long = The model's reply went past the limit of 8 MB.
models-no-listing = { $url } did not answer with a list of models. Check the base URL, or type the model's name.
models-raise-servers-window = That window is the one that the server reports. To raise it, set OLLAMA_CONTEXT_LENGTH for Ollama, the model's context length in LM Studio, or -c for llama.cpp.

# Requests that go on in spite of a failure.

models-outlasting = The model is failing. The plan keeps trying for up to an hour, and goes on by itself when the model answers.
models-minutes-left = The session pauses if this lasts another { $minutes } min.
models-images-left-out = { $model } did not accept { $count ->
        [1] an image, so that is
       *[other] { $count } images, so those are
    } left out of its requests.
models-reasoning-left-out = { $model } did not accept its own earlier reasoning, so that is left out of its requests.

# Finding a model, and what it costs.

models-list = List the provider's models
models-listed = The provider's models
models-choose = Choose one…
models-none-listed = The provider lists no models.
models-listed-window = { $tokens } tokens
models-listed-prices = ${ $input } in and ${ $output } out per million
models-window-detail = Leave this empty, and the host asks the server.
models-cost = Cost
models-cost-partial = At least { $cost }
