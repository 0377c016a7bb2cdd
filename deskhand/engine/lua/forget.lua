-- A part of one step in forgetting a user. 'cancel' cancels their open jobs. 'delete' does so too, and drops the
-- threads that have none. 'revoke' deletes their API keys and visitor tokens, and what they have used of their quota.
-- ARGV: unit, token, job, the user's digest, step, cursor.
-- Returns nil if the lease is lost, else the next cursor, whether the step is through, whether jobs are open,
-- and how many threads it met.
-- include _dropping.lua
-- include _schedules.lua
local AT_ONCE = 200
local unit, token, _, user, step, cursor = unpack(ARGV)
if not holds(unit, token) then return nil end
even_if_full()

-- Returns whether the thread still has open jobs. Cancelling one again costs no budget, or the step might never end.
local function cancel_open(thread)
  local jobs = call('LRANGE', thread_key(thread, 'inbox'), 0, AT_ONCE)
  for _, job in ipairs(pending_jobs(thread)) do
    if call('HEXISTS', job_key(job), 'parked') == 1 then table.insert(jobs, job) end
  end
  for _, job in ipairs(jobs) do
    budget = budget - call('HSET', job_key(job), 'forgotten', 1)
    cancel(job)
  end
  return call('EXISTS', thread_key(thread, 'inbox')) == 1
end

local function revoke(key)
  -- A customer may have the same name as a service.
  if not cjson.decode(call('HGET', 'dh:v2:keys', key) or '{}').service then
    call('HDEL', 'dh:v2:keys', key)
    call('SREM', 'dh:v2:keys:' .. user, key)
  end
end

-- At every step, and first, or a schedule could start a job that brings the user back.
local schedules = call('ZRANGE', 'dh:v2:schedules:user:' .. user, 0, AT_ONCE)
for _, id in ipairs(schedules) do drop_schedule(id) end
if #schedules > AT_ONCE then return {cursor, 0, 0, 0} end

if step == 'delete' then drop_leftovers() end
if step == 'revoke' then
  forget_quota(user)
  local own = call('ZRANGE', 'dh:v2:visitors:' .. user, 0, -1)
  for kind in words('visitors merged moves guests') do table.insert(own, 'dh:v2:' .. kind .. ':' .. user) end
  call('DEL', unpack(own))
end
local set, open = (step == 'revoke' and 'dh:v2:keys:' or 'dh:v2:user:') .. user, 0
local next_cursor, page = unpack(call('SSCAN', set, cursor, 'COUNT', AT_ONCE))
for _, each in ipairs(page) do
  if budget <= 0 then break end
  if step == 'revoke' then
    revoke(each)
  elseif cancel_open(each) then
    open = 1
  elseif step == 'delete' and budget > 0 then
    drop_thread(each)
  end
end
if budget <= 0 then return {cursor, 0, open, #page} end
return {next_cursor, next_cursor == '0' and 1 or 0, open, #page}
