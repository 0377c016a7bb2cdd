-- Let go of a thread whose job waits. ARGV: unit, token, job, ms until it tries again (0 for never), what to show
-- the user meanwhile, '1' if later jobs may run before it, then id, approver and event data for each approval.
-- Returns nil if the lease is lost.
local MOST_PENDING = 50
local unit, token, job, delay, answer, may_park = unpack(ARGV, 1, 6)
if not holds(unit, token) then return nil end
even_if_full()
local thread = call('HGET', job_key(job), 'thread_id')
local again = call('HGET', work_key(unit), 'again')
release(unit)
if again then
  send(unit)
  return ''
end

local approvals, confirmations, interrupts, shown = {}, {}, open_interrupts(job), nil
for i = 7, #ARGV, 3 do
  table.insert(approvals, ARGV[i])
  if ARGV[i + 1] == 'user' then table.insert(confirmations, ARGV[i]) end
  call('HSET', job_key(job), 'approver:' .. ARGV[i], ARGV[i + 1])
  if call('ZADD', 'dh:v2:approvals', 'NX', now, ARGV[i]) == 1 then notify('approval.needed', job, ARGV[i]) end
  shown = emit(thread, job, 'approval', ARGV[i + 2])
end
local wanted = set_of(approvals)
for id in words(call('HGET', job_key(job), 'approvals')) do
  if not wanted[id] then call('ZREM', 'dh:v2:approvals', id) end
end
for _, id in ipairs(interrupts) do
  if call('HSETNX', job_key(job), 'announced:' .. id, 1) == 1 then notify('input.needed', job, id) end
  shown = emit(thread, job, 'interrupt', cjson.encode({id = id}))
end
if shown then
  call('HSET', job_key(job), 'shown', shown)
  come_to_rest(thread, shown)
end
if delay ~= '0' then call('ZADD', 'dh:v2:timers', 'LT', now + delay, job) end

call('HDEL', job_key(job), 'approvals', 'confirmations', 'asks_again')
if approvals[1] then
  call('HSET', job_key(job), 'approvals', table.concat(approvals, ' '), 'confirmations', table.concat(confirmations, ' '))
end
if confirmations[1] then call('HSET', thread_key(thread), 'question', job) end
for _, message in ipairs(#approvals > #confirmations and queued_messages(thread) or {}) do add_note(job, unpack(message)) end
set_status(job, approvals[1] and 'needs_approval' or interrupts[1] and 'needs_input' or 'waiting')

local inbox, pending = thread_key(thread, 'inbox'), pending_jobs(thread)
local is_pending = set_of(pending)[job]
if may_park == '1' and (is_pending or #pending < MOST_PENDING) then
  if not is_pending then table.insert(pending, job) end
  call('HSET', thread_key(thread), 'pending', table.concat(pending, ' ') .. ' ')
  call('HSET', job_key(job), 'parked', 1)
  call('LPOP', inbox)
  if call('EXISTS', inbox) == 1 then send(unit) end
elseif call('LLEN', inbox) > 1 then
  give_way(job, call('LINDEX', inbox, 1))
end

for _, id in ipairs(approvals) do
  local withdrawal = call('HGET', job_key(job), 'unwanted:' .. id)
  if withdrawal then decide(id, withdrawal) end
end
if call('HEXISTS', job_key(job), 'muted') == 1 then
  decline_confirmations(job)
elseif answer ~= '' and call('HGET', job_key(job), 'status') ~= 'queued' then
  call('HSET', job_key(job), 'answer', answer)
  notify_shown(job, answer)
end
return ''
