-- Take threads that may leave Redis. ARGV: ms for which an idle thread stays, retention ms, how many.
-- Returns nil if Redis must be reconciled first. Else the revision, whether more are due, and then for each thread:
-- its id, since when it is idle, and 'changed', 'unchanged' since it came back, or 'partial' if it has not wholly come back.
-- include _moving.lua
local SHORT_OF_MEMORY, MOST_ENTRIES, HELD_MS = 0.5, 20000, 60000
local stay_ms, retention_ms, most = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3]
if not is_reconciled() then return nil end
if memory_used() > SHORT_OF_MEMORY then stay_ms = 0 end
-- Its last job is saved no sooner.
stay_ms = math.max(SAVE_AFTER_MS, math.min(stay_ms, retention_ms))

local idle = call('ZRANGEBYSCORE', 'dh:v2:idle', '-inf', now - stay_ms, 'WITHSCORES', 'LIMIT', 0, most)
if not idle[1] and call('ZCOUNT', 'dh:v2:leaving', '-inf', now) == 0 then return {0, 0} end
even_if_full()
for i = 1, #idle, 2 do
  call('ZREM', 'dh:v2:idle', idle[i])
  if call('EXISTS', thread_key(idle[i])) == 1 then
    call('HSET', thread_key(idle[i]), 'idle_since', idle[i + 1])
    call('HDEL', thread_key(idle[i]), 'stored_as')
    call('ZADD', 'dh:v2:leaving', now, idle[i])
  end
end

local revision, entries = next_revision(), 0
local found = {revision, 0}
for _, thread in ipairs(call('ZRANGEBYSCORE', 'dh:v2:leaving', '-inf', now, 'LIMIT', 0, most)) do
  if entries > MOST_ENTRIES then break end
  local since, stored_as, unsettled, hand_off, answered, holder =
    unpack(call('HMGET', thread_key(thread), 'idle_since', 'stored_as', 'unsettled', 'hand_off', 'answered', 'holder'))
  local expires = tonumber(since or now) + retention_ms
  local waits_for_staff = tonumber(unsettled or 0) > 0 or (hand_off and not answered)
  if waits_for_staff or has_open_job(thread) or call('ZSCORE', 'dh:v2:idle', thread) or call('EXISTS', thread_key(thread)) == 0 then
    -- It is listed again when it next becomes idle.
    call('ZREM', 'dh:v2:leaving', thread)
  elseif (holder or hand_off) and expires > now then
    call('ZADD', 'dh:v2:leaving', math.min(expires, now + HELD_MS), thread)
  else
    call('ZADD', 'dh:v2:leaving', taken_score(revision), thread)
    table.insert(found, {thread, tonumber(since or now), mark_of(thread) and 'partial' or stored_as and 'unchanged' or 'changed'})
    entries = entries + call('LLEN', thread_key(thread, 'values')) + call('XLEN', thread_key(thread, 'events'))
  end
end
if #idle == 2 * most or call('ZCOUNT', 'dh:v2:leaving', '-inf', now) > 0 then found[2] = 1 end
return found
