-- Heads every script. Format version 1.
--
-- dh:format                 string  the format version
-- dh:counts                 hash    open jobs and their limit; tasks sent to each queue; the sweeper's marks; hooks
-- dh:stats                  hash    running totals, for Prometheus
-- dh:job:JOB                hash    request, status, answer; call:ID, step:N, tool:NAME, decision:ID, decided:ID,
--                                   note:N, late:ID, settled:ID. A reply by staff has only text and by
-- dh:files:JOB              hash    name -> content
-- dh:key:DIGEST             string  the job that a user's `key` gave
-- dh:thread:T               hash    user; role:NAME for each role used; state:KEY; vault:PLACEHOLDER; unsettled;
--                                   holder; hand_off (the job); aside:N for what was said without the agent
-- dh:thread:T:jobs, :inbox  list    all of its jobs; those that have not ended, the running one first
-- dh:thread:T:events        stream  job, type, data
-- dh:thread:T:rest          stream  for a few seconds after a job has come to rest; `wait` blocks on it
-- dh:thread:T:checkpoints, :messages (lists), :writes (hash)   the graph's state
-- dh:jobs, dh:approvals, dh:unsettled, dh:hand_offs, dh:idle, dh:timers, dh:workers   sorted sets, by time in ms
-- dh:jobs:user:DIGEST, dh:jobs:status:STATUS, dh:jobs:tool:NAME   parts of dh:jobs
-- dh:role_sets              set     each list of roles that jobs have, as JSON; dh:jobs:roles:JSON is its part of dh:jobs
-- dh:room                   hash    worker -> the queues from which it could take more
-- dh:outbox:TARGET          sorted set of webhooks (type, job, call, time), by when each is due
-- dh:keys                   hash    an API key's digest -> its holder; dh:keys:DIGEST is the set of a user's
-- dh:session:DIGEST, dh:link:DIGEST   strings that expire: a browser's session, a sign-in link
-- dh:user:DIGEST            set     a user's threads
-- dh:closed:DIGEST          hash    a user's unsettled calls -> the tool that each closes
-- dh:secret                 string  the vaults' key, for those who have no DESKHAND_SECRET_KEY
-- dh:agents                 hash    name -> the roles that may use it
--
-- A unit of work is a thread (jobs:T) or a slow call (tools:ID). It is queued or leased, never both:
-- dh:work:UNIT              hash    token, writes, again, crashes, sent
-- dh:queued:QUEUE           sorted set of units, by the number of their task
-- dh:leases                 sorted set of units, by the end of their lease

local call = redis.call
local LEASE_MS = 5000
local ENDED = {done = true, handed_off = true, failed = true, cancelled = true}
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function job_key(job) return 'dh:job:' .. job end
local function work_key(unit) return 'dh:work:' .. unit end
local function thread_key(thread, part) return 'dh:thread:' .. thread .. (part and ':' .. part or '') end
local function job_of(call_id) return string.match(call_id, '^[^-]*') end
local function words(text) return string.gmatch(text or '', '%S+') end
local function holds(unit, token) return call('HGET', work_key(unit), 'token') == token end

local function set_of(list)
  local set = {}
  for _, each in ipairs(list) do set[each] = true end
  return set
end

-- A role that the job was asked with, or that the thread has used, and that is not among these.
local function job_beyond(roles, job)
  for _, role in ipairs(roles['*'] and {} or cjson.decode(call('HGET', job_key(job), 'request')).roles) do
    if not roles[role] then return role end
  end
end
local function thread_beyond(roles, thread)
  for _, field in ipairs(roles['*'] and {} or call('HKEYS', thread_key(thread))) do
    local role = string.match(field, '^role:(.*)')
    if role and not roles[role] then return role end
  end
end

-- A full Redis lets a script go on once it has written. Jobs that were accepted must be able to finish.
local function even_if_full() call('DEL', 'dh:nothing') end

local function set_all(key, from)
  for i = from, #ARGV, 2 do call('HSET', key, ARGV[i], ARGV[i + 1]) end
end

-- Queue a Celery task (message protocol 2) in the same step as the change that calls for it.
-- A task's number is its place in the queue, counted from the first ever sent. Lost work goes `to_front`.
local function send(unit, to_front)
  local queue = string.match(unit, '^%a+')
  local list, number = 'dh:celery:' .. queue, call('HINCRBY', 'dh:counts', 'sent:' .. queue, to_front and 0 or 1)
  if to_front then
    number = number - call('LLEN', list)
    local taken = tonumber(call('HGET', 'dh:counts', 'taken:' .. queue) or 0)
    call('HSET', 'dh:counts', 'taken:' .. queue, math.min(taken, number - 1))
  end
  local id = queue .. '-' .. call('HINCRBY', 'dh:counts', 'tasks', 1)
  call('HSETNX', work_key(unit), 'crashes', 0)
  call('HSETNX', work_key(unit), 'sent', now)
  call('HDEL', work_key(unit), 'token', 'writes', 'again')
  call('ZREM', 'dh:leases', unit)
  call('ZADD', 'dh:queued:' .. queue, number, unit)
  call(to_front and 'RPUSH' or 'LPUSH', list, cjson.encode({
    body = '[["' .. unit .. '"],{},null]',
    ['content-type'] = 'application/json',
    ['content-encoding'] = 'utf-8',
    headers = {lang = 'py', task = 'deskhand.work', id = id},
    properties = {delivery_tag = id, delivery_info = {exchange = '', routing_key = queue}},
  }))
end

local function release(unit)
  call('DEL', work_key(unit))
  call('ZREM', 'dh:leases', unit)
  call('ZREM', 'dh:queued:' .. string.match(unit, '^%a+'), unit)
end

-- A worker that holds the thread may have read it before this news, so it is told to come again.
local function wake(thread)
  local unit = 'jobs:' .. thread
  if call('HEXISTS', work_key(unit), 'token') == 1 then
    call('HSET', work_key(unit), 'again', 1)
  elseif call('EXISTS', work_key(unit)) == 0 then
    send(unit)
  end
end

local function emit(thread, job, type, data)
  return call('XADD', thread_key(thread, 'events'), '*', 'job', job, 'type', type, 'data', data)
end

-- Wake those who wait for a result. On the events, every token would wake them.
local function come_to_rest(thread, event)
  call('XADD', thread_key(thread, 'rest'), 'MAXLEN', 1, event, '', '')
  call('PEXPIRE', thread_key(thread, 'rest'), 2000)
end

-- Put a webhook in the outbox of each address that wants it, in the same step as what it tells of.
local function notify(type, job, call_id)
  for target in words(call('HGET', 'dh:counts', 'hooks:' .. type)) do
    call('ZADD', 'dh:outbox:' .. target, now, table.concat({type, job, call_id or '-', now}, ' '))
  end
end

-- What the worker that holds a job must know: why to stop it, or that a person has taken its thread over.
local function news(job)
  local stop, muted = unpack(call('HMGET', job_key(job), 'stop', 'muted'))
  return stop or (muted and 'muted') or ''
end

-- Keep a message for the agent's next turn.
local function set_aside(thread, role, job, text)
  local number = call('HINCRBY', thread_key(thread), 'asides', 1)
  call('HSET', thread_key(thread), 'aside:' .. number, cjson.encode({role, job, text}))
end

local function set_status(job, status)
  local before, created = unpack(call('HMGET', job_key(job), 'status', 'created'))
  if before then call('ZREM', 'dh:jobs:status:' .. before, job) end
  call('ZADD', 'dh:jobs:status:' .. status, created, job)
  call('HSET', job_key(job), 'status', status)
end

local function withdraw_approvals(job)
  for id in words(call('HGET', job_key(job), 'approvals')) do call('ZREM', 'dh:approvals', id) end
  call('HDEL', job_key(job), 'approvals', 'confirmations', 'notice')
end

local function resume(job)
  local thread, status = unpack(call('HMGET', job_key(job), 'thread_id', 'status'))
  if status == 'needs_approval' or status == 'waiting' then
    set_status(job, 'queued')
    call('HDEL', job_key(job), 'answer')
  end
  wake(thread)
end

-- The first decision wins. Returns whether this was it.
local function decide(id, decision)
  if call('ZREM', 'dh:approvals', id) == 0 then return false end
  call('HSET', job_key(job_of(id)), 'decision:' .. id, decision, 'decided:' .. id, now)
  resume(job_of(id))
  return true
end

local function decline_confirmations(job)
  for id in words(call('HGET', job_key(job), 'confirmations')) do decide(id, '{"verdict":"rejected"}') end
end

-- A duration is counted under the number of doublings from 1 ms that reach it, as in `store/stats.py`.
local function count_job(status, ms)
  call('HINCRBY', 'dh:stats', 'job ' .. status .. ' ' .. math.ceil(math.log(math.max(ms, 1)) / math.log(2) - 1e-9), 1)
  call('HINCRBY', 'dh:stats', 'job ' .. status .. ' ms', math.max(ms, 0))
end

local function end_job(thread, job, status, answer, error)
  local created, muted, asked = unpack(call('HMGET', job_key(job), 'created', 'muted', 'approvals'))
  if asked then withdraw_approvals(job) end
  call('HDEL', job_key(job), 'answer')
  if answer ~= '' and not muted then
    call('HSET', job_key(job), 'answer', answer)
    emit(thread, job, 'message', cjson.encode({text = answer}))
  end
  if error ~= '' then call('HSET', job_key(job), 'error', error) end
  local last = emit(thread, job, 'ended', cjson.encode({status = status}))
  call('HSET', job_key(job), 'last_event', last, 'ended', now)
  come_to_rest(thread, last)
  set_status(job, status)
  call('HINCRBY', 'dh:counts', 'open', -1)
  count_job(status, now - created)
  notify('job.ended', job)
  call('LREM', thread_key(thread, 'inbox'), 1, job)
  if call('EXISTS', thread_key(thread, 'inbox')) == 0 then call('ZADD', 'dh:idle', now, thread) end
end

local function cancel(job)
  local thread, started = unpack(call('HMGET', job_key(job), 'thread_id', 'started'))
  if not started then return end_job(thread, job, 'cancelled', '', '') end
  -- Only a worker can answer its open calls and learn whether a write happened.
  call('HSET', job_key(job), 'stop', 'cancelled')
  withdraw_approvals(job)
  resume(job)
end

local function drop_thread(thread)
  local user = call('HGET', thread_key(thread), 'user')
  for _, job in ipairs(call('LRANGE', thread_key(thread, 'jobs'), 0, -1)) do
    local key, status, request = unpack(call('HMGET', job_key(job), 'key', 'status', 'request'))
    if request then
      local roles = cjson.encode(cjson.decode(request).roles)
      call('ZREM', 'dh:jobs:roles:' .. roles, job)
      if call('EXISTS', 'dh:jobs:roles:' .. roles) == 0 then call('SREM', 'dh:role_sets', roles) end
    end
    for _, field in ipairs(call('HKEYS', job_key(job))) do
      if string.find(field, '^tool:') then call('ZREM', 'dh:jobs:' .. field, job) end
    end
    for _, part in ipairs({'', ':user:' .. user, status and ':status:' .. status or ''}) do
      call('ZREM', 'dh:jobs' .. part, job)
    end
    call('UNLINK', job_key(job), 'dh:files:' .. job, key or 'dh:nothing')
  end
  call('SREM', 'dh:user:' .. user, thread)
  call('ZREM', 'dh:idle', thread)
  call('ZREM', 'dh:hand_offs', thread)
  call('UNLINK', thread_key(thread))
  for part in words('jobs events rest checkpoints messages writes') do call('UNLINK', thread_key(thread, part)) end
end

