# Managing servers.

mcp-name-taken = There is already a server named { $name }.
mcp-too-many-servers = A host takes { $limit } MCP servers.
mcp-defined-in-file = { $name } is defined in a file. Remove it there.
mcp-no-such-server = There is no server named { $name }.

# Signing in.

mcp-program-has-no-sign-in = It is a program, and has no sign-in.
mcp-sign-in-not-begun = No sign-in was begun on this host.
mcp-sign-in-page-not-web = Its sign-in page is not a web page.

# Why a server is not ready.

mcp-cannot-start = It cannot be started in { $folder }: { $cause }
mcp-bad-header = A header is not valid: { $cause }
mcp-no-answer = It did not answer: { $cause }
mcp-no-tool-list = It did not list its tools: { $cause }
mcp-too-many-tools = It lists more than { $limit } tools.
mcp-stopped-listening = It stopped listening.
mcp-connection-closed = It closed the connection.
mcp-exited = It ended ({ $status }).
