-- Heads every script. Format version 2, which the key dh:format holds. Every other key starts with dh:v2:
--
-- counts                 hash    open jobs and their limit; tasks sent to each queue; the sweeper's marks; hooks
-- stats                  hash    running totals, for Prometheus
-- graphs                 hash    name -> a description: its roles, whether it takes text, and what else it publishes
-- job:JOB                hash    request, text or input, status, answer, output; interrupts, asked (their ids),
--                                resume:ID; call:ID, step:N, tool:NAME, decision:ID, decided:ID, note:N, late:ID,
--                                settled:ID. A reply by staff has only text and by
-- files:JOB              hash    name -> content
-- key:DIGEST             string  the job that a user's `key` gave
-- thread:T               hash    user; graph; role:NAME for each role used; state:KEY; vault:PLACEHOLDER; unsettled;
--                                holder; hand_off (the job); missed:N for what was said while the thread was held
-- thread:T:jobs, :inbox  list    all of its jobs; those that have not ended, the running one first
-- thread:T:events        stream  job, type, data
-- thread:T:rest          stream  for a few seconds after a job has come to rest; `wait` blocks on it
-- thread:T:checkpoints, :values (lists), :writes (hash), :subgraphs (set)   the graph's state
-- jobs, approvals, unsettled, hand_offs, idle, timers, workers   sorted sets, by time in ms
-- jobs:user:DIGEST, jobs:status:STATUS, jobs:tool:NAME   parts of jobs
-- role_sets              set     each list of roles that jobs have, as JSON; jobs:roles:JSON is its part of jobs
-- room                   hash    worker -> the queues from which it could take more
-- outbox:TARGET          sorted set of webhooks (type, job, call or interrupt, time), by when each is due
-- keys                   hash    an API key's digest -> its holder; keys:DIGEST is the set of a user's
-- session:DIGEST, link:DIGEST   strings that expire: a browser's session, a sign-in link
-- user:DIGEST            set     a user's threads
-- closed:DIGEST          hash    a user's unsettled calls -> the tool that each closes
-- secret                 string  the vaults' key, for those who have no DESKHAND_SECRET_KEY
-- upgrading              string  there until `deskhand migrate` has converted every thread
--
-- A unit of work is a thread (jobs:T) or a slow call (tools:ID). It is queued or leased, never both:
-- work:UNIT              hash    token, writes, again, crashes, sent
-- queued:QUEUE           sorted set of units, by the number of their task
-- leases                 sorted set of units, by the end of their lease

local call = redis.call
local LEASE_MS = 5000
local ENDED = {done = true, handed_off = true, failed = true, cancelled = true}
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function job_key(job) return 'dh:v2:job:' .. job end
local function work_key(unit) return 'dh:v2:work:' .. unit end
local function thread_key(thread, part) return 'dh:v2:thread:' .. thread .. (part and ':' .. part or '') end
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
local function even_if_full() call('DEL', 'dh:v2:nothing') end

-- A process checks the format only as it connects. One of format 1 that is still running finds none of its data,
-- and a value of the wrong type in each key that its scripts would read before they write.
local function claim_format()
  call('SET', 'dh:format', 2)
  for key in words('counts workers agents keys jobs approvals unsettled hand_offs') do call('SET', 'dh:' .. key, 'moved to dh:v2:') end
  call('HSET', 'dh:secret', 'moved to', 'dh:v2:')
end

local function set_all(key, from)
  for i = from, #ARGV, 2 do call('HSET', key, ARGV[i], ARGV[i + 1]) end
end

-- Queue a Celery task (message protocol 2) in the same step as the change that calls for it.
-- A task's number is its place in the queue, counted from the first ever sent. Lost work goes `to_front`.
local function send(unit, to_front)
  local queue = string.match(unit, '^%a+')
  local list, number = 'dh:v2:celery:' .. queue, call('HINCRBY', 'dh:v2:counts', 'sent:' .. queue, to_front and 0 or 1)
  if to_front then
    number = number - call('LLEN', list)
    local taken = tonumber(call('HGET', 'dh:v2:counts', 'taken:' .. queue) or 0)
    call('HSET', 'dh:v2:counts', 'taken:' .. queue, math.min(taken, number - 1))
  end
  local id = queue .. '-' .. call('HINCRBY', 'dh:v2:counts', 'tasks', 1)
  call('HSETNX', work_key(unit), 'crashes', 0)
  call('HSETNX', work_key(unit), 'sent', now)
  call('HDEL', work_key(unit), 'token', 'writes', 'again')
  call('ZREM', 'dh:v2:leases', unit)
  call('ZADD', 'dh:v2:queued:' .. queue, number, unit)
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
  call('ZREM', 'dh:v2:leases', unit)
  call('ZREM', 'dh:v2:queued:' .. string.match(unit, '^%a+'), unit)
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
  for target in words(call('HGET', 'dh:v2:counts', 'hooks:' .. type)) do
    call('ZADD', 'dh:v2:outbox:' .. target, now, table.concat({type, job, call_id or '-', now}, ' '))
  end
end

-- What the worker that holds a job must know: why to stop it, or that a person has taken its thread over.
local function news(job)
  local stop, muted = unpack(call('HMGET', job_key(job), 'stop', 'muted'))
  return stop or (muted and 'muted') or ''
end

-- Keep a message from a held thread, for its graph's next turn.
local function keep_missed(thread, role, job, text)
  local number = call('HINCRBY', thread_key(thread), 'missed', 1)
  call('HSET', thread_key(thread), 'missed:' .. number, cjson.encode({role, job, text}))
end

local function set_status(job, status)
  local before, created = unpack(call('HMGET', job_key(job), 'status', 'created'))
  if before then call('ZREM', 'dh:v2:jobs:status:' .. before, job) end
  call('ZADD', 'dh:v2:jobs:status:' .. status, created, job)
  call('HSET', job_key(job), 'status', status)
end

-- The ids of the job's interrupts that have no answer yet.
local function open_interrupts(job)
  local open, asked, stop = {}, unpack(call('HMGET', job_key(job), 'asked', 'stop'))
  for id in words(not stop and asked) do
    if call('HEXISTS', job_key(job), 'resume:' .. id) == 0 then table.insert(open, id) end
  end
  return open
end

local function withdraw_approvals(job)
  for id in words(call('HGET', job_key(job), 'approvals')) do call('ZREM', 'dh:v2:approvals', id) end
  call('HDEL', job_key(job), 'approvals', 'confirmations', 'notice')
end

local function wake_job(job)
  local thread, status = unpack(call('HMGET', job_key(job), 'thread_id', 'status'))
  if status == 'needs_approval' or status == 'needs_input' or status == 'waiting' then
    set_status(job, 'queued')
    call('HDEL', job_key(job), 'answer', 'error')
  end
  wake(thread)
end

-- The first decision wins. Returns whether this was it.
local function decide(id, decision)
  if call('ZREM', 'dh:v2:approvals', id) == 0 then return false end
  call('HSET', job_key(job_of(id)), 'decision:' .. id, decision, 'decided:' .. id, now)
  wake_job(job_of(id))
  return true
end

local function decline_confirmations(job)
  for id in words(call('HGET', job_key(job), 'confirmations')) do decide(id, '{"verdict":"rejected"}') end
end

-- A duration is counted under the number of doublings from 1 ms that reach it, as in `stats.py`.
local function count_job(status, ms)
  call('HINCRBY', 'dh:v2:stats', 'job ' .. status .. ' ' .. math.ceil(math.log(math.max(ms, 1)) / math.log(2) - 1e-9), 1)
  call('HINCRBY', 'dh:v2:stats', 'job ' .. status .. ' ms', math.max(ms, 0))
end

local function end_job(thread, job, status, answer, error)
  local created, muted, asked = unpack(call('HMGET', job_key(job), 'created', 'muted', 'approvals'))
  if asked then withdraw_approvals(job) end
  call('HDEL', job_key(job), 'answer', 'error', 'asked', 'interrupts', 'outcome', 'outcome_error')
  if answer ~= '' and not muted then
    call('HSET', job_key(job), 'answer', answer)
    emit(thread, job, 'message', cjson.encode({text = answer}))
  end
  if error ~= '' then call('HSET', job_key(job), 'error', error) end
  local last = emit(thread, job, 'ended', cjson.encode({status = status}))
  call('HSET', job_key(job), 'last_event', last, 'ended', now)
  come_to_rest(thread, last)
  set_status(job, status)
  call('HINCRBY', 'dh:v2:counts', 'open', -1)
  count_job(status, now - created)
  notify('job.ended', job)
  call('LREM', thread_key(thread, 'inbox'), 1, job)
  if call('EXISTS', thread_key(thread, 'inbox')) == 0 then call('ZADD', 'dh:v2:idle', now, thread) end
end

local function cancel(job)
  local thread, started = unpack(call('HMGET', job_key(job), 'thread_id', 'started'))
  if not started then return end_job(thread, job, 'cancelled', '', '') end
  -- Only a worker can answer its open calls and learn whether a write happened.
  call('HSET', job_key(job), 'stop', 'cancelled')
  withdraw_approvals(job)
  wake_job(job)
end

-- A job that waits for input is cancelled by a later one that cannot answer it: the thread starts afresh.
local function give_way(job, later)
  local status, question = unpack(call('HMGET', job_key(job), 'status', 'answer'))
  if status == 'needs_input' and not (question and call('HGET', job_key(later), 'text') ~= '') then cancel(job) end
end

local function drop_thread(thread)
  local user = call('HGET', thread_key(thread), 'user')
  for _, job in ipairs(call('LRANGE', thread_key(thread, 'jobs'), 0, -1)) do
    local key, status, request = unpack(call('HMGET', job_key(job), 'key', 'status', 'request'))
    if request then
      local roles = cjson.encode(cjson.decode(request).roles)
      call('ZREM', 'dh:v2:jobs:roles:' .. roles, job)
      if call('EXISTS', 'dh:v2:jobs:roles:' .. roles) == 0 then call('SREM', 'dh:v2:role_sets', roles) end
    end
    for _, field in ipairs(call('HKEYS', job_key(job))) do
      if string.find(field, '^tool:') then call('ZREM', 'dh:v2:jobs:' .. field, job) end
    end
    for _, part in ipairs({'', ':user:' .. user, status and ':status:' .. status or ''}) do
      call('ZREM', 'dh:v2:jobs' .. part, job)
    end
    call('UNLINK', job_key(job), 'dh:v2:files:' .. job, key or 'dh:v2:nothing')
  end
  call('SREM', 'dh:v2:user:' .. user, thread)
  call('ZREM', 'dh:v2:idle', thread)
  call('ZREM', 'dh:v2:hand_offs', thread)
  call('UNLINK', thread_key(thread))
  for part in words('jobs events rest checkpoints values writes subgraphs') do call('UNLINK', thread_key(thread, part)) end
end

