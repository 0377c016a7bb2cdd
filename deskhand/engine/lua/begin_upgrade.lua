-- Move every key of format 1 under the prefix of format 2, in one step, so that no old process sees half of them.
-- Returns the old workers that are alive, and then changes nothing.
if tonumber(call('GET', 'dh:format') or 1) > 1 then return {} end
local alive = call('ZRANGEBYSCORE', 'dh:workers', now - LEASE_MS, '+inf')
if alive[1] then return alive end

even_if_full()
call('DEL', 'dh:workers', 'dh:room', 'dh:agents')
local cursor = '0'
repeat
  local page = call('SCAN', cursor, 'MATCH', 'dh:*', 'COUNT', 1000)
  cursor = page[1]
  for _, key in ipairs(page[2]) do
    if key ~= 'dh:format' and string.sub(key, 1, 6) ~= 'dh:v2:' and call('EXISTS', key) == 1 then
      call('RENAME', key, 'dh:v2:' .. string.sub(key, 4))
    end
  end
until cursor == '0'

-- Format 1 had a numbered Celery task for each queued unit. A project's own tasks stay.
for queue in words('jobs tools') do
  local list, queued = 'dh:v2:celery:' .. queue, 'dh:v2:queued:' .. queue
  local tasks, units = call('LRANGE', list, 0, -1), call('ZRANGE', queued, 0, -1)
  call('DEL', list, queued)
  call('HDEL', 'dh:v2:counts', 'sent:' .. queue, 'taken:' .. queue, 'tasks', 'marked')
  for _, task in ipairs(tasks) do
    if not string.find(task, '"deskhand.work"', 1, true) then call('RPUSH', list, task) end
  end
  for _, unit in ipairs(units) do
    call('HDEL', work_key(unit), 'sent')
    send(unit)
  end
end
claim_format()
call('SET', 'dh:v2:upgrading', 1)
return {}
