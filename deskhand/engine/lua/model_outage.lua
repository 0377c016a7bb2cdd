-- What all workers know of a model whose provider fails, so that they back off together.
-- ARGV: unit, token, job, the model, then 'answered'; or 'failed' and the ms that the provider asked for; or 'may_ask'
-- and '1' if this job has failed before. Returns nil if the lease is lost, else the ms that the job should wait.
local JOBS_TO_TRIP, PROBE_MS, FORGET_MS = 3, 2000, 600000
local unit, token, job, model, what, detail = unpack(ARGV)
if not holds(unit, token) then return nil end
even_if_full()
local key, waiting = 'dh:v2:outage:' .. model, 'dh:v2:outage_jobs:' .. model

if what == 'answered' then
  if call('HEXISTS', key, 'down') == 1 then
    call('ZUNIONSTORE', 'dh:v2:timers', 2, 'dh:v2:timers', waiting, 'AGGREGATE', 'MIN')
  end
  call('UNLINK', key, waiting)
  call('ZREM', 'dh:v2:outages', model)
  return 0
end

local is_down = call('HEXISTS', key, 'down') == 1
if what == 'may_ask' then
  -- Jobs that have not failed have probes of their own, so that a few which always fail cannot keep them out.
  local lane = 'probe:' .. detail
  if not is_down or now >= tonumber(call('HGET', key, lane) or 0) then
    if is_down then call('HSET', key, lane, now + PROBE_MS) end
    return 0
  end
end

call('ZADD', waiting, 0, job)
if what == 'failed' then
  call('HINCRBY', key, 'failures', 1)
  call('ZADD', 'dh:v2:outages', now, model)
  if not is_down and call('ZCARD', waiting) >= JOBS_TO_TRIP then
    is_down = true
    call('HSET', key, 'down', now, 'probe:1', now + math.min(math.max(PROBE_MS, tonumber(detail)), 60000))
  end
  call('PEXPIRE', key, FORGET_MS)
end
call('PEXPIRE', waiting, FORGET_MS)
-- However many wait, only a few wake each second. The first answer wakes them all.
return is_down and PROBE_MS / 2 + 250 * call('ZCARD', waiting) or 0
