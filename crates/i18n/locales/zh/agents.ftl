agents-not-installed = 无法启动 { $title }。请在 Node.js 22 或更高版本下用 `npm install -g { $package }` 安装，然后点“继续”。
agents-cannot-start = 无法启动 { $title }。请检查它的命令，然后点“继续”。
agents-exited = { $title } 意外退出（{ $status }）。点“继续”会重新启动它。
agents-closed = { $title } 关闭了连接。点“继续”会重新启动它。
agents-bad-output = { $title } 输出了不属于 Agent Client Protocol 的内容，因此被结束。请检查它的命令和版本，然后点“继续”。
agents-unreadable-line = 有一行超过 16 MB，或者不是 UTF-8。

agents-silent = { $title } 已有 { $seconds } 秒没有响应，因此被结束。点“继续”会重新启动它。配置文件中的 `timeout_seconds` 可以延长等待时间。
agents-log-in-with = { $title } 尚未登录。请在主机的终端里运行 `{ $command }`，然后点“继续”。
agents-log-in = { $title } 尚未登录。请在主机的终端里登录，然后点“继续”。
agents-answered-with-error = { $title } 返回了错误。点“继续”可重试。
agents-turn-too-large = 智能体已被结束：一轮最多 { $replies } 步、同时 { $calls } 个调用、64 MB 文本。点“继续”会开始新的一轮。
agents-wrong-version = { $title } 不支持 Agent Client Protocol 第 1 版。请检查它的命令和版本。
agents-no-such-model = { $title } 没有模型 { $model }。请为会话另选一个。
agents-option-does-not-stay = { $title } 无法保持设置“{ $value }”，因此被结束。请检查它自己的设置。
