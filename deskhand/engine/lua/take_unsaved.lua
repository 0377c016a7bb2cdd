-- Take jobs that SQL lacks. ARGV: how many at most, then members of `unsaved`; with none, those that are due.
-- Returns nil if Redis must be reconciled first. Else the revision, how many members it got through, whether it
-- stopped at a limit, and then for each thread: its id, graph, roles, status, time of last activity, first text,
-- whether it is with a person, its jobs, each as id, fields and files' names, its activity and its metadata.
-- include _activity.lua
-- include _dropped.lua
-- include _moving.lua
local MOST_BYTES = 4 * 2 ^ 20
if not is_reconciled() then return nil end
local members = ARGV[2] and {unpack(ARGV, 2)} or call('ZRANGEBYSCORE', 'dh:v2:unsaved', '-inf', now, 'LIMIT', 0, ARGV[1])
if not members[1] then return {0, 0, 0} end
even_if_full()
local revision, bytes = next_revision(), 0

local function read_job(job)
  local files = 'dh:v2:files:' .. job
  local names = call('HKEYS', files)
  for _, name in ipairs(names) do call('HSET', job_key(job), 'file:' .. name, call('HSTRLEN', files, name)) end
  local fields = call('HGETALL', job_key(job))
  for _, word in ipairs(fields) do bytes = bytes + #word end
  return {job, fields, names}
end

local function read_thread(thread, last)
  local graph, holder, hand_off, metadata, temporary =
    unpack(call('HMGET', thread_key(thread), 'graph', 'holder', 'hand_off', 'metadata', 'temporary'))
  local open = call('LINDEX', thread_key(thread, 'inbox'), 0) or table.remove(pending_jobs(thread))
  local status = not open and (holder or hand_off) and 'handed_off' or call('HGET', job_key(open or last), 'status')
  local first, second = unpack(call('LRANGE', thread_key(thread, 'jobs'), 0, 1))
  if second and call('HEXISTS', job_key(first), 'status') == 0 then first = second end
  local text = string.sub(call('HGET', job_key(first), 'text') or '', 1, 1000)
  local with_person = (holder or hand_off) and 1 or 0
  return {
    thread, graph, thread_roles(thread), status, last_active(thread, last), text, with_person, {read_job(last)},
    not temporary and activity(thread), metadata,
  }
end

local found, threads = {revision, 0, 0}, {}
for _, member in ipairs(members) do
  if bytes > MOST_BYTES then break end
  found[2] = found[2] + 1
  local thread, job = string.match(member, '(%S+) (%S+)')
  local exists = call('EXISTS', job_key(job), thread_key(thread)) == 2 and not is_dropped(job)
  if exists and not threads[thread] then
    local last = last_job(thread) or call('LINDEX', thread_key(thread, 'jobs'), 0)
    threads[thread] = read_thread(thread, last)
    table.insert(found, threads[thread])
  end
  if exists then
    local jobs = threads[thread][8]
    if jobs[1][1] ~= job then table.insert(jobs, read_job(job)) end
    call('ZADD', 'dh:v2:unsaved', 'XX', taken_score(revision), member)
  else
    call('ZREM', 'dh:v2:unsaved', member)
  end
end
if bytes > MOST_BYTES or #members == tonumber(ARGV[1]) then found[3] = 1 end
return found
