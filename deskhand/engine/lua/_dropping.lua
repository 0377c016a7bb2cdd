-- Dropping threads, in scripts that stay short. A thread's own keys go in one step. Its jobs go with them as far as
-- the budget reaches. The others are leftovers, which readers pass over and later scripts delete:
--
-- dropped                hash    thread, user, at: whose leftovers they are, and since when
-- dropped:jobs           list    the leftovers
--
-- Only one thread has leftovers at a time. So call drop_leftovers first, and drop_thread only while budget is left.
local budget = 1000 -- Jobs.

local function drop_job(job, user)
  local key, status, request = unpack(call('HMGET', job_key(job), 'key', 'status', 'request'))
  if request then
    local roles = cjson.encode(cjson.decode(request).roles)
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
  if key and call('GET', key) == job then call('DEL', key) end
  call('UNLINK', job_key(job), 'dh:v2:files:' .. job)
end

-- Returns whether the list is now empty.
local function drop_jobs(list, user)
  local jobs = call('LPOP', list, budget) or {}
  for _, job in ipairs(jobs) do drop_job(job, user) end
  budget = budget - math.max(#jobs, 1)
  return call('EXISTS', list) == 0
end

local function drop_leftovers()
  local user = call('HGET', 'dh:v2:dropped', 'user')
  if user and drop_jobs('dh:v2:dropped:jobs', user) then call('DEL', 'dh:v2:dropped') end
end

local function drop_thread(thread)
  local user = call('HGET', thread_key(thread), 'user')
  if not drop_jobs(thread_key(thread, 'jobs'), user) then
    call('RENAME', thread_key(thread, 'jobs'), 'dh:v2:dropped:jobs')
    call('HSET', 'dh:v2:dropped', 'thread', thread, 'user', user, 'at', now)
  end
  call('SREM', 'dh:v2:user:' .. user, thread)
  call('ZREM', 'dh:v2:idle', thread)
  call('ZREM', 'dh:v2:hand_offs', thread)
  local own = {thread_key(thread)}
  for part in words('events rest checkpoints values writes subgraphs') do table.insert(own, thread_key(thread, part)) end
  call('UNLINK', unpack(own))
end
