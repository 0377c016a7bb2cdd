-- What a run of the Agent Server API asks of its thread as it is accepted: see `RunOptions.admission`.
local MOST_DELAYED = 25

-- A job that waits for approval holds up new input too. A message may be the answer, and is never held up by it.
local function jobs_in_the_way(thread, rules, is_message)
  local found = {}
  for _, job in ipairs(rules.if_busy and open_jobs(thread) or {}) do
    local holds_up = not is_message and call('HGET', job_key(job), 'status') == 'needs_approval'
    if holds_up or is_at_work(job) then table.insert(found, job) end
  end
  return found
end

local function admission_refusal(thread, rules, in_the_way)
  if rules.if_busy == 'reject' and in_the_way[1] then return {'thread_busy'} end
  if rules.delay_ms and #pending_jobs(thread) >= MOST_DELAYED then return {'many_delayed', tostring(MOST_DELAYED)} end
  for _, job in ipairs(rules.rollback == 'unless_written' and in_the_way or {}) do
    if call('HEXISTS', job_key(job), 'wrote') == 1 then return {'wrote'} end
  end
  if not rules.rewinds_to then return nil end
  if mark_of(thread) then return {'archived', 'thread'} end
  local wrote_after = call('HGET', thread_key(thread), 'wrote_after')
  if wrote_after and wrote_after >= rules.rewinds_to then return {'wrote'} end
end

local function make_way(rules, in_the_way)
  for _, job in ipairs(in_the_way) do
    if rules.rollback then call('HSET', job_key(job), 'rollback', rules.rollback) end
    cancel(job)
  end
end

-- It waits parked, so that it holds up no later job.
local function delay(thread, job, ms)
  call('HSET', thread_key(thread), 'pending', (call('HGET', thread_key(thread), 'pending') or '') .. job .. ' ')
  call('HSET', job_key(job), 'parked', 1)
  call('ZADD', 'dh:v2:timers', now + ms, job)
end
