-- Record why a firing started no job, and move the schedule on.
-- ARGV: the schedule, its turn as the worker read it, when it is next due, the error. Returns 1, or 0 if it was not due.
-- include _schedules.lua
local schedule, turn, next_due, error = unpack(ARGV)
if not is_turn(schedule, turn) then return 0 end
even_if_full()
call('HSET', schedule_key(schedule), 'fired', now, 'error', error)
set_next(schedule, next_due, true)
return 1
