-- How the queues and workers stand. Returns JSON.
local function count(field) return tonumber(call('HGET', 'dh:counts', field) or 0) end
local found = {workers = {}, queues = {}, open = count('open'), outbox = 0}
for _, worker in ipairs(call('ZRANGEBYSCORE', 'dh:workers', now - LEASE_MS, '+inf')) do
  found.workers[worker] = call('HGET', 'dh:room', worker) or ''
end
for queue in words('jobs tools') do
  local first = call('ZRANGE', 'dh:queued:' .. queue, 0, 0)[1]
  found.queues[queue] = {
    call('ZCARD', 'dh:queued:' .. queue),
    first and now - call('HGET', work_key(first), 'sent') or 0,
    now - count('claimed:' .. queue),
  }
end
for list in words('approvals hand_offs unsettled') do found[list] = call('ZCARD', 'dh:' .. list) end
for target in words(call('HGET', 'dh:counts', 'hooks')) do
  found.outbox = found.outbox + call('ZCARD', 'dh:outbox:' .. target)
end
return cjson.encode(found)
