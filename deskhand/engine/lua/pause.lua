-- Let go of a thread whose job waits. ARGV: unit, token, job, ms until it tries again (0 for never), what to show
-- the user meanwhile, the reply to their further messages, then id, approver and event data for each approval.
-- Returns nil if the lease is lost.
local unit, token, job, delay, answer, notice = unpack(ARGV, 1, 6)
if not holds(unit, token) then return nil end
even_if_full()
local thread = call('HGET', job_key(job), 'thread_id')
local again = call('HGET', work_key(unit), 'again')
release(unit)
if again then
  send(unit)
  return ''
end

local approvals, confirmations, interrupts = {}, {}, open_interrupts(job)
for i = 7, #ARGV, 3 do
  table.insert(approvals, ARGV[i])
  if ARGV[i + 1] == 'user' then table.insert(confirmations, ARGV[i]) end
  if call('ZADD', 'dh:v2:approvals', 'NX', now, ARGV[i]) == 1 then notify('approval.needed', job, ARGV[i]) end
  come_to_rest(thread, emit(thread, job, 'approval', ARGV[i + 2]))
end
local wanted = set_of(approvals)
for id in words(call('HGET', job_key(job), 'approvals')) do
  if not wanted[id] then call('ZREM', 'dh:v2:approvals', id) end
end
for _, id in ipairs(interrupts) do
  if call('HSETNX', job_key(job), 'announced:' .. id, 1) == 1 then notify('input.needed', job, id) end
  come_to_rest(thread, emit(thread, job, 'interrupt', cjson.encode({id = id})))
end
if delay ~= '0' then call('ZADD', 'dh:v2:timers', now + delay, job) end

call('HDEL', job_key(job), 'approvals', 'confirmations', 'notice')
if approvals[1] then
  call('HSET', job_key(job), 'approvals', table.concat(approvals, ' '), 'confirmations', table.concat(confirmations, ' '))
  if notice ~= '' then call('HSET', job_key(job), 'notice', notice) end
end
set_status(job, approvals[1] and 'needs_approval' or interrupts[1] and 'needs_input' or 'waiting')
if call('HEXISTS', job_key(job), 'muted') == 1 then
  decline_confirmations(job)
elseif answer ~= '' then
  call('HSET', job_key(job), 'answer', answer)
end

local behind = call('LINDEX', thread_key(thread, 'inbox'), 1)
if behind then give_way(job, behind) end
return ''
