-- Queue a unit again, untouched, for a worker that has what it needs. ARGV: unit, token, job, '1' if the job had run,
-- this worker's version. Returns nil if the lease is lost.
local unit, token, job, had_run, version = unpack(ARGV)
if not holds(unit, token) then return nil end
even_if_full()
if string.find(unit, '^jobs:') then set_status(job, 'queued') end
if had_run == '0' and call('HEXISTS', job_key(job), 'stop') == 0 then call('HDEL', job_key(job), 'started') end
send(unit, false, version)
return ''
