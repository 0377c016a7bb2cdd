-- Pick units for a worker, and take their leases. ARGV: the worker, its version, a token, a key for the vaults if they
-- have none yet, the most units, and what it has room for, as JSON: see `Room` in lease.py.
-- Returns {whether to ask again at once, the vaults' key, the models that have been failing, then for each unit
-- {unit, line, job, crashes, whether the job has run before, its fields, its thread's fields, how many checkpoints the thread has}}.
local MOST_STALE, REMEMBER_MS, LEFT_TO_OTHERS_MS = 200, 2 * LEASE_MS, 2000
local worker, version, token, new_secret = unpack(ARGV, 1, 4)
local at_once, room = tonumber(ARGV[5]), cjson.decode(ARGV[6])
local held, taken, noted, stale = set_of(room.lines), {}, {token}, 0

local function take(unit, line)
  local job, thread = job_in(unit)
  if not thread then
    stale = stale + 1
    return release(unit)
  end
  local queue = queue_of(unit)
  call('HSET', work_key(unit), 'token', token)
  call('ZADD', 'dh:v2:leases', now + LEASE_MS, unit)
  call('ZREM', 'dh:v2:queued:' .. queue, unit)
  call('HSET', 'dh:v2:counts', 'claimed:' .. queue, now)
  local resumed = call('HSETNX', job_key(job), 'started', now) == 0
  local checkpoints = call('LLEN', thread_key(thread, 'checkpoints'))
  if checkpoints > 0 and not resumed then
    call('HSET', job_key(job), 'checkpoints_before', checkpoints)
    call('COPY', thread_key(thread, 'writes'), thread_key(thread, 'writes_before'), 'REPLACE')
  end
  if queue == 'jobs' then
    set_status(job, 'running')
    call('ZREM', 'dh:v2:timers', job)
    mark_unread(thread, job)
  end
  table.insert(noted, unit .. ' ' .. line)
  table.insert(taken, {
    unit, line, job, tonumber(call('HGET', work_key(unit), 'crashes')), resumed and 1 or 0,
    call('HGETALL', job_key(job)), call('HGETALL', thread_key(thread)), checkpoints,
  })
  return true
end

local function reply(again)
  if not taken[1] then return {again and 1 or 0, '', {}} end
  local secret = call('GET', 'dh:v2:secret') or (call('SET', 'dh:v2:secret', new_secret) and new_secret)
  return {again and 1 or 0, secret, call('ZRANGE', 'dh:v2:outages', 0, -1), unpack(taken)}
end

-- The same claim again, because its reply was lost.
local last_token, last_units = string.match(call('GET', 'dh:v2:claim:' .. worker) or '', '^(%S+) (.*)')
if last_token == token then
  even_if_full()
  for unit, line in string.gmatch(last_units, '(%S+) (%S+)') do
    if holds(unit, token) then take(unit, line) end
  end
  return reply(true)
end

local function head_of(line)
  local unit, place = unpack(call('ZRANGE', line_key(line), 0, 0, 'WITHSCORES'))
  return unit, tonumber(place)
end

-- What this version has passed on comes back to it only after a while, in case the better workers are gone.
local function is_left_to_others(line)
  if not string.find(line, ':passed-by-' .. version, 1, true) then return false end
  return math.abs(micros - select(2, head_of(line))) < 1000 * LEFT_TO_OTHERS_MS
end

-- The line whose turn it is. It passes over no more lines than the worker has slots.
local function next_line(queue, priority)
  local takes_bulk = math.min(room.bulk, queue.bulk) > 0
  if priority == 'suspect' and queue.suspects <= 0 then return nil end
  if priority == 'low' and not takes_bulk and queue.low <= 0 then return nil end
  for rank = 0, math.huge do
    local line = call('ZRANGE', 'dh:v2:turns:' .. queue.name .. ':' .. priority, rank, rank)[1]
    if not line then return nil end
    if (takes_bulk or priority == 'low' or not held[line]) and not is_left_to_others(line) then return line end
  end
end

-- Of 16 picks, 12 prefer high, 3 normal and 1 low, so that no priority starves.
local function pick(queue)
  local number = tonumber(call('HGET', 'dh:v2:counts', 'picks:' .. queue.name) or 0) + 1
  local order = number % 16 == 0 and 'low high normal' or number % 4 == 0 and 'normal high low' or 'high normal low'
  for priority in words('suspect ' .. order) do
    local line = next_line(queue, priority)
    if line then
      even_if_full()
      call('HSET', 'dh:v2:counts', 'picks:' .. queue.name, number % 16)
      return line, priority
    end
  end
end

local function serve(queue, line, priority)
  local unit = head_of(line)
  leave_line(unit)
  local following, place = head_of(line)
  if following and place ~= FRONT then call('ZADD', turns_key(line), next_turn(), line) end
  if not take(unit, line) then return end
  held[line] = true
  room.free, room.bulk, queue.free, queue.bulk = room.free - 1, room.bulk - 1, queue.free - 1, queue.bulk - 1
  if priority == 'low' then queue.low = queue.low - 1 end
  if priority == 'suspect' then queue.suspects = 0 end
end

-- A wake-up is passed on if another worker has room, and once for each worker at most, so that it never spins.
local function pass_wake_up(queue, passes)
  local live = call('ZRANGEBYSCORE', 'dh:v2:workers', now - LEASE_MS, '+inf')
  for _, other in ipairs(passes < #live and live or {}) do
    if other ~= worker and string.find(call('HGET', 'dh:v2:room', other) or '', queue, 1, true) then
      even_if_full()
      return wake_worker(queue, passes + 1)
    end
  end
end

local function has_done_enough() return #taken == at_once or stale == MOST_STALE end
local function has_work(queue) return call('EXISTS', 'dh:v2:queued:' .. queue.name) == 1 end

for _, queue in ipairs(room.queues) do
  while math.min(room.free, queue.free) > 0 and not has_done_enough() and has_work(queue) do
    local line, priority = pick(queue)
    if not line then break end
    serve(queue, line, priority)
  end
  local passes = queue.woken ~= cjson.null and queue.woken or (has_done_enough() and 0)
  if passes and has_work(queue) then pass_wake_up(queue.name, passes) end
end
if taken[1] then call('SET', 'dh:v2:claim:' .. worker, table.concat(noted, ' '), 'PX', REMEMBER_MS) end
return reply(has_done_enough())
