-- Take a step towards deleting a thread. ARGV: thread; 'drop' to delete it if nothing stands in the way.
-- Returns 'with_staff' if staff have something to settle on it, 'open' while the jobs that it has cancelled have not
-- ended, 'unsaved' if SQL lacks a change, and else 'ready'.
-- include _dropping.lua
local thread, drop = ARGV[1], ARGV[2]
local graph, unsettled, holder, hand_off = unpack(call('HMGET', thread_key(thread), 'graph', 'unsettled', 'holder', 'hand_off'))
if not graph then return 'ready' end
if tonumber(unsettled or 0) > 0 or holder or hand_off then return 'with_staff' end
even_if_full()
local open = open_jobs(thread)
for i = #open, math.max(1, #open - budget + 1), -1 do cancel(open[i]) end
if has_open_job(thread) then return 'open' end
if not drop then return 'ready' end
for _, job in ipairs(call('LRANGE', thread_key(thread, 'jobs'), -budget, -1)) do
  if call('ZSCORE', 'dh:v2:unsaved', thread .. ' ' .. job) then return 'unsaved' end
end
drop_leftovers()
if budget <= 0 then return 'unsaved' end
drop_thread(thread)
return 'ready'
