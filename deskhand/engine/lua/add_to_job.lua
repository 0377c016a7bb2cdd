-- Add a field to a job that may have ended. It needs no lease, because it changes no outcome.
-- ARGV: job, field, value. Returns nil if the job is not in Redis.
local job, field, value = unpack(ARGV)
local thread = call('HGET', job_key(job), 'thread_id')
if not thread then return nil end
even_if_full()
call('HSET', job_key(job), field, value)
mark_unsaved(thread, job)
return 1
