-- Keep what a write returned after it was given up. It needs no lease, because it changes no outcome.
-- ARGV: call, result.
local job = job_key(job_of(ARGV[1]))
if call('EXISTS', job) == 1 then
  even_if_full()
  call('HSET', job, 'late:' .. ARGV[1], ARGV[2])
end
