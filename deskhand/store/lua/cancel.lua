-- Cancel a job. ARGV: job. Returns its status before, or nil if there is no such job.
local job = ARGV[1]
local thread, status, started = unpack(call('HMGET', job_key(job), 'thread_id', 'status', 'started'))
if not status or ENDED[status] then return status end
even_if_full()
if started then
  -- Only a worker can answer its open calls and learn whether a write happened.
  call('HSET', job_key(job), 'stop', 'cancelled')
  withdraw_approvals(job)
  resume(job)
else
  end_job(thread, job, 'cancelled', '', '')
end
return status
