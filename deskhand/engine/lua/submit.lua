-- Accept a job. ARGV: job, thread id, thread name, graph, text, input, request, key, confirmation, the text as JSON,
-- the user's digest, roles as JSON, then fields and values for the thread's vault.
-- `confirmation` is the decision that the text is, if it is a plain yes or no. A job with no graph is the engine's own.
-- Returns {'ok', job, thread id, thread name, event cursor}, or {refusal, details...}.
local job, thread, name, graph, text, input, request, key, confirmation, text_json, user = unpack(ARGV, 1, 11)
local roles = set_of(cjson.decode(ARGV[12]))

local function accepted(id)
  local row = call('HMGET', job_key(id), 'follows', 'thread_id', 'thread', 'cursor')
  return {'ok', row[1] or id, row[2], row[3], row[4]}
end

if call('EXISTS', job_key(job)) == 1 then return accepted(job) end

local earlier = key ~= '' and call('GET', key)
local own_thread = earlier and call('HGET', job_key(earlier), 'thread_id') or thread
local role = thread_beyond(roles, own_thread)
if role then return {'thread_role', role} end
local own_graph, held, missed = unpack(call('HMGET', thread_key(own_thread), 'graph', 'holder', 'missed'))
if earlier then
  local first_text, first_input = unpack(call('HMGET', job_key(earlier), 'text', 'input'))
  if first_text ~= text or (first_input or '') ~= input or own_graph ~= graph then return {'conflict'} end
  return accepted(earlier)
end

if graph ~= '' and call('EXISTS', 'dh:v2:graphs') == 1 then
  local description = call('HGET', 'dh:v2:graphs', graph)
  if not description then return {'no_graph', unpack(call('HKEYS', 'dh:v2:graphs'))} end
  if text ~= '' and not cjson.decode(description).takes_text then return {'no_text'} end
end
if own_graph and own_graph ~= graph then return {'other_graph', own_graph} end
if held and text == '' then return {'held'} end

-- A message may answer the question that the thread's running job has put to the user.
local inbox = thread_key(thread, 'inbox')
local head = call('LINDEX', inbox, 0)
local status, confirmations, question, notice
if head and text ~= '' then
  status, confirmations, question, notice = unpack(call('HMGET', job_key(head), 'status', 'confirmations', 'answer', 'notice'))
end
local confirming = status == 'needs_approval' and confirmations ~= ''
local interrupt = status == 'needs_input' and question and open_interrupts(head)[1]
local answers = not held and (interrupt or (confirming and confirmation ~= ''))

if answers then
  even_if_full()
else
  local open, limit = unpack(call('HMGET', 'dh:v2:counts', 'open', 'limit'))
  if tonumber(open or 0) >= tonumber(limit or 100000) then return {'queue_full', open} end
  -- The last tenth of memory is kept for the jobs that are already accepted.
  local memory = redis.pcall('INFO', 'memory')
  if type(memory) == 'string' then
    local most = tonumber(string.match(memory, '\nmaxmemory:(%d+)') or 0)
    if most > 0 and tonumber(string.match(memory, '\nused_memory:(%d+)')) > 0.9 * most then return {'memory_full'} end
  end
end

local newest = call('XREVRANGE', thread_key(thread, 'events'), '+', '-', 'COUNT', 1)[1]
call('HSET', job_key(job), 'text', text, 'thread_id', thread, 'thread', name, 'cursor', newest and newest[1] or '0-0')
call('RPUSH', thread_key(thread, 'jobs'), job)
if key ~= '' then
  call('SET', key, job)
  call('HSET', job_key(job), 'key', key)
end

set_all(thread_key(thread), 13)
if answers then
  call('HSET', job_key(job), 'follows', head, 'question', question or '')
  if interrupt then
    call('HSET', job_key(head), 'resume:' .. interrupt, text_json)
    wake_job(head)
  end
  for id in words(confirmations) do decide(id, confirmation) end
  return accepted(job)
end

if input ~= '' then call('HSET', job_key(job), 'input', input) end
call('HSET', thread_key(thread), 'user', user, 'graph', graph)
call('SADD', 'dh:v2:user:' .. user, thread)
for each in pairs(roles) do call('HSET', thread_key(thread), 'role:' .. each, 1) end
call('HSET', job_key(job), 'request', request, 'status', 'queued', 'created', now)
local role_set = cjson.encode(cjson.decode(ARGV[12]))
call('SADD', 'dh:v2:role_sets', role_set)
for _, part in ipairs({'', ':user:' .. user, ':status:queued', ':roles:' .. role_set}) do
  call('ZADD', 'dh:v2:jobs' .. part, now, job)
end
call('ZREM', 'dh:v2:idle', thread)
call('HINCRBY', 'dh:v2:counts', 'open', 1)
call('RPUSH', inbox, job)

if missed then call('HSET', job_key(job), 'missed', missed) end
if notice and status == 'needs_approval' and not confirming then
  call('HSET', job_key(head), 'note:' .. call('HINCRBY', job_key(head), 'notes', 1), text)
end
if held then
  keep_missed(thread, 'user', job, text)
  end_job(thread, job, 'handed_off', '', '')
elseif not head then
  wake(thread)
elseif confirming then
  decline_confirmations(head)
elseif notice and status == 'needs_approval' then
  end_job(thread, job, 'done', notice, '')
else
  give_way(head, job)
end
return accepted(job)
