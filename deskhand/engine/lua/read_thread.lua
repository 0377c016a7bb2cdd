-- Read a thread's keys in one step. ARGV: thread, then each command as its length and its words.
-- Returns nil if the thread is archived, else the replies.
if mark_of(ARGV[1]) then return nil end
local replies = {}
each_command(2, function(...) replies[#replies + 1] = call(...) end)
return replies
