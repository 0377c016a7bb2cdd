-- A person takes a thread over, replies on it or releases it.
-- ARGV: 'take_over', 'reply' or 'release', thread, the person; for a reply also its id, text and key, then fields
-- and values for the thread's vault. Returns {'ok'}, or {refusal, the holder}.
local action, thread, by, id, text, key = unpack(ARGV, 1, 6)
if call('EXISTS', thread_key(thread)) == 0 then return {'no_thread'} end
local holder = call('HGET', thread_key(thread), 'holder')
local inbox = call('LRANGE', thread_key(thread, 'inbox'), 0, -1)

if action == 'release' then
  -- By anyone, or a holder who has gone home would leave the customer with no answer.
  even_if_full()
  call('HDEL', thread_key(thread), 'holder', 'hand_off')
  call('ZREM', 'dh:v2:hand_offs', thread)
  for _, job in ipairs(inbox) do call('HDEL', job_key(job), 'muted') end
  if holder then emit(thread, '', 'held', '{"held":false}') end
elseif holder and holder ~= by then
  return {'held', holder}
elseif action == 'take_over' then
  call('HSET', thread_key(thread), 'holder', by)
  call('ZADD', 'dh:v2:hand_offs', 'NX', now, thread)
  for _, job in ipairs(inbox) do call('HSET', job_key(job), 'muted', 1) end
  -- A yes that is meant for the person must never confirm what the graph had asked.
  if inbox[1] then decline_confirmations(inbox[1]) end
  if not holder then emit(thread, '', 'held', '{"held":true}') end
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
end
call('ZADD', 'dh:v2:idle', 'XX', now, thread)
return {'ok'}
