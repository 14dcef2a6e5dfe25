## The verdict that a report leads with.

verdict-passed = 已完成，所有检查均通过
verdict-unchecked = 已完成，但没有检查可以佐证
verdict-waived = 已完成，但并非所有检查都通过
verdict-skipped = 已结束，但有步骤未做
verdict-failed = 有检查失败
verdict-unfinished = 尚未完成
verdict-out-of-date = 已过时：文件已有改动
summary-source = 摘要和步骤状态来自智能体的自述。
screenshots = 截图
screenshot-named = 截图：{ $name }
check-output = 输出的末尾
review-files = 审阅 { $count } 个文件

## Reviewing changes.

pick-line-hint = 点选一行即可评论。
seen = 已看
mark-seen = 已看：{ $path }
files-seen = 已看 { $seen } 个，共 { $total } 个
your-comment-on-line = 你对第 { $line } 行的评论
comments-unsent = { $count } 条评论
send-comments = 发送给智能体
too-many-comments = 一条消息最多带 { $count } 条评论。请先发送这些评论。

## The list of sessions.

project = 项目
all-projects = 所有项目
outcome-passed = 已通过
outcome-done = 已完成
outcome-failed = 失败
outcome-unfinished = 未完成
outcome-committed = 已提交
outcome-pushed = 已推送
outcome-pull-request = 拉取请求
outcome-merged = 已合并
outcome-not-landed = 未交付

## Notifications.

notice-checks-passed = 计划已完成，检查均已通过
notice-check-failed = 计划中有检查失败
notice-committed = 改动已提交
notice-pushed = 分支已推送
notice-pull-request = 拉取请求已创建
notice-merged = 改动已合并
notice-not-landed = 改动未能交付，需要你处理
