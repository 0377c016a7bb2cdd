-- Let go of a slow call whose outcome is stored, and wake its job. ARGV: unit, token, job, '1' if the call has not ended.
-- Returns nil if the lease is lost.
local unit, token, job, goes_on = unpack(ARGV)
if not holds(unit, token) then return nil end
even_if_full()
release(unit)
local status = call('HGET', job_key(job), 'status')
if status == 'waiting' or status == 'running' or goes_on == '1' then
  wake_job(job)
end
return ''
