-- Dropping threads, in scripts that stay short. A thread's own keys go in one step. Its jobs go with them as far as
-- the budget reaches. The others are leftovers, which readers pass over and later scripts delete:
--
-- dropped                hash    thread, user, at: whose leftovers they are, and since when; to_archive
-- dropped:jobs           list    the leftovers
--
-- Only one thread has leftovers at a time. So call drop_leftovers first, and drop_thread only while budget is left.
local budget = 1000 -- Jobs.
local THREAD_PARTS = 'events old_events rest checkpoints values writes writes_before subgraphs'

local function drop_job(job, thread, user, to_archive)
  local key, status, roles = unpack(call('HMGET', job_key(job), 'key', 'status', 'roles'))
  if roles then
    roles = cjson.encode(cjson.decode(roles))
    call('ZREM', 'dh:v2:jobs:roles:' .. roles, job)
    if call('EXISTS', 'dh:v2:jobs:roles:' .. roles) == 0 then call('SREM', 'dh:v2:role_sets', roles) end
  end
  for _, field in ipairs(call('HKEYS', job_key(job))) do
    if string.find(field, '^tool:') then call('ZREM', 'dh:v2:jobs:' .. field, job) end
    local id = string.match(field, '^call:(.*)')
    if id and call('ZREM', 'dh:v2:unsettled', id) == 1 then call('HDEL', 'dh:v2:closed:' .. user, id) end
  end
  for _, part in ipairs({'', ':user:' .. user, status and ':status:' .. status or ''}) do
    call('ZREM', 'dh:v2:jobs' .. part, job)
  end
  if key and call('GET', key) == job then
    call('DEL', key)
    if to_archive then mark_key(key) end
  end
  call('ZREM', 'dh:v2:unsaved', thread .. ' ' .. job)
  call('UNLINK', job_key(job), 'dh:v2:files:' .. job)
end

-- Returns whether the list is now empty.
local function drop_jobs(list, ...)
  local jobs = call('LPOP', list, budget) or {}
  for _, job in ipairs(jobs) do drop_job(job, ...) end
  budget = budget - math.max(#jobs, 1)
  return call('EXISTS', list) == 0
end

local function drop_leftovers()
  local thread, user, to_archive = unpack(call('HMGET', 'dh:v2:dropped', 'thread', 'user', 'to_archive'))
  if thread and drop_jobs('dh:v2:dropped:jobs', thread, user, to_archive) then call('DEL', 'dh:v2:dropped') end
end

local function drop_thread(thread, to_archive)
  local user = call('HGET', thread_key(thread), 'user')
  if not drop_jobs(thread_key(thread, 'jobs'), thread, user, to_archive) then
    call('RENAME', thread_key(thread, 'jobs'), 'dh:v2:dropped:jobs')
    call('HSET', 'dh:v2:dropped', 'thread', thread, 'user', user, 'at', now)
    if to_archive then call('HSET', 'dh:v2:dropped', 'to_archive', 1) end
  end
  call('SREM', 'dh:v2:user:' .. user, thread)
  for list in words('idle leaving hand_offs') do call('ZREM', 'dh:v2:' .. list, thread) end
  local own = {thread_key(thread)}
  for part in words(THREAD_PARTS) do table.insert(own, thread_key(thread, part)) end
  -- A reader may still be on its way through the stream modes of a thread that is only archived.
  if not to_archive then table.insert(own, thread_key(thread, 'parts')) end
  call('UNLINK', unpack(own))
end
