models-bad-base-url = 基础 URL“{ $url }”必须以 http:// 或 https:// 开头。
models-window-too-small = 上下文窗口至少为 { $tokens } 个 token。
models-name-missing = 模型需要一个名称。
models-bad-key = API 密钥含有空格或非 ASCII 字符。请重新复制。

models-key-refused = { $url } 拒绝了 API 密钥（HTTP { $status }）。请检查密钥。
models-not-found = { $url } 返回 HTTP 404。请检查基础 URL（通常以 /v1 结尾）、API 类型和模型名称。
models-redirected = { $url } 重定向到了另一台服务器（HTTP { $status }），未向其发送任何内容。请直接使用那台服务器的 URL。
models-http-error = { $url } 返回 HTTP { $status }。
models-server-down = { $url } 返回 HTTP { $status }：服务商宕机或过载，或者代理无法连接到它。
models-unreachable = 无法连接 { $url } 上的模型：
models-failed = { $url } 上的模型出错：
models-reply-broke-off = 来自 { $url } 的回复中途中断。
models-reply-too-long = 模型的回复超过了 8 MB 的上限。
models-no-listing = { $url } 没有返回模型列表。请检查基础 URL，或直接输入模型名称。
models-raise-servers-window = 这个窗口大小由服务器报告。要调大它，Ollama 请设置 OLLAMA_CONTEXT_LENGTH，LM Studio 请设置模型的上下文长度，llama.cpp 请使用 -c。

models-outlasting = 模型持续出错。计划会继续重试，最长一小时，模型恢复后自动继续。
models-minutes-left = 若再持续 { $minutes } 分钟，会话将暂停。
models-images-left-out = { $model } 未接受 { $count } 张图片，之后发给它的请求不再包含这些图片。
models-reasoning-left-out = { $model } 未接受它自己先前的推理内容，之后发给它的请求不再包含这些内容。

models-list = 列出服务商的模型
models-listed = 服务商的模型
models-choose = 请选择…
models-none-listed = 服务商没有列出任何模型。
models-listed-window = { $tokens } 个 token
models-listed-prices = 每百万 token 输入 ${ $input }，输出 ${ $output }
models-window-detail = 留空则由主机向服务器查询。
models-cost = 费用
models-cost-partial = 至少 { $cost }
