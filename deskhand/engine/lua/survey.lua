-- How the queues and workers stand. Returns JSON.
local function count(field) return tonumber(call('HGET', 'dh:v2:counts', field) or 0) end
local found = {workers = {}, queues = {}, open = count('open'), outbox = 0}
for _, worker in ipairs(call('ZRANGEBYSCORE', 'dh:v2:workers', now - LEASE_MS, '+inf')) do
  found.workers[worker] = call('HGET', 'dh:v2:room', worker) or ''
end
for queue in words('jobs tools') do
  local since = call('ZRANGE', 'dh:v2:queued:' .. queue, 0, 0, 'WITHSCORES')[2]
  found.queues[queue] = {
    call('ZCARD', 'dh:v2:queued:' .. queue),
    since and now - since or 0,
    now - count('claimed:' .. queue),
  }
end
for list in words('approvals hand_offs unsettled unsaved') do found[list] = call('ZCARD', 'dh:v2:' .. list) end
for target in words(call('HGET', 'dh:v2:counts', 'hooks')) do
  found.outbox = found.outbox + call('ZCARD', 'dh:v2:outbox:' .. target)
end
found.down = {}
for _, model in ipairs(call('ZRANGEBYSCORE', 'dh:v2:outages', now - 120000, '+inf')) do
  -- One job may be all that waits, so its own failures count too.
  local down, failures = unpack(call('HMGET', 'dh:v2:outage:' .. model, 'down', 'failures'))
  if down or tonumber(failures or 0) >= 3 then found.down[model] = true end
end
found.memory, found.archiving_fails = memory_used(), call('EXISTS', 'dh:v2:archive:fails') == 1
return cjson.encode(found)
