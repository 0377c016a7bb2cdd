-- Cancel a user's open jobs, or if there are none and ARGV[5] is '1', delete their threads and keys.
-- ARGV: unit, token, job, the user's digest, '1' to delete. Returns nil if the lease is lost, else the jobs open.
local unit, token, _, user, delete = unpack(ARGV)
if not holds(unit, token) then return nil end
even_if_full()
local threads, open = call('SMEMBERS', 'dh:v2:user:' .. user), 0
for _, thread in ipairs(threads) do
  for _, job in ipairs(open_jobs(thread)) do
    call('HSET', job_key(job), 'forgotten', 1)
    cancel(job)
  end
  open = open + call('LLEN', thread_key(thread, 'inbox'))
end
if open == 0 and delete == '1' then
  for _, thread in ipairs(threads) do drop_thread(thread) end
  for _, id in ipairs(call('HKEYS', 'dh:v2:closed:' .. user)) do call('ZREM', 'dh:v2:unsettled', id) end
  call('DEL', 'dh:v2:closed:' .. user)
  for _, key in ipairs(call('SMEMBERS', 'dh:v2:keys:' .. user)) do
    -- A customer may have the same name as a service.
    if not cjson.decode(call('HGET', 'dh:v2:keys', key) or '{}').service then
      call('HDEL', 'dh:v2:keys', key)
      call('SREM', 'dh:v2:keys:' .. user, key)
    end
  end
end
return open
