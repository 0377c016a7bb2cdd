-- A person takes a thread over, replies on it or releases it.
-- ARGV: 'take_over', 'reply' or 'release', thread, the person; for a reply also its id, text and key, then fields
-- and values for the thread's vault. Returns {'ok'}, {refusal, the holder}, or nil if the thread is archived.
local action, thread, by, id, text, key = unpack(ARGV, 1, 6)
if mark_of(thread) then return nil end
if call('EXISTS', thread_key(thread)) == 0 then return {'no_thread'} end
local holder = call('HGET', thread_key(thread), 'holder')

if action == 'release' then
  -- By anyone, or a holder who has gone home would leave the customer with no answer.
  even_if_full()
  release_thread(thread, by)
elseif holder and holder ~= by then
  return {'held', holder}
elseif action == 'take_over' then
  call('HSET', thread_key(thread), 'holder', by)
  call('HDEL', thread_key(thread), 'released_by')
  call('ZADD', 'dh:v2:hand_offs', 'NX', now, thread)
  for _, job in ipairs(open_jobs(thread)) do
    call('HSET', job_key(job), 'muted', 1)
    -- A yes that is meant for the person must never confirm what the graph had asked.
    decline_confirmations(job)
  end
  if not holder then
    emit(thread, '', 'held', '{"held":true}')
    notify_of_thread('thread.taken_over', thread, {by = by})
  end
elseif not holder then
  return {'not_held'}
elseif call('EXISTS', key) == 1 then
  if call('HGET', job_key(call('GET', key)), 'text') ~= text then return {'conflict'} end
else
  call('SET', key, id)
  set_all(thread_key(thread), 7)
  local last = emit(thread, id, 'message', cjson.encode({text = text, role = 'staff'}))
  call('HSET', job_key(id), 'text', text, 'by', by, 'key', key, 'last_event', last)
  call('RPUSH', thread_key(thread, 'jobs'), id)
  keep_missed(thread, 'staff', id, text)
  notify_of_thread('message.staff', thread, {text = text, by = by})
  call('HSET', thread_key(thread), 'answered', 1)
end
mark_thread_unsaved(thread)
mark_idle(thread)
return {'ok'}
