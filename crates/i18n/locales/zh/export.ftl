export-note-with-tools = 导出自 Countersign，包含工具的参数和结果。已知密钥已遮盖。
export-note-redacted = 导出自 Countersign。不含工具的参数和结果，已知密钥已遮盖。

export-user = 用户
export-steer = 插话
export-agent = 智能体
export-plan = 计划
export-tasks = 步骤
export-report = 报告
export-question = 问题
export-context = 上下文
export-tool = 工具：{ $name }
export-tool-failed = 工具：{ $name }（失败）
