-- Cancel a job. ARGV: job. Returns its status before, or nil if it is not in Redis.
local status = call('HGET', job_key(ARGV[1]), 'status')
if status and not ENDED[status] then
  even_if_full()
  cancel(ARGV[1])
end
return status
