sandbox-not-used = 未使用 { $name }：{ $cause }。
sandbox-not-chosen = 配置文件另有选择
sandbox-not-installed = 它未安装
sandbox-probe-failed = 命令无法正常工作
sandbox-landlock-unavailable = 它需要 Linux 6.12 或更高版本，并启用 Landlock
