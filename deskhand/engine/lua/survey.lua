-- How the queues and workers stand. Returns JSON.
local function count(field) return tonumber(call('HGET', 'dh:v2:counts', field) or 0) end
local found = {workers = {}, queues = {}, open = count('open'), outbox = 0}
for _, worker in ipairs(call('ZRANGEBYSCORE', 'dh:v2:workers', now - LEASE_MS, '+inf')) do
  found.workers[worker] = call('HGET', 'dh:v2:room', worker) or ''
end
for queue in words('jobs tools') do
  local first = call('ZRANGE', 'dh:v2:queued:' .. queue, 0, 0)[1]
  found.queues[queue] = {
    call('ZCARD', 'dh:v2:queued:' .. queue),
    first and now - call('HGET', work_key(first), 'sent') or 0,
    now - count('claimed:' .. queue),
  }
end
for list in words('approvals hand_offs unsettled') do found[list] = call('ZCARD', 'dh:v2:' .. list) end
for target in words(call('HGET', 'dh:v2:counts', 'hooks')) do
  found.outbox = found.outbox + call('ZCARD', 'dh:v2:outbox:' .. target)
end
return cjson.encode(found)
