-- Record what came of unknown calls. ARGV: verdict, then the calls, the named one first.
-- Returns the verdict that stands on the named one.
local job = job_key(job_of(ARGV[2]))
local thread = call('HGET', job, 'thread_id')
even_if_full()
if call('HEXISTS', job, 'settled:' .. ARGV[2]) == 0 then
  for i = 2, #ARGV do
    if call('ZREM', 'dh:v2:unsettled', ARGV[i]) == 1 then
      call('HSET', job, 'settled:' .. ARGV[i], ARGV[1])
      call('HDEL', 'dh:v2:closed:' .. call('HGET', thread_key(thread), 'user'), ARGV[i])
      call('HINCRBY', thread_key(thread), 'unsettled', -1)
      if call('EXISTS', thread_key(thread, 'inbox')) == 0 then call('ZADD', 'dh:v2:idle', now, thread) end
    end
  end
end
return call('HGET', job, 'settled:' .. ARGV[2])
