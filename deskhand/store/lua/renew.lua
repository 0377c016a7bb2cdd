-- A worker's heartbeat. ARGV: worker, then unit, token and job for each lease.
-- Returns for each lease nil if it is lost, else the reason to stop its job ('' for none).
even_if_full()
call('ZADD', 'dh:workers', now, ARGV[1])
call('ZREMRANGEBYSCORE', 'dh:workers', 0, now - LEASE_MS)
local replies = {}
for i = 2, #ARGV, 3 do
  local held = holds(ARGV[i], ARGV[i + 1])
  if held then call('ZADD', 'dh:leases', now + LEASE_MS, ARGV[i]) end
  replies[#replies + 1] = held and (call('HGET', job_key(ARGV[i + 2]), 'stop') or '')
end
return replies
