-- Accept a job. ARGV: job, thread id, thread name, graph, text, input, request, key, confirmation, the text as JSON,
-- the user's digest, roles as JSON, its priority, the user's quota, its rules of admission or '',
-- then fields and values: the uploads, and for the thread's vault.
-- `confirmation` is the decision that the text is, if it can answer one. A job with no graph is the engine's own.
-- The job has a + after it when this is sent again.
-- Returns {'ok', job, thread id, thread name, event cursor}, {'archived', 'thread' or 'key'} if only the archive can
-- tell whether it is new, or {refusal, details...}.
-- include _activity.lua
-- include _admission.lua
-- include _uploads.lua
local job, thread, name, graph, text, input, request, key, confirmation, text_json, user = unpack(ARGV, 1, 11)
local job, repeated = string.match(job, '^(%x+)(.*)')
local roles, priority, quota = set_of(cjson.decode(ARGV[12])), ARGV[13], ARGV[14]
local rules = ARGV[15] ~= '' and cjson.decode(ARGV[15]) or {}
local uploads = uploads_in(16)

local function accepted(id)
  local row = call('HMGET', job_key(id), 'follows', 'thread_id', 'thread', 'cursor')
  return {'ok', row[1] or id, row[2], row[3], row[4]}
end

if call('EXISTS', job_key(job)) == 1 then return accepted(job) end
if call('EXISTS', 'dh:v2:merged:' .. user) == 1 then return {'merged'} end
if repeated ~= '' and mark_of(thread) then return {'archived', 'thread'} end

local earlier = key ~= '' and call('GET', key)
if earlier then
-- include _dropped.lua
  if is_dropped(earlier) then
    if call('HEXISTS', 'dh:v2:dropped', 'to_archive') == 1 then return {'archived', 'key'} end
    earlier = false
  end
elseif key ~= '' and call('HEXISTS', key_place(key)) == 1 then
  return {'archived', 'key'}
end
local own_thread = earlier and call('HGET', job_key(earlier), 'thread_id') or thread
local description, reader = call('HGET', 'dh:v2:graphs', graph), set_of(cjson.decode(ARGV[12]))
description = description and cjson.decode(description)
for _, each in ipairs(description and description.limiting_roles or {}) do reader['limited by:' .. each] = roles[each] end
local role = thread_beyond(reader, own_thread)
if role == true then return {'thread_rows'} end
if role then return {'thread_role', role} end
local own_graph, held, missed = unpack(call('HMGET', thread_key(own_thread), 'graph', 'holder', 'missed'))
local stored = archived(own_thread)
own_graph, missed = own_graph or stored.graph, missed or stored.missed
if earlier then
  local first_text, first_input = unpack(call('HMGET', job_key(earlier), 'text', 'input'))
  if first_text ~= text or (first_input or '') ~= input or own_graph ~= graph then return {'conflict'} end
  if call('HGET', job_key(earlier), 'uploads') ~= uploads then return {'conflict'} end
  return accepted(earlier)
end

local guards_input
if graph ~= '' and call('EXISTS', 'dh:v2:graphs') == 1 then
  if not description then return {'no_graph', unpack(call('HKEYS', 'dh:v2:graphs'))} end
  if text ~= '' and not description.takes_text then return {'no_text'} end
  guards_input = description.guards_input
end
if own_graph and own_graph ~= graph and own_graph ~= NO_GRAPH then return {'other_graph', own_graph} end
if held and text == '' then return {'held'} end
local in_the_way = jobs_in_the_way(thread, rules, text ~= '')
local not_admitted = admission_refusal(thread, rules, in_the_way)
if not_admitted then return not_admitted end

-- Whether nothing has been shown on the thread since this job's question.
local function is_shown_last(asker)
  local shown = call('HGET', job_key(asker), 'shown')
  local since = shown and call('XRANGE', thread_key(thread, 'events'), '(' .. shown, '+', 'COUNT', 200) or {}
  for _, event in ipairs(since) do
    if set_of({'token', 'message', 'approval', 'interrupt'})[event[2][4]] then return false end
  end
  return #since < 200
end

-- A message may answer the question that a job has put to the user.
local inbox = thread_key(thread, 'inbox')
local head = call('LINDEX', inbox, 0)
local asker, interrupt, confirmations, asks_again
if text ~= '' and not held and not rules.delay_ms then
  local waits_for_input = head and call('HGET', job_key(head), 'status') == 'needs_input'
  interrupt = waits_for_input and call('HEXISTS', job_key(head), 'answer') == 1 and open_interrupts(head)[1]
  asker = interrupt and head or (confirmation ~= '' and call('HGET', thread_key(thread), 'question'))
end
if asker and not interrupt then
  local status, own, all, parked = unpack(call('HMGET', job_key(asker), 'status', 'confirmations', 'approvals', 'parked'))
  local verdict = status == 'needs_approval' and own ~= '' and cjson.decode(confirmation).verdict
  -- A longer reply is for the model to read, which it can only once the job waits for nobody else,
  -- and if no node must see it first.
  local is_readable = parked and own == all and not guards_input
  if verdict == 'replied' and not (is_readable and is_shown_last(asker)) then verdict = false end
  asks_again = verdict == 'approved' and not is_shown_last(asker)
  confirmations = verdict and own
end
local answers = interrupt or confirmations

-- A run that takes up the step of a job that waits ends that job, so it adds none to the open ones.
local replaces = rules.takes_up and not rules.delay_ms and call('LLEN', inbox) == 1
  and call('HGET', job_key(head), 'status') == 'needs_input' and head

local bytes = request_bytes(16, text, input, request)
local refusal = (uploads or not confirmations) and past_quota(quota, bytes, thread, answers and asker or replaces)
if refusal then return refusal end
if uploads and memory_used(bytes) > 0.9 then return {'memory_full'} end

-- The engine's own jobs are few, and forgetting a user makes room.
if answers or graph == '' then
  even_if_full()
else
  local open, limit = unpack(call('HMGET', 'dh:v2:counts', 'open', 'limit'))
  if not replaces and tonumber(open or 0) >= tonumber(limit or 100000) then return {'queue_full', open} end
  -- The last tenth of memory is kept for the jobs that are already accepted.
  if memory_used() > 0.9 then return {'memory_full'} end
end

local newest = call('XREVRANGE', thread_key(thread, 'events'), '+', '-', 'COUNT', 1)[1]
call('HSET', job_key(job), 'text', text, 'thread_id', thread, 'thread', name, 'cursor', newest and newest[1] or stored.event or '0-0')
call('RPUSH', thread_key(thread, 'jobs'), job)
mark_unsaved(thread, job, not answers and SAVE_BUSY_AFTER_MS)
if stored.event then call('HSET', thread_key(thread), 'archived', 1) end
if key ~= '' then
  call('SET', key, job)
  call('HSET', job_key(job), 'key', key)
end

use_quota(quota, bytes, not answers and job)
store_with_message(thread, job, answers and asker or job, 16)
make_way(rules, in_the_way)
if text ~= '' and graph ~= '' then
  notify_with('message.user', answers and asker or job, {text = text, message = job, uploads = uploads or '[]'})
end
if answers then
  raise_thread(thread, asker, priority)
  call('HSET', job_key(job), 'follows', asker, 'question', call('HGET', job_key(asker), 'answer') or '')
  if interrupt then
    call('HSET', job_key(asker), 'resume:' .. interrupt, text_json)
    wake_job(asker)
  elseif asks_again then
    call('HSET', job_key(asker), 'asks_again', 1)
    wake_job(asker)
  else
    call('HSET', job_key(job), 'confirms', confirmations)
    for id in words(confirmations) do decide(id, confirmation) end
  end
end

-- Only the next message confirms, so any other open question is declined. Staff see what is written while they decide.
local waiting = pending_jobs(thread)
if head and not set_of(waiting)[head] then table.insert(waiting, head) end
for _, other in ipairs(text ~= '' and waiting or {}) do
  local status, own, all = unpack(call('HMGET', job_key(other), 'status', 'confirmations', 'approvals'))
  if not answers and all and all ~= own then add_note(other, job, text) end
  if status == 'needs_approval' and own ~= '' then
    decline_confirmations(other)
    call('HSET', job_key(job), 'declined', other)
  end
end
if answers then return accepted(job) end

if input ~= '' then call('HSET', job_key(job), 'input', input) end
if rules.takes_up then call('HSET', job_key(job), 'takes_up', 1) end
if rules.temporary then call('HSET', thread_key(thread), 'temporary', 1) end
if priority ~= 'normal' then call('HSET', job_key(job), 'priority', priority) end
call('HSET', thread_key(thread), 'user', user, 'graph', graph)
call('SADD', 'dh:v2:user:' .. user, thread)
for each in pairs(roles) do call('HSET', thread_key(thread), 'role:' .. each, 1) end
call('HSET', job_key(job), 'request', request, 'roles', ARGV[12], 'status', 'queued', 'created', now)
local role_set = cjson.encode(cjson.decode(ARGV[12]))
call('SADD', 'dh:v2:role_sets', role_set)
for _, part in ipairs({'', ':user:' .. user, ':status:queued', ':roles:' .. role_set}) do
  call('ZADD', 'dh:v2:jobs' .. part, now, job)
end
call('ZREM', 'dh:v2:idle', thread)
call('ZREM', 'dh:v2:leaving', thread)
call('HINCRBY', 'dh:v2:counts', 'open', 1)
if missed then call('HSET', job_key(job), 'missed', missed) end
if rules.delay_ms and not held then
  delay(thread, job, rules.delay_ms)
  return accepted(job)
end

head = call('RPUSH', inbox, job) > 1 and call('LINDEX', inbox, 0)
if held then
  call('HDEL', thread_key(thread), 'answered')
  keep_missed(thread, 'user', job, text)
  end_job(thread, job, 'handed_off', '', '')
elseif head then
  raise_thread(thread, job, priority)
  mark_unread(thread, head)
  give_way(head, job)
else
  wake(thread)
end
return accepted(job)
