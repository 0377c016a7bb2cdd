-- Find what is lost or overdue. Every worker calls it each second. ARGV: approval ms.
-- include _dropping.lua
local approval_ms = tonumber(ARGV[1])
local AT_ONCE, GRACE_MS = 1000, 2000
local function count(field) return tonumber(call('HGET', 'dh:v2:counts', field) or 0) end
local function up_to(key, score, most) return call('ZRANGEBYSCORE', key, '-inf', score, 'LIMIT', 0, most) end

local gap = now - count('swept')
if gap >= 0 and gap < 500 then return end
even_if_full()
call('HSET', 'dh:v2:counts', 'swept', now, 'approval_ms', ARGV[1])

-- After Redis was away every lease looks dead. Live workers get a moment to renew theirs.
if gap > LEASE_MS - GRACE_MS then call('HSET', 'dh:v2:counts', 'back', now) end
if math.abs(now - count('back')) >= GRACE_MS then
  for _, unit in ipairs(up_to('dh:v2:leases', now, AT_ONCE)) do
    call('HINCRBY', work_key(unit), 'crashes', 1)
    send(unit, true)
  end
end

for _, job in ipairs(up_to('dh:v2:timers', now, AT_ONCE)) do
  call('ZREM', 'dh:v2:timers', job)
  local thread, status, started = unpack(call('HMGET', job_key(job), 'thread_id', 'status', 'started'))
  wake_job(job)
  local was_delayed = status == 'queued' and not started
  if was_delayed then give_way(call('LINDEX', thread_key(thread, 'inbox'), 0), job) end
end

for _, id in ipairs(up_to('dh:v2:approvals', now - approval_ms, AT_ONCE)) do decide(id, '{"verdict":"expired"}') end

drop_leftovers()
