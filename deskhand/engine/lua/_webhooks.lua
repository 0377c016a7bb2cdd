-- Webhooks are put in the outbox of each address that wants them, in the same step as what they tell of.
-- The outbox holds only ids. What else one has to say is kept in its job's hash, as hook:N, and goes with the job.

local function is_wanted(type) return (call('HGET', 'dh:v2:counts', 'hooks:' .. type) or '') ~= '' end

local function notify(type, subject, detail, time)
  for target in words(call('HGET', 'dh:v2:counts', 'hooks:' .. type)) do
    call('ZADD', 'dh:v2:outbox:' .. target, 'NX', now, table.concat({type, subject, detail or '-', time or now}, ' '))
  end
end

local function notify_with(type, job, data)
  if not is_wanted(type) then return end
  local field = 'hook:' .. call('HINCRBY', job_key(job), 'hooks', 1)
  call('HSET', job_key(job), field, cjson.encode(data))
  mark_unsaved(call('HGET', job_key(job), 'thread_id'), job)
  notify(type, job, field)
end

-- What happens outside any job is told under the thread's latest.
local function notify_of_thread(type, thread, data)
  for back = 1, is_wanted(type) and call('LLEN', thread_key(thread, 'jobs')) or 0 do
    local job = call('LINDEX', thread_key(thread, 'jobs'), -back)
    if call('HEXISTS', job_key(job), 'request') == 1 then return notify_with(type, job, data) end
  end
end

-- What a job says while it waits. It may pause many times with the same words, which are told once.
local function notify_shown(job, text)
  if not is_wanted('message.assistant') then return end
  local mark = redis.sha1hex((call('HGET', job_key(job), 'approvals') or '') .. text)
  if call('HSETNX', job_key(job), 'announced:' .. mark, 1) == 1 then notify_with('message.assistant', job, {text = text}) end
end
