-- A unit of work is a thread (jobs:T) or a slow call (tools:ID). It is queued or leased, never both:
-- work:UNIT              hash    token, writes, again, crashes, sent
-- queued:QUEUE           sorted set of units, by the number of their task
-- leases                 sorted set of units, by the end of their lease

-- Queue a Celery task (message protocol 2) in the same step as the change that calls for it.
-- A task's number is its place in the queue, counted from the first ever sent. Lost work goes `to_front`.
local function send(unit, to_front)
  local queue = string.match(unit, '^%a+')
  local list, number = 'dh:v2:celery:' .. queue, call('HINCRBY', 'dh:v2:counts', 'sent:' .. queue, to_front and 0 or 1)
  if to_front then
    number = number - call('LLEN', list)
    local taken = tonumber(call('HGET', 'dh:v2:counts', 'taken:' .. queue) or 0)
    call('HSET', 'dh:v2:counts', 'taken:' .. queue, math.min(taken, number - 1))
  end
  local id = queue .. '-' .. call('HINCRBY', 'dh:v2:counts', 'tasks', 1)
  call('HSETNX', work_key(unit), 'crashes', 0)
  call('HSETNX', work_key(unit), 'sent', now)
  call('HDEL', work_key(unit), 'token', 'writes', 'again')
  call('ZREM', 'dh:v2:leases', unit)
  call('ZADD', 'dh:v2:queued:' .. queue, number, unit)
  call(to_front and 'RPUSH' or 'LPUSH', list, cjson.encode({
    body = '[["' .. unit .. '"],{},null]',
    ['content-type'] = 'application/json',
    ['content-encoding'] = 'utf-8',
    headers = {lang = 'py', task = 'deskhand.work', id = id},
    properties = {delivery_tag = id, delivery_info = {exchange = '', routing_key = queue}},
  }))
end

local function release(unit)
  call('DEL', work_key(unit))
  call('ZREM', 'dh:v2:leases', unit)
  call('ZREM', 'dh:v2:queued:' .. string.match(unit, '^%a+'), unit)
end

-- A worker that holds the thread may have read it before this news, so it is told to come again.
local function wake(thread)
  local unit = 'jobs:' .. thread
  if call('HEXISTS', work_key(unit), 'token') == 1 then
    call('HSET', work_key(unit), 'again', 1)
  elseif call('EXISTS', work_key(unit)) == 0 then
    send(unit)
  end
end
