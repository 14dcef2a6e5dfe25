models-bad-base-url = 基础 URL“{ $url }”必须以 http:// 或 https:// 开头。
models-window-too-small = 上下文窗口至少为 { $tokens } 个 token。
models-name-missing = 模型需要一个名称。
models-bad-key = API 密钥含有空格或非 ASCII 字符。请重新复制。

models-key-refused = { $url } 拒绝了 API 密钥（HTTP { $status }）。请检查密钥。
models-not-found = { $url } 返回 HTTP 404。请检查基础 URL、API 类型和模型名称。
models-redirected = { $url } 重定向到了另一台服务器（HTTP { $status }），未向其发送任何内容。请直接使用那台服务器的 URL。
models-http-error = { $url } 返回 HTTP { $status }。
models-unreachable = 无法连接 { $url } 上的模型：
models-failed = { $url } 上的模型出错：
models-reply-broke-off = 来自 { $url } 的回复中途中断。
models-reply-too-long = 模型的回复超过了 8 MB 的上限。
