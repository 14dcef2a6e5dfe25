## Commands

session-unknown-command = 此主机不支持该命令。请更新主机。
session-already-exists = 该会话已存在。
session-agent-is-working = 智能体正在工作。请停止它或稍等。
session-request-changes-nothing = 该请求没有任何改动。
session-empty-title = 标题不能为空。
session-no-worktree = 此会话没有工作树。
session-cannot-steer = 这个智能体不支持插话。消息仍在队列中，将单独作为一轮处理。
session-nothing-to-compact = 还没有可压缩的内容。

## Runs

session-empty-reply = 模型的回复为空。
session-calls-as-text = 模型把工具调用写成了文本，因此什么都没有运行。请检查其服务器的对话模板，或选择其他模型。
session-no-limit-to-await = 会话已不再等待限额重置。

## Approvals

session-unknown-verdict = 必须选择允许、拒绝或回答。
session-unknown-permissions = 权限必须是 ask、workspace 或 full。
session-too-many-grants = 每个工作区最多可始终允许 { $count } 项，每项不超过 { $bytes } 字节。请仅允许这一次。

## Plans

session-unknown-decision = 决定必须是 execute、revise、reject 或 abandon。
session-reply-is-not-offered = 只有计划模式下的最新回复可以用作计划。
session-bad-plan-text = 计划必须是 Markdown 文本，不能为空，也不能超过 1 MB。
session-too-many-files = 计划最多列出 { $count } 个文件，每项不超过 { $bytes } 字节。
session-too-many-checks = 计划最多列出 { $count } 项检查，每项不超过 { $bytes } 字节。
session-file-outside-workspace = “{ $file }”在工作区之外。请只列出工作区内的文件。
session-not-the-approved-plan = 这不是最近批准的计划。
session-plan-mode-is-on = 计划模式已开启。关闭后才能继续执行已批准的计划。
session-no-such-check = 已批准的计划中没有检查“{ $command }”。请按计划中的原文指定。

## A plan's access

session-bad-uses = “uses”必须是对象，且只能包含“domains”“ports”和“commands”这三个列表。
session-too-many-uses = 计划最多使用 { $domains } 个域名、{ $ports } 个端口和 { $commands } 条命令。
session-bad-domain = “{ $domain }”不是域名。请只写名称或地址，例如 example.org 或 *.example.org，不要带协议、端口、路径或空格。本机的端口请列在端口一栏。
session-domain-too-wide = “{ $domain }”范围过大。请逐个列出域名，或只列同一所有者名下的域名，例如 *.example.org。
session-bad-port = “{ $port }”不是端口。请填写 1 到 65535 之间的数字。
session-own-port = 端口 { $port } 是 Countersign 自己的端口，计划不能使用。请将其删去。
session-bad-listed-command = 无法列出“{ $command }”。请写成一行，不超过 { $bytes } 字节，且不含控制字符或不可见字符。
session-listed-command-too-wide = “{ $command }”范围过大。请写出要运行的完整命令行，不要用通配模式，也不要只写一个 shell。
session-not-for-plan = 此项与域名无关，或当前没有正在执行的计划，因此无法为计划允许。请仅允许这一次。

## Rewinds and forks

session-no-such-message = 对话中没有这条消息。
session-no-such-turn = 对话中没有这一轮。
session-no-such-rewind = 对话中没有这次回退。
session-turn-has-no-checkpoint = 该轮没有检查点，因此只能回退对话。
session-rewind-needs-target = 回退需要指定轮次，并选择文件、对话或两者。
session-restore-interrupted = 主机在恢复文件时停止，部分文件可能未恢复。
