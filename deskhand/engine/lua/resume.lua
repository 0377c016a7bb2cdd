-- Answer an interrupt. ARGV: job, the interrupt's id or '' for the only one, the answer as JSON, a token that makes
-- a repeat of this request harmless, the sender's quota, then fields and values for the thread's vault.
-- Returns {'ok'}, {refusal, details...}, or nil if the job is not in Redis.
local job, id, answer, token, quota = unpack(ARGV, 1, 5)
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

local bytes = request_bytes(6, answer)
local refusal = past_quota(quota, bytes, thread, job)
if refusal then return refusal end

even_if_full()
use_quota(quota, bytes)
set_all(thread_key(thread), 6)
call('HSET', job_key(job), 'resume:' .. id, answer, 'resumed:' .. token, 1)
wake_job(job)
return {'ok'}
