export-note-with-tools = 导出自 Countersign，包含工具的参数和结果。已知密钥已遮盖。
export-note-redacted = 导出自 Countersign。不含工具的参数和结果，已知密钥已遮盖。

export-user = 用户
export-steer = 插话
export-agent = 智能体
export-plan = 计划
export-tasks = 步骤
export-report = 报告
export-question = 问题
export-amendment = 修改计划的请求
export-connection = 连接
export-context = 上下文
export-tool = 工具：{ $name }
export-tool-failed = 工具：{ $name }（失败）

export-allowed = 已允许
export-allowed-for-plan = 已在此计划中允许
export-allowed-always = 已在此工作区始终允许
export-denied = 已拒绝
export-undecided = 未决定

export-check-waived = { $command }（已豁免）
export-check-already-failing = { $command }（原本就失败）
export-check-broken = { $command }（因本次改动而失败）
export-granted = 已授权：{ $server }
export-granted-command = 已授权在沙箱外运行：{ $command }
export-contacted = 已连接：{ $server }
export-refused = 已拒绝：{ $server }
export-more-contacts = 还有更多已连接或被拒绝的服务器未列出。
export-unconfined = 已在沙箱外运行：{ $command }
export-unconfined-agent = 智能体在沙箱之外工作，因此无法得知它连接过哪些服务器。
export-terms-proposed = 文件和检查是根据计划文本提出的。
export-warning = 警告
