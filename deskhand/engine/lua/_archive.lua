-- What Redis knows of the archive in SQL:
-- unsaved                sorted set of "THREAD JOB" that have changed since SQL got them, by when each is due
-- idle                   sorted set of threads with no open job, by when they were last active
-- leaving                sorted set of idle threads that the archiver has looked at, by when it looks again
-- archived:XXX           hash    a mark for each archived thread and `key`: see archive/marks.py
-- profiles               hash    id -> the graph and roles that archived threads share
--
-- A job may be accepted on an archived thread. The thread's keys then hold only what is new, and the field
-- `archived`, until a worker has put the rest back and removed the mark.
local SAVE_AFTER_MS, SAVE_BUSY_AFTER_MS = 500, 10000

local function mark_place(digest, kind)
  return 'dh:v2:archived:' .. string.sub(digest, 1, 3), (kind or '') .. string.sub(digest, 4, 19)
end
local function mark_of(thread) return call('HGET', mark_place(thread)) end

-- A user's `key` has the same digest as their thread of that name. This takes the digest, or the key in Redis.
local function key_place(key) return mark_place(string.match(key, '%x+$'), 'k') end
local function mark_key(key)
  local hash, field = key_place(key)
  call('HSET', hash, field, '')
end

-- An archived thread's graph, roles, last event and count of missed messages. Empty for any other thread.
local function archived(thread)
  local event, profile, missed = string.match(mark_of(thread) or '', '^(%S+) (%S+) (%S+)')
  if not event then return {} end
  local found = cjson.decode(call('HGET', 'dh:v2:profiles', profile))
  found.event, found.missed = event, missed ~= '0' and missed
  return found
end

-- The roles that a thread has used. One may come twice.
local function thread_roles(thread)
  local roles = archived(thread).roles or {}
  for _, field in ipairs(call('HKEYS', thread_key(thread))) do roles[#roles + 1] = string.match(field, '^role:(.*)') end
  return roles
end

local function mark_unsaved(thread, job, delay)
  call('ZADD', 'dh:v2:unsaved', now + (delay or SAVE_AFTER_MS), thread .. ' ' .. job)
end

-- For a change of the thread itself, which is saved with any of its jobs.
local function mark_thread_unsaved(thread)
  local last = call('LINDEX', thread_key(thread, 'jobs'), -1)
  if last then mark_unsaved(thread, last) end
end
