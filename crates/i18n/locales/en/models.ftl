# Settings that cannot work.

models-bad-base-url = The base URL "{ $url }" must start with http:// or https://.
models-window-too-small = The context window must be at least { $tokens } tokens.
models-name-missing = The model needs a name.
models-bad-key = The API key has a space or a character that is not ASCII. Copy it again.

# Requests that failed. The provider's own words may follow each of these.

models-key-refused = { $url } refused the API key (HTTP { $status }). Check the key.
models-not-found = { $url } answered HTTP 404. Check the base URL, the API and the model's name.
models-redirected = { $url } redirects to another server (HTTP { $status }), which is sent nothing. Use that server's URL instead.
models-http-error = { $url } answered HTTP { $status }.
models-unreachable = The model at { $url } could not be reached:
models-failed = The model at { $url } failed:
models-reply-broke-off = The reply from { $url } broke off before its end.
models-reply-too-long = The model's reply went past the limit of 8 MB.
