-- Delete threads that SQL has, each only if it has not changed since it was taken. ARGV: the revision, then for each
-- thread its id, its mark ('' for the one that it came back with) and its profile. Returns how many it got through.
-- include _dropping.lua
-- include _moving.lua
local RETRY_MS, AT_ONCE = 1000, 1000
local revision = ARGV[1]
even_if_full()

local function has_unsaved_job(thread)
  local jobs = call('LRANGE', thread_key(thread, 'jobs'), 0, -1)
  for i, job in ipairs(jobs) do jobs[i] = thread .. ' ' .. job end
  for at = 1, #jobs, AT_ONCE do
    for _, due in ipairs(call('ZMSCORE', 'dh:v2:unsaved', unpack(jobs, at, math.min(at + AT_ONCE - 1, #jobs)))) do
      if due then return true end
    end
  end
end

drop_leftovers()
for i = 2, #ARGV, 3 do
  if budget <= 0 then return (i - 2) / 3 end
  local thread, mark, profile = unpack(ARGV, i, i + 2)
  if is_as_taken('dh:v2:leaving', thread, revision) then
    if has_open_job(thread) or call('ZSCORE', 'dh:v2:idle', thread) or has_unsaved_job(thread) then
      call('ZADD', 'dh:v2:leaving', now + RETRY_MS, thread)
    else
      set_mark(thread, mark ~= '' and mark or call('HGET', thread_key(thread), 'stored_as'), profile)
      drop_thread(thread, 'to_archive')
    end
  end
end
return (#ARGV - 1) / 3
