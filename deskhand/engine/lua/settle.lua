-- Record what came of unknown calls. ARGV: verdict, an id and a text for the notice to the user (or ''), then the
-- calls, the named one first. Returns the verdict that stands on the named one, or nil if its job is not in Redis.
local verdict, notice, text, named = unpack(ARGV, 1, 4)
local job = job_key(job_of(named))
local thread = call('HGET', job, 'thread_id')
if not thread then return nil end
even_if_full()
if call('HEXISTS', job, 'settled:' .. named) == 0 then
  for i = 4, #ARGV do
    if call('ZREM', 'dh:v2:unsettled', ARGV[i]) == 1 then
      call('HSET', job, 'settled:' .. ARGV[i], verdict)
      call('HDEL', 'dh:v2:closed:' .. call('HGET', thread_key(thread), 'user'), ARGV[i])
      call('HINCRBY', thread_key(thread), 'unsettled', -1)
    end
  end
  if text ~= '' then
    call('HSET', job_key(notice), 'answer', text, 'last_event', emit(thread, notice, 'message', cjson.encode({text = text})))
    call('RPUSH', thread_key(thread, 'jobs'), notice)
    keep_missed(thread, 'assistant', notice, text)
    mark_unsaved(thread, notice)
    notify_with('message.assistant', job_of(named), {text = text})
  end
  mark_unsaved(thread, job_of(named))
  mark_idle(thread)
end
return call('HGET', job, 'settled:' .. named)
