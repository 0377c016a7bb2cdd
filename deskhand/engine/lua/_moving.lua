-- For the scripts that move things to SQL. What one takes is put off, so that it is taken again if its worker dies.
local RETAKE_MS = 30000

-- It changes whenever Redis starts. Such a Redis may know less than SQL, so nothing is taken until that is mended.
local function server_id()
  local info = redis.pcall('INFO', 'server')
  return type(info) == 'string' and string.match(info, 'run_id:(%x+)') or 'unknown'
end
local function is_reconciled() return call('HGET', 'dh:v2:counts', 'reconciled') == server_id() end

-- Each take has a later one than the last.
local function next_revision()
  local revision = math.max(now, tonumber(call('HGET', 'dh:v2:counts', 'revision') or 0) + 1)
  call('HSET', 'dh:v2:counts', 'revision', revision)
  return revision
end

-- No change gives such a score, so it tells that nothing has happened since this take.
local function taken_score(revision) return revision + RETAKE_MS + 0.5 end
local function is_as_taken(key, member, revision) return tonumber(call('ZSCORE', key, member)) == taken_score(revision) end

-- `archived` in the counts is a time after which no archived job was made.
local function set_mark(thread, mark, profile)
  local time, id = string.match(mark, '^(%d+)%S* (%S+)')
  if profile ~= '' then call('HSET', 'dh:v2:profiles', id, profile) end
  local key, field = mark_place(thread)
  call('HSET', key, field, mark)
  if tonumber(time) > tonumber(call('HGET', 'dh:v2:counts', 'archived') or -1) then
    call('HSET', 'dh:v2:counts', 'archived', time)
  end
end
