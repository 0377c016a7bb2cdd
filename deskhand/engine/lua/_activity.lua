-- Whether a thread is at work, in the terms of LangGraph's server.
local MOST_LOOKED_BACK = 1000
local AT_WORK = {queued = true, running = true, waiting = true}

local function is_at_work(job)
  local status, gave_way = unpack(call('HMGET', job_key(job), 'status', 'gave_way'))
  return AT_WORK[status] and not gave_way
end

-- Passes over the messages that began no job.
local function last_job(thread)
  for back = 1, MOST_LOOKED_BACK do
    local job = call('LINDEX', thread_key(thread, 'jobs'), -back)
    if not job or call('HEXISTS', job_key(job), 'status') == 1 then return job end
  end
end

-- Returns busy, interrupted, error or idle, and the job that makes it so.
local function activity(thread)
  local open, resting = call('LRANGE', thread_key(thread, 'inbox'), 0, 1), nil
  for _, job in ipairs(pending_jobs(thread)) do table.insert(open, job) end
  for _, job in ipairs(open) do
    if is_at_work(job) then return 'busy', job end
    resting = job
  end
  if resting then return 'interrupted', resting end
  for back = 1, MOST_LOOKED_BACK do
    local job = call('LINDEX', thread_key(thread, 'jobs'), -back)
    if not job then break end
    local status, started, deleted, gave_way, cut_off =
      unpack(call('HMGET', job_key(job), 'status', 'started', 'deleted', 'gave_way', 'cut_off'))
    if started and deleted ~= 'rolled_back' then
      return status == 'failed' and 'error' or (gave_way or cut_off) and 'interrupted' or 'idle', job
    end
  end
  return 'idle', last_job(thread)
end

-- The time of its newest job or event, or of the last change to its metadata.
local function last_active(thread, job)
  local event = call('XREVRANGE', thread_key(thread, 'events'), '+', '-', 'COUNT', 1)[1]
  local created, changed = call('HGET', job_key(job), 'created'), call('HGET', thread_key(thread), 'changed')
  return math.max(created or 0, changed or 0, event and string.match(event[1], '^%d+') or 0)
end
