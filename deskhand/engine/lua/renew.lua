-- A worker's heartbeat. ARGV: worker, its version, the queues from which it could take more, then unit, token and job
-- for each lease. Returns a mark of the versions at work, then for each lease nil if it is lost, else the news of its job.
even_if_full()
call('ZADD', 'dh:v2:workers', now, ARGV[1])
call('HSET', 'dh:v2:room', ARGV[1], ARGV[3])
call('ZADD', 'dh:v2:versions:seen', 'XX', now, ARGV[2])
for _, dead in ipairs(call('ZRANGEBYSCORE', 'dh:v2:workers', 0, now - LEASE_MS)) do
  call('ZREM', 'dh:v2:workers', dead)
  call('HDEL', 'dh:v2:room', dead)
end
local live = call('ZRANGEBYSCORE', 'dh:v2:versions:seen', now - LEASE_MS, '+inf')
table.sort(live)
local replies = {(call('HGET', 'dh:v2:identity', 'joins') or '') .. ' ' .. table.concat(live)}
for i = 4, #ARGV, 3 do
  local held = holds(ARGV[i], ARGV[i + 1])
  if held then call('ZADD', 'dh:v2:leases', now + LEASE_MS, ARGV[i]) end
  replies[#replies + 1] = held and news(ARGV[i + 2])
end
return replies
