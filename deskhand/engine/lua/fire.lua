-- Accept a schedule's job and move the schedule on, in one step, so that a firing is one job whoever dies when.
-- ARGV: those of submit.lua, then the schedule, its turn as the worker read it, and when it is next due.
-- Returns what submit.lua does, or {'not_due'} or {'thread_waits'}.
-- include _schedules.lua
local next_due = table.remove(ARGV)
local turn = table.remove(ARGV)
local schedule = table.remove(ARGV)
if not is_turn(schedule, turn) then return {'not_due'} end

-- A message would be taken for the user's answer to the thread's question.
local thread, text = ARGV[2], ARGV[5]
local head = text ~= '' and call('LINDEX', thread_key(thread, 'inbox'), 0)
if head and call('HGET', job_key(head), 'status') == 'needs_input' then return {'thread_waits'} end

local function submit()
-- include submit.lua
end

local reply = submit()
if reply[1] == 'ok' then
  call('HSET', schedule_key(schedule), 'fired', now, 'job', reply[2])
  call('HDEL', schedule_key(schedule), 'error')
  set_next(schedule, next_due, true)
end
return reply
