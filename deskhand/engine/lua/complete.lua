-- Give a pending call its outcome. The first one wins. ARGV: call, outcome.
-- Returns the outcome that stands, or nil if the job is not in Redis.
local job = job_of(ARGV[1])
if call('EXISTS', job_key(job)) == 0 then return nil end
even_if_full()
if call('HSETNX', job_key(job), 'completed:' .. ARGV[1], ARGV[2]) == 1 then wake_job(job) end
return call('HGET', job_key(job), 'completed:' .. ARGV[1])
