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

agents-cannot-confine = 未启动 { $title }，因为无法为它建立沙箱：{ $cause }。
agents-cannot-prepare = 未启动 { $title }，因为无法准备它的文件夹、登录信息或端口：{ $cause }。点“继续”可重试。
agents-no-home = 主机没有主目录
agents-refused-domains = 沙箱拒绝了它到 { $domains } 的连接。
agents-sandbox-remedy = { $title } 在沙箱中运行。如果问题出在这里，请在配置文件的 `[agents.{ $name }]` 下用 `domains` 或 `ports` 列出它需要的域名或端口，然后重启 Countersign。在那里设置 `sandbox = false`，则只监视它而不加限制。
agents-tools-not-reached = Countersign 的工具未能送达 { $title }，因此它无法列出计划的文件和检查、勾选步骤或申请修订。请确认它支持 MCP 服务器，且没有另一个名为“countersign”的服务器。
agents-guard-note = 沙箱进行了干预。{ $note }
agents-refused-write = 沙箱拒绝了对 { $paths } 的写入。智能体工作所需的文件夹可以加到 Countersign 配置的 `sandbox.writable` 下。
agents-refused-path = 沙箱中看不到 { $paths }。可以把路径加到 Countersign 配置的 `sandbox.readable` 下。
agents-refused-variable = 沙箱不会传递 { $names }，因为它看起来像凭据。可以把它列在 Countersign 配置的 `sandbox.variables` 下。
agents-refused-port = 沙箱阻止了它访问主机回环地址上的端口 { $ports }，该端口上有服务在监听。
