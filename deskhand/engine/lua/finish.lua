-- End a job, and pass its thread to the next. ARGV: unit, token, job, status, answer, error, and what the user
-- must be told even while a person holds the thread.
-- Returns nil if the lease is lost.
local MOST_HAND_OFFS = 20
local unit, token, job, status, answer, error, told = unpack(ARGV)
if not holds(unit, token) then return nil end
even_if_full()
local thread = call('HGET', job_key(job), 'thread_id')
if call('HEXISTS', job_key(job), 'muted') == 1 then
  if status == 'done' then
    status = 'handed_off'
    keep_missed(thread, 'assistant', job .. '-unsent', '')
  end
  answer = told
end
if told ~= '' and string.find(answer, told, 1, true) then keep_missed(thread, 'assistant', job .. '-told', told) end
end_job(thread, job, status, answer, error)
if call('HEXISTS', job_key(job), 'hand_off') == 1 then
  local reasons = list_of(call('HGET', thread_key(thread), 'hand_off'))
  if #reasons == MOST_HAND_OFFS then table.remove(reasons, 2) end
  call('HSET', thread_key(thread), 'hand_off', table.concat(reasons, ' ') .. ' ' .. job)
  call('HDEL', thread_key(thread), 'answered', 'released_by')
  call('ZADD', 'dh:v2:hand_offs', 'NX', now, thread)
  notify('thread.handed_off', job)
end
release(unit)
if call('EXISTS', thread_key(thread, 'inbox')) == 1 then send(unit) end
return ''
