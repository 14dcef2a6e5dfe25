## Why checkpoints cannot be taken or read. Each text is the cause in a longer sentence.

checkpoints-not-found = 没有这个检查点
checkpoints-deleted = 该检查点已不存在：旧检查点会被删除以腾出空间，备份中也不含检查点
checkpoints-too-many-files = 工作区中需要监视的文件和文件夹超过 { $limit } 个
checkpoints-workspace-replaced = 工作区已被符号链接取代

## Why one file was not restored

checkpoints-file-not-held = 它过大或无法读取，检查点未保存它
checkpoints-changed-again = 它刚刚又被修改
checkpoints-path-occupied = 它的位置上有检查点未保存的内容
checkpoints-database-incomplete = 它无法与所属数据库的其余文件一起恢复
