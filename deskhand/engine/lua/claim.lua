-- Take the lease on a unit. ARGV: unit, token, the most crashes that this worker now accepts in its past,
-- a key for the vaults if they have none yet.
-- Returns {job, crashes, whether the job has run before, its fields, its thread's fields, that key,
-- whether the thread has checkpoints, the models that have been failing}; 0 if it has crashed more often; nil if it is done or taken.
local unit, token, most = ARGV[1], ARGV[2], tonumber(ARGV[3])
local queue, id = string.match(unit, '^(%a+):(.*)')
local holder, crashes = unpack(call('HMGET', work_key(unit), 'token', 'crashes'))
if not crashes or (holder and holder ~= token) then return nil end
if tonumber(crashes) > most then return 0 end

even_if_full()
local job = job_of(id)
if queue == 'jobs' then job = call('LINDEX', thread_key(id, 'inbox'), 0) end
local thread = job and call('HGET', job_key(job), 'thread_id')
if not thread then
  release(unit)
  return nil
end

local resumed = call('HSETNX', job_key(job), 'started', now) == 0
if queue == 'jobs' then
  set_status(job, 'running')
  call('ZREM', 'dh:v2:timers', job)
  mark_unread(thread, job)
end
local secret = call('GET', 'dh:v2:secret') or (call('SET', 'dh:v2:secret', ARGV[4]) and ARGV[4])
call('HSET', 'dh:v2:counts', 'claimed:' .. queue, now)
call('HSET', work_key(unit), 'token', token)
call('HDEL', work_key(unit), 'sent')
call('ZREM', 'dh:v2:queued:' .. queue, unit)
call('ZADD', 'dh:v2:leases', now + LEASE_MS, unit)
local history = call('EXISTS', thread_key(thread, 'checkpoints'))
local fields = {call('HGETALL', job_key(job)), call('HGETALL', thread_key(thread))}
return {job, tonumber(crashes), resumed and 1 or 0, fields[1], fields[2], secret, history, call('ZRANGE', 'dh:v2:outages', 0, -1)}
