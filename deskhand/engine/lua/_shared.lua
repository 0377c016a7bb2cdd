-- Heads every script. Format version 2, which the key dh:format holds. Every other key starts with dh:v2:
--
-- counts                 hash    open jobs and their limit; turns; the sweeper's times; hooks; the archive's revision
-- stats                  hash    running totals, for Prometheus
-- graphs                 hash    name -> a description: its roles, whether it takes text, and what else it publishes
-- job:JOB                hash    request, roles, text or input, status, answer, output; interrupts, asked (their ids),
--                                resume:ID; call:ID, step:N, tool:NAME; approvals and confirmations (their ids),
--                                decision:ID, decided:ID, note:N; completed:ID, late:ID, settled:ID; shown (the event
--                                at which it last paused); parked; unread, read_by:JOB; declined (a job);
--                                rules:ID; hook:N; file:NAME, the size of a file, which only SQL may have; takes_up,
--                                gave_way (its interrupts then); wrote; checkpoints_before, rollback; deleted;
--                                interim (words before calls); confirms (the calls that this reply decided).
--                                A reply by staff has only text and by, and a notice only answer. A thread that
--                                was made before its first job begins with a record that has a request and no status
-- files:JOB              hash    name -> content; what the user sent is here too, see _uploads.lua
-- key:DIGEST             string  the job that a user's `key` gave
-- thread:T               hash    user; graph; role:NAME for each role used; state:KEY; vault:PLACEHOLDER; memory:NAME;
--                                unsettled; pending (jobs); question (the job that last asked the user); holder;
--                                hand_off (jobs), answered, released_by; missed:N for what was said outside the graph;
--                                metadata; temporary; wrote_after, the checkpoint after which a write last started
-- thread:T:jobs, :inbox  list    all of its jobs; those that have not ended and are not parked, the running one first
-- thread:T:events        stream  job, type, data
-- thread:T:parts         stream  job, type, data of LangGraph's stream modes; it expires, and is not persisted
-- thread:T:rest          stream  for a few seconds after a job has come to rest; `wait` blocks on it
-- thread:T:checkpoints, :values (lists), :writes (hash), :subgraphs (set)   the graph's state
-- thread:T:writes_before hash    the writes as the running job found them, for a rollback
-- jobs, approvals, unsettled, hand_offs, timers, workers   sorted sets, by time in ms
-- jobs:user:DIGEST, jobs:status:STATUS, jobs:tool:NAME   parts of jobs
-- role_sets              set     each list of roles that jobs have, as JSON; jobs:roles:JSON is its part of jobs
-- room                   hash    worker -> the queues from which it could take more
-- outbox:TARGET          sorted set of webhooks (type, job or ticket, a detail's id, time), by when each is due
-- keys                   hash    an API key's digest -> its holder; keys:DIGEST is the set of a user's
-- assistants             hash    id -> its current version, as JSON; assistants:ID is the list of its versions
-- schedule:ID, schedules:*   see _schedules.lua
-- session:DIGEST, link:DIGEST   strings that expire: a browser's session, a sign-in link
-- visitor:DIGEST         string that expires: a visitor token's holder; visitors:DIGEST is the sorted set of a user's
-- new_guests:HOUR        hash    how many guests were made, in all and for each address; it expires
-- merged:DIGEST          string that expires: the user who has this guest. guests:DIGEST is the hash of a user's, each
--                                'moving' or 'moved', and moves:DIGEST that of a guest's threads that Redis has moved
-- rate:MINUTE            hash    a key or a session -> when its bucket is full again; it expires, and is not persisted
-- user:DIGEST            set     a user's threads
-- closed:DIGEST          hash    a user's unsettled calls -> the tool that each closes
-- secret                 string  the vaults' key, for those who have no DESKHAND_SECRET_KEY
-- identity               hash    the ids of the desk's project and database; how many workers have joined
-- versions               hash    digest -> what workers of that kind have; versions:joined and :seen say when
-- outages                sorted set of models whose last request failed; see model_outage.lua
-- dropped, dropped:jobs  what is left of a large thread that is gone: see _dropping.lua
-- archive:*              requests for the archive, and its replies: see archive/requests.py
-- upgrading              string  there until `deskhand migrate` has converted every thread

local call = redis.call
local LEASE_MS = 5000
local MOST_UNREAD = 20
local NO_GRAPH = '?'
local ENDED = {done = true, handed_off = true, failed = true, cancelled = true}
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function job_key(job) return 'dh:v2:job:' .. job end
local function work_key(unit) return 'dh:v2:work:' .. unit end
local function thread_key(thread, part) return 'dh:v2:thread:' .. thread .. (part and ':' .. part or '') end
local function job_of(call_id) return string.match(call_id, '^[^-]*') end
local function words(text) return string.gmatch(text or '', '%S+') end

-- include _archive.lua

-- Whether the token has the lease. A script that follows a batch of writes has the batch's number after its token, and
-- must not run without it, as it would if Redis had been busy or loading until just then.
local function holds(unit, token_and_batch)
  local token, batch = string.match(token_and_batch, '^([^/]*)/?(.*)')
  local function is_holder() return call('HGET', work_key(unit), 'token') == token end
  if batch ~= '' and is_holder() and call('HGET', work_key(unit), 'writes') ~= batch then
    error({err = 'TRYAGAIN the writes before this script were not stored'})
  end
  return is_holder()
end

local function set_of(list)
  local set = {}
  for _, each in ipairs(list) do set[each] = true end
  return set
end

local function list_of(text)
  local list = {}
  for word in words(text) do table.insert(list, word) end
  return list
end

-- Why a reader with these roles may not see what has used those: a role that they lack, or true if it was asked with
-- no row filter and they have one. toolcalls/roles.py has the same rule.
local function beyond(roles, used)
  local only_customer, was_limited = true, false
  for _, role in ipairs(used) do
    if not roles[role] then return role end
    only_customer, was_limited = only_customer and role == 'customer', was_limited or roles['limited by:' .. role]
  end
  if only_customer or was_limited then return end
  for role in pairs(roles) do
    if string.sub(role, 1, 11) == 'limited by:' then return true end
  end
end
local function job_beyond(roles, job)
  return not roles['*'] and beyond(roles, cjson.decode(call('HGET', job_key(job), 'roles')))
end
local function thread_beyond(roles, thread) return not roles['*'] and beyond(roles, thread_roles(thread)) end

-- A full Redis lets a script go on once it has written. Jobs that were accepted must be able to finish.
local function even_if_full() call('DEL', 'dh:v2:nothing') end

-- Redis's share of its `maxmemory`, with so many bytes more, or 0 if it has none.
local function memory_used(more)
  local memory = redis.pcall('INFO', 'memory')
  local most = type(memory) == 'string' and tonumber(string.match(memory, '\nmaxmemory:(%d+)')) or 0
  return most > 0 and (string.match(memory, '\nused_memory:(%d+)') + (more or 0)) / most or 0
end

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

-- The rest of ARGV holds commands, each as its length and its words.
local function each_command(at, run)
  while at <= #ARGV do
    local length = tonumber(ARGV[at])
    run(unpack(ARGV, at + 1, at + length))
    at = at + length + 1
  end
end

-- include _queue.lua
-- include _quotas.lua

local function emit(thread, job, type, data)
  return call('XADD', thread_key(thread, 'events'), '*', 'job', job, 'type', type, 'data', data)
end

-- Wake those who wait for a result. On the events, every token would wake them.
local function come_to_rest(thread, event)
  call('XADD', thread_key(thread, 'rest'), 'MAXLEN', 1, event, '', '')
  call('PEXPIRE', thread_key(thread, 'rest'), 2000)
end

-- include _webhooks.lua

-- What the worker that holds a job must know: why to stop it, that a person has taken its thread over, or that
-- messages wait behind it which it has not read.
local function news(job)
  local stop, muted, unread = unpack(call('HMGET', job_key(job), 'stop', 'muted', 'unread'))
  return stop or (muted and 'muted') or (unread and 'unread') or ''
end

-- The next few messages that wait for their turn, each as its job and its text.
local function queued_messages(thread)
  local found = {}
  for _, job in ipairs(call('LRANGE', thread_key(thread, 'inbox'), 0, MOST_UNREAD)) do
    local started, text = unpack(call('HMGET', job_key(job), 'started', 'text'))
    if not started and text ~= '' then table.insert(found, {job, text}) end
  end
  return found
end

local function mark_unread(thread, job)
  for _, message in ipairs(queued_messages(thread)) do
    if message[1] ~= job and call('HEXISTS', job_key(message[1]), 'read_by:' .. job) == 0 then
      return call('HSET', job_key(job), 'unread', 1)
    end
  end
end

-- Show a message to those who decide the job's approvals. A long one is cut between two characters.
local function add_note(job, message, text)
  if call('HSETNX', job_key(message), 'noted_on:' .. job, 1) == 0 then return end
  if #text > 6000 then text = string.gsub(string.sub(text, 1, 6000), '[\194-\244][\128-\191]*$', '') .. '…' end
  call('HSET', job_key(job), 'note:' .. call('HINCRBY', job_key(job), 'notes', 1), text)
end

-- Keep what was said outside the graph, for its next turn.
local function keep_missed(thread, role, job, text)
  local number = call('HINCRBY', thread_key(thread), 'missed', 1)
  call('HSET', thread_key(thread), 'missed:' .. number, cjson.encode({role, job, text}))
end

-- A pending job has let go of its thread while a call waits. It is parked until there is news, and then in the inbox.
local function pending_jobs(thread) return list_of(call('HGET', thread_key(thread), 'pending')) end

local function open_jobs(thread)
  local open = call('LRANGE', thread_key(thread, 'inbox'), 0, -1)
  for _, job in ipairs(pending_jobs(thread)) do
    if call('HEXISTS', job_key(job), 'parked') == 1 then table.insert(open, job) end
  end
  return open
end

local function has_open_job(thread) return call('EXISTS', thread_key(thread, 'inbox')) == 1 or pending_jobs(thread)[1] ~= nil end

-- Archiving and retention count from here.
local function mark_idle(thread)
  if not has_open_job(thread) then call('ZADD', 'dh:v2:idle', now, thread) end
end

local function set_status(job, status)
  local before, created, thread = unpack(call('HMGET', job_key(job), 'status', 'created', 'thread_id'))
  mark_unsaved(thread, job, (status == 'queued' or status == 'running') and SAVE_BUSY_AFTER_MS)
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

local function drop_approvals(job)
  for id in words(call('HGET', job_key(job), 'approvals')) do call('ZREM', 'dh:v2:approvals', id) end
  call('HDEL', job_key(job), 'approvals', 'confirmations')
end

local function wake_job(job)
  local thread, status = unpack(call('HMGET', job_key(job), 'thread_id', 'status'))
  if not status or ENDED[status] then return end
  if status == 'needs_approval' or status == 'needs_input' or status == 'waiting' then
    set_status(job, 'queued')
    call('HDEL', job_key(job), 'answer', 'error')
  end
  if call('HDEL', job_key(job), 'parked') == 1 then call('RPUSH', thread_key(thread, 'inbox'), job) end
  if call('LINDEX', thread_key(thread, 'inbox'), 0) == job then wake(thread) end
end

local function record_decision(id, decision)
  call('ZREM', 'dh:v2:approvals', id)
  call('HSET', job_key(job_of(id)), 'decision:' .. id, decision, 'decided:' .. id, now)
  -- A slow call that is withdrawn has a decision too, though nobody was asked.
  local approver = call('HGET', job_key(job_of(id)), 'approver:' .. id)
  if approver then notify_with('approval.decided', job_of(id), {approval_id = id, approver = approver, decision = decision}) end
  wake_job(job_of(id))
end

-- The first decision wins. Returns whether this was it.
local function decide(id, decision)
  local asked, earlier = unpack(call('HMGET', job_key(job_of(id)), 'approvals', 'decision:' .. id))
  if earlier or not set_of(list_of(asked))[id] then return false end
  record_decision(id, decision)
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

-- Put the graph's state back as the job found it, unless a write has started since the rollback was asked for.
-- Returns whether it did. The checkpoints' own writes hold the interrupts, their answers and what branches had finished.
local function roll_back(thread, job, how)
  local wrote, started, kept = unpack(call('HMGET', job_key(job), 'wrote', 'started', 'checkpoints_before'))
  if wrote and how ~= 'even_writes' then return false end
  if kept then
    call('LTRIM', thread_key(thread, 'checkpoints'), 0, kept - 1)
    call('DEL', thread_key(thread, 'writes'))
    call('COPY', thread_key(thread, 'writes_before'), thread_key(thread, 'writes'))
  elseif started then
    call('DEL', thread_key(thread, 'checkpoints'), thread_key(thread, 'writes'))
  end
  call('HSET', job_key(job), 'deleted', 'rolled_back')
  return true
end

local function end_job(thread, job, status, answer, error)
  local created, asked, rollback, found_state =
    unpack(call('HMGET', job_key(job), 'created', 'approvals', 'rollback', 'checkpoints_before'))
  if rollback and roll_back(thread, job, rollback) then status, answer = 'cancelled', '' end
  if found_state then call('UNLINK', thread_key(thread, 'writes_before')) end
  if asked then drop_approvals(job) end
  call('HDEL', job_key(job), 'answer', 'error', 'asked', 'interrupts', 'outcome', 'outcome_error')
  -- What one of the engine's own jobs was asked may name a person who is forgotten.
  if call('HGET', thread_key(thread), 'graph') == '' then
    call('HSET', job_key(job), 'request', '{"user":"(deskhand)","roles":[],"graph":""}')
  end
  if answer ~= '' then
    call('HSET', job_key(job), 'answer', answer)
    emit(thread, job, 'message', cjson.encode({text = answer}))
    notify_with('message.assistant', job, {text = answer})
  end
  if error ~= '' then call('HSET', job_key(job), 'error', error) end
  local last = emit(thread, job, 'ended', cjson.encode({status = status}))
  call('HSET', job_key(job), 'last_event', last, 'ended', now)
  come_to_rest(thread, last)
  set_status(job, status)
  call('HINCRBY', 'dh:v2:counts', 'open', -1)
  end_quota(thread, job)
  count_job(status, now - created)
  notify('job.ended', job)
  call('LREM', thread_key(thread, 'inbox'), 1, job)
  local pending = call('HGET', thread_key(thread), 'pending')
  if pending then call('HSET', thread_key(thread), 'pending', (string.gsub(pending, job .. ' ', ''))) end
  mark_idle(thread)
end

local function cancel(job)
  local thread, started = unpack(call('HMGET', job_key(job), 'thread_id', 'started'))
  if not started then
    end_job(thread, job, 'cancelled', '', '')
    return requeue(thread)
  end
  -- Only a worker can answer its open calls and learn whether a write happened.
  call('HSET', job_key(job), 'stop', 'cancelled')
  for id in words(call('HGET', job_key(job), 'approvals')) do decide(id, '{"verdict":"withdrawn"}') end
  drop_approvals(job)
  wake_job(job)
end

-- Take a slow call off its queue. Returns false if it is too late, and its worker must tell how it ended.
local function take_back(job, unit, read_only)
  local mark = 'withdrawn:' .. unit
  if call('HEXISTS', job_key(job), mark) == 1 then return true end
  local holder, crashes = unpack(call('HMGET', work_key(unit), 'token', 'crashes'))
  local untouched = not holder and crashes == '0'
  if not crashes or not (untouched or read_only) then return false end
  release(unit)
  call('HSET', job_key(job), mark, 1)
  return true
end

-- Give a thread back to its graph, and take it off the list of hand-offs.
local function release_thread(thread, by)
  local holder, hand_off = unpack(call('HMGET', thread_key(thread), 'holder', 'hand_off'))
  if holder or hand_off then notify_of_thread('thread.released', thread, {by = by or cjson.null}) end
  if call('HDEL', thread_key(thread), 'holder') == 1 then emit(thread, '', 'held', '{"held":false}') end
  if by and (holder or hand_off) then call('HSET', thread_key(thread), 'released_by', by) end
  call('HDEL', thread_key(thread), 'hand_off', 'answered')
  call('ZREM', 'dh:v2:hand_offs', thread)
  for _, job in ipairs(open_jobs(thread)) do call('HDEL', job_key(job), 'muted') end
  mark_thread_unsaved(thread)
  mark_idle(thread)
end

-- The same, if the thread's newest hand-off is on this ticket.
local function end_hand_off(thread, ticket)
  local newest = table.remove(list_of(call('HGET', thread_key(thread), 'hand_off')))
  if newest and call('HGET', job_key(newest), 'ticket') == ticket then release_thread(thread) end
end

-- A job that waits for input gives way to a later one whose text cannot answer it. It is done if that one takes up
-- its step, and cancelled if the thread starts afresh.
local function give_way(job, later)
  local status, question, interrupts = unpack(call('HMGET', job_key(job), 'status', 'answer', 'interrupts'))
  if status ~= 'needs_input' or (question and call('HGET', job_key(later), 'text') ~= '') then return end
  call('HSET', job_key(job), 'gave_way', interrupts)
  if call('HEXISTS', job_key(later), 'takes_up') == 0 then return cancel(job) end
  call('HSET', job_key(job), 'graph_ended', 1, 'interrupts', '[]', 'asked', '')
  wake_job(job)
end

