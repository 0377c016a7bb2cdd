-- End a job, and pass its thread to the next. ARGV: unit, token, job, status, answer, error.
-- Returns nil if the lease is lost.
local unit, token, job, status, answer, error = unpack(ARGV)
if not holds(unit, token) then return nil end
even_if_full()
local thread = call('HGET', job_key(job), 'thread_id')
if status == 'done' and call('HEXISTS', job_key(job), 'muted') == 1 then
  status = 'handed_off'
  keep_missed(thread, 'assistant', job .. '-unsent', '')
end
end_job(thread, job, status, answer, error)
if call('HEXISTS', job_key(job), 'hand_off') == 1 then
  call('HSET', thread_key(thread), 'hand_off', job)
  call('ZADD', 'dh:v2:hand_offs', 'NX', now, thread)
  notify('thread.handed_off', job)
end
release(unit)
if call('EXISTS', thread_key(thread, 'inbox')) == 1 then send(unit) end
return ''
