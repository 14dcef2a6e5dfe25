## Storage

host-database-unusable = 主机无法使用数据库，因此没有保存任何内容：{ $cause }。
host-record-damaged = 一条已存储的记录已损坏（{ $cause }）
host-log-too-long = 此会话的日志超过 256 MB，无法导出、分叉、回退或一次读完。
host-history-unreadable = 无法读取会话历史：{ $cause }。
host-checkpoints-unusable = 检查点无法用于此操作：{ $cause }。

## Commands

host-command-id-reused = 该请求 ID 已用于其他请求。
host-model-reads-no-images = { $name } 无法读取图片。请移除图片，或改用其他模型。
host-worktree-not-removed = 工作树未移除，其会话仍然保留。{ $cause }
host-fork-at-work = 此会话的一个分叉正在同一工作树中工作。请停止它或稍等。

## Connections and queries

host-message-not-understood = 主机无法理解一条消息，可能需要更新。
host-connection-closed = 连接已关闭。
host-unknown-query = 此主机不支持该查询。请更新主机。
host-no-such-attachment = 此会话没有这个附件。
host-export-too-large = 导出内容超过 48 MB。请去掉工具内容，或从更早的位置分叉会话。

## Devices

host-no-such-device = 没有这台设备。
host-device-unchanged = 该请求没有任何改动。
host-unknown-rights = 权限必须是 view、approve 或 full。
host-device-needs-name = 设备需要一个名称。
host-address-too-long = 地址过长，无法生成二维码。
host-too-many-devices = 此主机已有 { $count } 台设备。请先撤销一些，参见 `countersign devices`。

## Notifications

host-service-answered = 服务返回了 { $status }。
host-push-malformed = 推送订阅格式有误，或超过 8 KB。
host-push-not-public = { $origin } 不是公共的 HTTPS 推送服务。可在主机配置的 `notify.push_services` 中允许它。
host-push-expired = 它的订阅已过期。请在该设备上打开应用以续订。

## Models and agents

host-no-model = 尚未连接模型。请在应用中连接一个，然后按“继续”。
host-no-such-model = 这台主机没有模型 { $id }。请连接它，或为会话另选一个。
host-too-many-models = 每台主机最多保存 { $count } 个模型。请先移除一个。
host-request-too-large = 即使已总结历史，请求仍需约 { $size } 个 token，而模型的上下文窗口只有 { $window }。请改用窗口更大的模型，或缩短 AGENTS.md 或计划。
host-no-such-agent = 这台主机没有智能体“{ $name }”。请用 --agent 或在配置文件中指定。

## MCP servers

host-mcp-definition-too-large = { $name } 的定义超过 64 KB。
host-mcp-disabled = { $name } 已停用。
host-mcp-unknown-request = 主机不支持该请求，可能需要更新。

## Workspaces

host-path-not-absolute = 文件夹路径必须以 / 或 ~ 开头。
host-only-workspace = 这是唯一的工作区。请先添加另一个。
host-not-a-workspace = 该文件夹不是工作区。请先添加它。
host-workspace-unfit = { $path } 不能用作工作区：{ $cause }。
host-no-such-folder = 没有这个文件夹
host-not-a-folder = 它不是文件夹
host-name-not-utf8 = 它的名称不是 UTF-8

## Restores

host-file-not-restored = { $path }: { $cause }
host-lines =
    { $first }
    { $second }
