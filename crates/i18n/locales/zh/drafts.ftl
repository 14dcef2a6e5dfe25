## The queue

queued-plan = 计划
being-edited = 正在编辑，队列会在这里等待。
stop-waiting = 不再等待
row-removed = 已移除
resume-turn = 继续这一轮
send-plan-comments = 发送评论
plan-asks-for-access = 此计划还申请了访问权限。
message-stays = 下方已输入的内容不会随这些按钮发出。
continue-turn = 接着做
continue-message = 从被停止的地方接着做。
resume-queue = 继续队列
paused-stopped-turn = 你按了停止。可以继续被打断的这一轮，也可以直接执行队列。

## Text that comes back

text-returned-to = 你的文字已放回“{ $title }”的输入框。
text-returned-elsewhere = 你的文字已放回发送它的那个输入框。
