-- What all workers know of a model whose provider fails, so that they back off together.
-- ARGV: unit, token, job, the model, and one of the three steps below with its argument.
-- Returns nil if the lease is lost, else the ms that the job should wait.
local JOBS_TO_TRIP, PROBE_MS, LONGEST_WAIT_MS, FORGET_MS = 3, 2000, 60000, 600000
local unit, token, job, model, step, argument = unpack(ARGV)
if not holds(unit, token) then return nil end
even_if_full()
local key, waiting, answered = 'dh:v2:outage:' .. model, 'dh:v2:outage_jobs:' .. model, 'dh:v2:answered:' .. model
local function is_down() return call('HEXISTS', key, 'down') == 1 end

-- Jobs that have failed are in lane 1, and the others in lane 0. Each lane has its own probes, so that requests which
-- always fail keep nobody out. The more wait in one, the longer each sleeps.
local function wait_in(lane)
  call('ZADD', waiting, lane, job)
  call('PEXPIRE', waiting, FORGET_MS)
  return math.min(PROBE_MS / 2 + 250 * call('ZCOUNT', waiting, lane, lane), LONGEST_WAIT_MS)
end

local steps = {}

function steps.may_ask(lane)
  if not is_down() then return 0 end
  if now < tonumber(call('HGET', key, 'probe:' .. lane) or 0) then return wait_in(lane) end
  call('HSET', key, 'probe:' .. lane, now + PROBE_MS)
  return 0
end

function steps.failed(retry_after_ms)
  local delay = wait_in(1)
  call('HINCRBY', key, 'failures', 1)
  call('ZADD', 'dh:v2:outages', now, model)
  if not is_down() and call('ZCARD', waiting) >= JOBS_TO_TRIP and call('EXISTS', answered) == 0 then
    call('HSET', key, 'down', now, 'probe:1', now + math.min(math.max(PROBE_MS, tonumber(retry_after_ms)), LONGEST_WAIT_MS))
  end
  call('PEXPIRE', key, FORGET_MS)
  return is_down() and delay or 0
end

-- A lane's number is a time long past, so every job that waits is due.
function steps.answered()
  if is_down() then call('ZUNIONSTORE', 'dh:v2:timers', 2, 'dh:v2:timers', waiting, 'AGGREGATE', 'MIN') end
  call('UNLINK', key, waiting)
  call('ZREM', 'dh:v2:outages', model)
  call('SET', answered, 1, 'PX', PROBE_MS)
  return 0
end

return steps[step](argument)
