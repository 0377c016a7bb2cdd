-- A unit of work is a thread (jobs:T) or a slow call (tools:ID). It is queued or leased, never both.
-- Queued, it stands in a line, QUEUE:PRIORITY:USER. The lines of one priority take turns: see claim.lua.
--
-- work:UNIT              hash    crashes; line while it is queued; token, writes, again while it is leased
-- line:LINE              sorted set of units, oldest job first
-- turns:QUEUE:PRIORITY   sorted set of the lines that have units, the next to be served first
-- queued:QUEUE           sorted set of all its units, by when each was queued
-- leases                 sorted set of units, by the end of their lease
-- claim:WORKER           string that expires: the token of its last claim, and the units and lines that it gave
-- celery:QUEUE           list    a wake-up at most, and the project's own tasks
--
-- A job's hash has `priority` unless that is normal. A thread's has raised:PRIORITY, a job that lends it that priority.
local SUSPECT_CRASHES = 2
local FRONT = 0
local micros = clock[1] * 1000000 + clock[2]

local function queue_of(unit) return string.match(unit, '^%a+') end
local function line_key(line) return 'dh:v2:line:' .. line end
local function turns_key(line) return 'dh:v2:turns:' .. string.match(line, '^%a+:%a+') end
local function next_turn() return call('HINCRBY', 'dh:v2:counts', 'turns', 1) end

-- Queue a Celery task (message protocol 2) that makes one worker look for work, unless one is waiting.
-- It goes ahead of the project's own tasks. `passes` counts the workers that have passed it on.
local function wake_worker(queue, passes)
  local list = 'dh:v2:celery:' .. queue
  if string.find(call('LINDEX', list, -1) or '', '"deskhand.wake"', 1, true) then return end
  local id = queue .. '-' .. call('HINCRBY', 'dh:v2:counts', 'wake_ups', 1)
  call('RPUSH', list, cjson.encode({
    body = '[["' .. queue .. '",' .. passes .. '],{},null]',
    ['content-type'] = 'application/json',
    ['content-encoding'] = 'utf-8',
    headers = {lang = 'py', task = 'deskhand.wake', id = id},
    properties = {delivery_tag = id, delivery_info = {exchange = '', routing_key = queue}},
  }))
end

-- The job that the unit would work on, and its thread. The thread is nil if nothing is left to do.
local function job_in(unit)
  local queue, id = string.match(unit, '^(%a+):(.*)')
  local job = job_of(id)
  if queue == 'jobs' then job = call('LINDEX', thread_key(id, 'inbox'), 0) end
  return job, job and call('HGET', job_key(job), 'thread_id')
end

local function is_open(job)
  local status = job and call('HGET', job_key(job), 'status')
  return status and not ENDED[status]
end

-- The unit's priority and user, and its place in their line. A job that has waited keeps its place.
local function standing(unit)
  local job, thread = job_in(unit)
  if not thread then return 'normal', '', micros end
  local priority, created, stop = unpack(call('HMGET', job_key(job), 'priority', 'created', 'stop'))
  local user, graph, high, normal = unpack(call('HMGET', thread_key(thread), 'user', 'graph', 'raised:high', 'raised:normal'))
  local place = created * 1000 + micros % 1000
  -- Each of the engine's own jobs has a line to itself, so that none counts as part of a batch.
  if graph == '' then return 'high', thread, place end
  -- A job that is to stop has little left to do, and forgetting its user waits for it.
  if stop or is_open(high) then priority = 'high' end
  if priority == 'low' and is_open(normal) then priority = 'normal' end
  return priority or 'normal', user or '', place
end

local function leave_line(unit)
  local line = call('HGET', work_key(unit), 'line')
  if not line then return end
  call('HDEL', work_key(unit), 'line')
  call('ZREM', line_key(line), unit)
  if call('EXISTS', line_key(line)) == 0 then call('ZREM', turns_key(line), line) end
end

-- Queue a unit, in the same step as the change that calls for it. A crashed worker's goes `to_front`.
-- What workers of one version have passed on stands in a line named after it, in place of its user's.
local function send(unit, to_front, passed_by)
  local queue, priority, user, place = queue_of(unit), standing(unit)
  if passed_by then user, place = 'passed-by-' .. passed_by, micros end
  if call('HINCRBY', work_key(unit), 'crashes', 0) >= SUSPECT_CRASHES then priority = 'suspect' end
  local line = queue .. ':' .. priority .. ':' .. user
  if call('HGET', work_key(unit), 'line') == line then return end
  leave_line(unit)
  call('HDEL', work_key(unit), 'token', 'writes', 'again')
  call('HSET', work_key(unit), 'line', line)
  call('ZREM', 'dh:v2:leases', unit)
  call('ZADD', 'dh:v2:queued:' .. queue, 'NX', now, unit)
  call('ZADD', line_key(line), to_front and FRONT or place, unit)
  call('ZADD', turns_key(line), 'LT', to_front and FRONT or next_turn(), line)
  wake_worker(queue, 0)
end

local function release(unit)
  leave_line(unit)
  call('DEL', work_key(unit))
  call('ZREM', 'dh:v2:leases', unit)
  call('ZREM', 'dh:v2:queued:' .. queue_of(unit), unit)
end

-- A worker that holds the thread may have read it before this news, so it is told to come again.
-- A thread that is queued already changes its line if its priority has changed.
local function wake(thread)
  local unit = 'jobs:' .. thread
  if call('HEXISTS', work_key(unit), 'token') == 1 then
    call('HSET', work_key(unit), 'again', 1)
  else
    send(unit)
  end
end

-- After a change to its inbox: move a queued thread to the line where it now belongs, or off the queue.
local function requeue(thread)
  local unit = 'jobs:' .. thread
  if call('HEXISTS', work_key(unit), 'line') == 0 then return end
  if call('EXISTS', thread_key(thread, 'inbox')) == 1 then send(unit) else release(unit) end
end

-- A thread runs its jobs in order, so until this job has ended, those ahead of it have its priority too.
local function raise_thread(thread, job, priority)
  if priority == 'low' then return end
  call('HSET', thread_key(thread), 'raised:' .. priority, job)
  requeue(thread)
end
