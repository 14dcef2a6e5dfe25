## Why checkpoints cannot be taken or read. Each text is the cause in a longer sentence.

checkpoints-not-found = there is no such checkpoint
checkpoints-deleted = that checkpoint is gone: old ones are deleted to make room, and backups have none
checkpoints-too-many-files = the workspace has over { $limit } files and folders to watch
checkpoints-workspace-replaced = a symbolic link has taken the workspace's place

## Why one file was not restored

checkpoints-file-not-held = it is too big for checkpoints, or cannot be read
checkpoints-changed-again = it has just been changed again
checkpoints-path-occupied = something that checkpoints do not hold is in its place
checkpoints-database-incomplete = it could not go back together with the rest of its database
