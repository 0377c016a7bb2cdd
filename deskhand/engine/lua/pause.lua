-- Let go of a thread whose job waits. ARGV: unit, token, job, ms until it tries again (0 for never), answer,
-- notice, then id, approver and event data for each approval. Returns nil if the lease is lost.
local unit, token, job, delay, answer, notice = unpack(ARGV, 1, 6)
if not holds(unit, token) then return nil end
even_if_full()
local thread = call('HGET', job_key(job), 'thread_id')
local again = call('HGET', work_key(unit), 'again')
release(unit)

if again then
  send(unit)
elseif #ARGV == 6 then
  set_status(job, 'waiting')
  if delay ~= '0' then call('ZADD', 'dh:timers', now + delay, job) end
else
  local approvals, confirmations, wanted = {}, {}, {}
  for i = 7, #ARGV, 3 do
    wanted[ARGV[i]] = true
    table.insert(approvals, ARGV[i])
    if ARGV[i + 1] == 'user' then table.insert(confirmations, ARGV[i]) end
    if call('ZADD', 'dh:approvals', 'NX', now, ARGV[i]) == 1 then notify('approval.needed', job, ARGV[i]) end
    come_to_rest(thread, emit(thread, job, 'approval', ARGV[i + 2]))
  end
  for id in words(call('HGET', job_key(job), 'approvals')) do
    if not wanted[id] then call('ZREM', 'dh:approvals', id) end
  end
  set_status(job, 'needs_approval')
  call('HSET', job_key(job), 'answer', answer, 'notice', notice,
    'approvals', table.concat(approvals, ' '), 'confirmations', table.concat(confirmations, ' '))
  if call('HEXISTS', job_key(job), 'muted') == 1 then
    call('HDEL', job_key(job), 'answer')
    decline_confirmations(job)
  end
end
return ''
