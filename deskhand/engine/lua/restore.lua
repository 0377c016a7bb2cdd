-- One step in bringing a thread back. Any worker may take the next step, since all make the same steps of one mark.
-- ARGV: thread, its mark, its user's digest, since when it is idle, its bytes, the step's number, how many there are, then
-- each command as its length and its words. SET_KEY is our own, for a user's `key`.
-- Returns 0 if the step must be sent again, -1 if Redis has no room for the thread, else 1.
-- include _dropping.lua
local STAY_MS, LARGE_BYTES, MOST_MEMORY = 3000, 2 ^ 20, 0.8
local thread, mark, user, idle_since, bytes, step, steps = unpack(ARGV, 1, 7)
local key, events, old_events = thread_key(thread), thread_key(thread, 'events'), thread_key(thread, 'old_events')
if mark_of(thread) ~= mark then return 1 end
even_if_full()
if call('HGET', 'dh:v2:dropped', 'thread') == thread then
  drop_leftovers()
  return 0
end
local done = tonumber(call('HGET', key, 'restored_steps') or 0)
if done ~= step - 1 then return done >= tonumber(step) and 1 or 0 end
if done == 0 and tonumber(bytes) > LARGE_BYTES and memory_used(bytes) > MOST_MEMORY then return -1 end

if user == '' then -- SQL has lost it.
  call('HDEL', mark_place(thread))
  return 1
end
call('HSET', key, 'restored_steps', step, 'user', user)
call('HSETNX', key, 'idle_since', idle_since)
call('SADD', 'dh:v2:user:' .. user, thread)
call('ZADD', 'dh:v2:leaving', now + STAY_MS, thread)
each_command(8, function(name, ...)
  if name ~= 'SET_KEY' then return call(name, ...) end
  call('SET', ...)
  call('HDEL', key_place(...))
end)
if step ~= steps then return 1 end

if call('EXISTS', old_events) == 1 then
  for _, event in ipairs(call('XRANGE', events, '-', '+')) do
    -- After a restored backup, SQL may know of later events than Redis did.
    if type(redis.pcall('XADD', old_events, event[1], unpack(event[2]))) == 'table' then
      call('XADD', old_events, '*', unpack(event[2]))
    end
  end
  call('RENAME', old_events, events)
end
call('HDEL', key, 'restored_steps')
if call('HDEL', key, 'archived') == 0 then call('HSET', key, 'stored_as', mark) end
call('HDEL', mark_place(thread))
return 1
