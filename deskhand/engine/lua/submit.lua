-- Accept a message. ARGV: job, thread id, thread name, text, request, key, confirmation, agent, format version,
-- the user's digest, roles as JSON, then fields and values for the thread's vault.
-- `confirmation` is the decision that the text is, if it is a plain yes or no.
-- Returns {'ok', job, thread id, thread name, event cursor}, or {refusal, details...}.
local job, thread, name, text, request, key, confirmation, agent, version, user = unpack(ARGV, 1, 10)
local roles = set_of(cjson.decode(ARGV[11]))

local function accepted(id)
  local row = call('HMGET', job_key(id), 'follows', 'thread_id', 'thread', 'cursor')
  return {'ok', row[1] or id, row[2], row[3], row[4]}
end

if call('EXISTS', job_key(job)) == 1 then return accepted(job) end

local earlier = key ~= '' and call('GET', key)
local role = thread_beyond(roles, earlier and call('HGET', job_key(earlier), 'thread_id') or thread)
if role then return {'thread_role', role} end
if earlier then
  if call('HGET', job_key(earlier), 'text') ~= text then return {'conflict'} end
  return accepted(earlier)
end

if agent ~= '' and call('EXISTS', 'dh:agents') == 1 then
  local wanted = call('HGET', 'dh:agents', agent)
  if not wanted then return {'no_agent', unpack(call('HKEYS', 'dh:agents'))} end
  wanted = cjson.decode(wanted)
  local allowed = #wanted == 0 or roles['*']
  for _, each in ipairs(wanted) do allowed = allowed or roles[each] end
  if not allowed then return {'agent_role', unpack(wanted)} end
end

local inbox = thread_key(thread, 'inbox')
local head = call('LINDEX', inbox, 0)
local asked = head and call('HMGET', job_key(head), 'status', 'confirmations', 'answer', 'notice')
local held, asides = unpack(call('HMGET', thread_key(thread), 'holder', 'asides'))
local answers = confirmation ~= '' and not held and head and asked[1] == 'needs_approval' and asked[2] ~= ''

if answers then
  even_if_full()
else
  local open, limit = unpack(call('HMGET', 'dh:counts', 'open', 'limit'))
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
call('SET', 'dh:format', version, 'NX')
call('RPUSH', thread_key(thread, 'jobs'), job)
if key ~= '' then
  call('SET', key, job)
  call('HSET', job_key(job), 'key', key)
end

if answers then
  call('HSET', job_key(job), 'follows', head, 'question', asked[3])
  for id in words(asked[2]) do decide(id, confirmation) end
  return accepted(job)
end

set_all(thread_key(thread), 12)
call('HSET', thread_key(thread), 'user', user)
call('SADD', 'dh:user:' .. user, thread)
for each in pairs(roles) do call('HSET', thread_key(thread), 'role:' .. each, 1) end
call('HSET', job_key(job), 'request', request, 'status', 'queued', 'created', now)
local role_set = cjson.encode(cjson.decode(ARGV[11]))
call('SADD', 'dh:role_sets', role_set)
for _, part in ipairs({'', ':user:' .. user, ':status:queued', ':roles:' .. role_set}) do
  call('ZADD', 'dh:jobs' .. part, now, job)
end
call('ZREM', 'dh:idle', thread)
call('HINCRBY', 'dh:counts', 'open', 1)
call('RPUSH', inbox, job)

if asides then call('HSET', job_key(job), 'asides', asides) end
if head and asked[1] == 'needs_approval' and asked[2] == '' then
  call('HSET', job_key(head), 'note:' .. call('HINCRBY', job_key(head), 'notes', 1), text)
end
if held then
  set_aside(thread, 'user', job, text)
  end_job(thread, job, 'handed_off', '', '')
elseif not head then
  wake(thread)
elseif asked[1] == 'needs_approval' and asked[2] ~= '' then
  decline_confirmations(head)
elseif asked[1] == 'needs_approval' then
  end_job(thread, job, 'done', asked[4], '')
end
return accepted(job)
