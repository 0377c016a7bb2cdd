-- Cancel a job. ARGV: job; to drop its checkpoints too, 'unless_written' or 'even_writes'.
-- Returns its status before, 'wrote' if it has started a write and must not be rolled back, or nil if it is not in Redis.
local job, rollback = ARGV[1], ARGV[2]
local status, wrote = unpack(call('HMGET', job_key(job), 'status', 'wrote'))
if status and not ENDED[status] then
  if wrote and rollback == 'unless_written' then return 'wrote' end
  even_if_full()
  if rollback then call('HSET', job_key(job), 'rollback', rollback) end
  cancel(job)
end
return status
