## The queue

queued-plan = Plan
being-edited = Open for editing. The queue waits here.
stop-waiting = Stop waiting
row-removed = Removed
resume-turn = Resume the turn
send-plan-comments = Send comments
plan-asks-for-access = This plan also asks for access.
message-stays = What you have typed below does not go with these buttons.
continue-turn = Go on
continue-message = Go on from where you were stopped.
resume-queue = Resume the queue
paused-stopped-turn = You pressed Stop. Resume the turn that was cut off, or go straight to the queue.

## Text that comes back

text-returned-to = Your text is in the message box of “{ $title }”.
text-returned-elsewhere = Your text is in the message box that you sent it from.
