common-pair = { $first }{ $second }
common-no-such-turn = 对话中没有这一轮。

## Errors of the operating system

common-no-such-file = 没有这个文件或文件夹
common-permission-denied = 没有权限
common-connection-refused = 连接被拒绝
