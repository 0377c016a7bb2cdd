-- Whether a job is only a leftover of a dropped thread: see _dropping.lua. A new thread may have the same id.
local dropped_thread, dropped_at = unpack(call('HMGET', 'dh:v2:dropped', 'thread', 'at'))
local function is_dropped(job)
  if not dropped_thread then return false end
  local thread, created = unpack(call('HMGET', job_key(job), 'thread_id', 'created'))
  return thread == dropped_thread and tonumber(created or 0) < tonumber(dropped_at)
end
