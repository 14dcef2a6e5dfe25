mcp-name-taken = 已有名为 { $name } 的服务器。
mcp-too-many-servers = 每台主机最多 { $limit } 个 MCP 服务器。
mcp-defined-in-file = { $name } 是在文件中定义的。请在文件中移除。
mcp-no-such-server = 没有名为 { $name } 的服务器。

mcp-program-has-no-sign-in = 它是本地程序，无需登录。
mcp-sign-in-not-begun = 此主机上没有发起登录。
mcp-sign-in-page-not-web = 它的登录页不是网页。

mcp-cannot-start = 无法在 { $folder } 中启动：{ $cause }
mcp-bad-header = 请求头无效：{ $cause }
mcp-no-answer = 它没有应答：{ $cause }
mcp-no-tool-list = 它没有列出工具：{ $cause }
mcp-too-many-tools = 它列出的工具超过 { $limit } 个。
mcp-stopped-listening = 它已停止监听。
mcp-connection-closed = 它关闭了连接。
mcp-exited = 它已退出（{ $status }）。
