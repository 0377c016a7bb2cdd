-- The fence: run commands only for the lease's holder, and a numbered batch only once.
-- ARGV: unit, token, job, batch number, then each command as its length and its words.
-- Four are our own: SEND unit, END_HAND_OFF thread ticket, EMIT thread type data, and PART thread type data.
-- Returns nil if the lease is lost, else the news of its job.
local unit, token, job, number = unpack(ARGV, 1, 4)
if not holds(unit, token) then return nil end

local PARTS_KEPT_MS = 120000
local function add_part(thread, type, data)
  local parts = thread_key(thread, 'parts')
  redis.set_repl(redis.REPL_NONE)
  call('XADD', parts, 'MINID', '~', now - PARTS_KEPT_MS, '*', 'job', job, 'type', type, 'data', data)
  call('PEXPIRE', parts, PARTS_KEPT_MS)
  redis.set_repl(redis.REPL_ALL)
end

local function run(name, ...)
  if name == 'PART' then return add_part(...) end
  if name == 'SEND' then return send(...) end
  if name == 'END_HAND_OFF' then return end_hand_off(...) end
  if name ~= 'EMIT' then return call(name, ...) end
  local thread, type, data = ...
  if type ~= 'token' or call('HEXISTS', job_key(job), 'muted') == 0 then emit(thread, job, type, data) end
end

-- A slow call changes its job with no change of status, and may outlast it.
local is_slow_call = string.find(unit, '^tools:')
local thread = is_slow_call and call('HGET', job_key(job), 'thread_id')
if is_slow_call and not thread then return nil end

if tonumber(call('HGET', work_key(unit), 'writes') or 0) < tonumber(number) then
  even_if_full()
  call('HSET', work_key(unit), 'writes', number)
  each_command(5, run)
  if is_slow_call then
    mark_unsaved(thread, job)
    mark_idle(thread)
  end
end
return news(job)
