-- Answer an interrupt. ARGV: job, the interrupt's id or '' for the only one, the answer as JSON, a token that makes
-- a repeat of this request harmless, then fields and values for the thread's vault.
-- Returns {'ok'}, {refusal, details...}, or nil if the job is not in Redis.
local job, id, answer, token = unpack(ARGV, 1, 4)
local thread, status, repeated = unpack(call('HMGET', job_key(job), 'thread_id', 'status', 'resumed:' .. token))
if not status then return nil end
if repeated then return {'ok'} end

local open = open_interrupts(job)
if id == '' and #open > 1 then return {'several', unpack(open, 1, math.min(#open, 20))} end
if id == '' then id = open[1] or '' end
if not set_of(open)[id] then
  local earlier = call('HGET', job_key(job), 'resume:' .. id)
  if earlier then return {earlier == answer and 'ok' or 'answered', status} end
  return {open[1] and 'no_interrupt' or 'not_waiting', status}
end

even_if_full()
set_all(thread_key(thread), 5)
call('HSET', job_key(job), 'resume:' .. id, answer, 'resumed:' .. token, 1)
wake_job(job)
return {'ok'}
