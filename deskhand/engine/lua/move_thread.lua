-- Give a guest's thread to a user. A thread's id comes from its user, so its keys are renamed; its jobs keep their ids.
-- ARGV: the thread, the guest's digest, the user's, both names as JSON, then a new id and name, and others to fall back on.
-- Returns {'moved', the new id and name, the archive's revision}, also if it had been moved before,
-- or {'archived'}, {'gone'}, or {'busy'} while a worker holds the thread or one of its slow calls.
-- include _dropping.lua
-- include _moving.lua
local old, guest, user, guest_json, user_json = unpack(ARGV, 1, 5)
local moves = 'dh:v2:moves:' .. guest
even_if_full()

local function moved(at) return {'moved', ARGV[at], ARGV[at + 1], next_revision()} end
local earlier = call('HGET', moves, old)
if earlier then return moved(tonumber(earlier)) end
if mark_of(old) then return {'archived'} end
if call('EXISTS', thread_key(old)) == 0 then return {'gone'} end

local chosen = (call('EXISTS', thread_key(ARGV[6])) == 1 or mark_of(ARGV[6])) and 8 or 6
local new, name = unpack(ARGV, chosen, chosen + 1)
local jobs = call('LRANGE', thread_key(old, 'jobs'), 0, -1)

local function is_leased(unit) return call('HEXISTS', work_key(unit), 'token') == 1 end
local function calls_of(job)
  local ids = {}
  for _, field in ipairs(call('HKEYS', job_key(job))) do ids[#ids + 1] = string.match(field, '^call:(.*)') end
  return ids
end

if is_leased('jobs:' .. old) or call('HGET', 'dh:v2:dropped', 'thread') == new then return {'busy'} end
for _, job in ipairs(jobs) do
  for _, id in ipairs(calls_of(job)) do
    if is_leased('tools:' .. id) then return {'busy'} end
  end
end

-- In the text, since cjson would round the numbers in `data` and in an approver's edits.
local function rename_in(job, field, key)
  local json, before = call('HGET', job_key(job), field), '"' .. key .. '":'
  local first, last = string.find(json or '', before .. guest_json, 1, true)
  if first then
    call('HSET', job_key(job), field, string.sub(json, 1, first - 1) .. before .. user_json .. string.sub(json, last + 1))
  end
end

local function move_member(set, member, to_set, to_member)
  local score = call('ZSCORE', set, member)
  if not score then return end
  call('ZREM', set, member)
  call('ZADD', to_set, score, to_member)
end

local function move_job(job)
  if call('HEXISTS', job_key(job), 'thread_id') == 1 then call('HSET', job_key(job), 'thread_id', new, 'thread', name) end
  rename_in(job, 'request', 'user')
  move_member('dh:v2:jobs:user:' .. guest, job, 'dh:v2:jobs:user:' .. user, job)
  for _, id in ipairs(calls_of(job)) do
    rename_in(job, 'decision:' .. id, 'by')
    local tool = call('HGET', 'dh:v2:closed:' .. guest, id)
    if tool then
      call('HDEL', 'dh:v2:closed:' .. guest, id)
      call('HSET', 'dh:v2:closed:' .. user, id, tool)
    end
  end
  if call('HEXISTS', job_key(job), 'quota') == 1 then move_open_job(guest, user) end
  call('ZREM', 'dh:v2:unsaved', old .. ' ' .. job)
  mark_unsaved(new, job)
end

local crashes = call('HGET', work_key('jobs:' .. old), 'crashes')
release('jobs:' .. old)
call('RENAME', thread_key(old), thread_key(new))
for part in words(THREAD_PARTS .. ' jobs inbox parts') do
  if call('EXISTS', thread_key(old, part)) == 1 then call('RENAME', thread_key(old, part), thread_key(new, part)) end
end
call('HSET', thread_key(new), 'user', user)
call('HDEL', thread_key(new), 'stored_as')
call('SREM', 'dh:v2:user:' .. guest, old)
call('SADD', 'dh:v2:user:' .. user, new)
move_member('dh:v2:hand_offs', old, 'dh:v2:hand_offs', new)
for list in words('idle leaving') do call('ZREM', 'dh:v2:' .. list, old) end
local old_name = call('HGET', job_key(jobs[1]), 'thread')
for _, job in ipairs(jobs) do move_job(job) end

if crashes then
  call('HSET', work_key('jobs:' .. new), 'crashes', crashes)
  send('jobs:' .. new)
end
-- It was the guest who was asked, and the call would now run as the user.
for _, job in ipairs(open_jobs(new)) do decline_confirmations(job) end
mark_idle(new)
notify_of_thread('thread.moved', new, {previous_user = cjson.decode(guest_json), previous_thread = old_name})
call('HSET', moves, old, chosen)
call('PEXPIRE', moves, 30 * DAY_MS)
return moved(chosen)
