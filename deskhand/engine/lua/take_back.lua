-- Take back a slow call of a cancelled job. ARGV: unit, token, job, the call's unit, '1' if it has no effects.
-- Returns nil if the lease is lost, 1 if the call is withdrawn, 0 if its worker must tell how it ended.
local unit, token, job, slow, read_only = unpack(ARGV)
if not holds(unit, token) then return nil end
local mark = 'withdrawn:' .. slow
if call('HEXISTS', job_key(job), mark) == 1 then return 1 end
local holder, crashes = unpack(call('HMGET', work_key(slow), 'token', 'crashes'))
local untouched = not holder and crashes == '0'
if not crashes or not (untouched or read_only == '1') then return 0 end
release(slow)
call('HSET', job_key(job), mark, 1)
return 1
