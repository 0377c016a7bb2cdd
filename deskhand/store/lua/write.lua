-- The fence: run commands only for the lease's holder, and a numbered batch only once.
-- ARGV: unit, token, job, batch number, then each command as its length and its words. SEND queues a unit.
-- Returns nil if the lease is lost, else the reason to stop the job ('' for none).
local unit, token, job, number = unpack(ARGV, 1, 4)
if not holds(unit, token) then return nil end
if call('HGET', work_key(unit), 'writes') ~= number then
  even_if_full()
  call('HSET', work_key(unit), 'writes', number)
  local at = 5
  while at <= #ARGV do
    local length = tonumber(ARGV[at])
    if ARGV[at + 1] == 'SEND' then send(ARGV[at + 2]) else call(unpack(ARGV, at + 1, at + length)) end
    at = at + length + 1
  end
end
return call('HGET', job_key(job), 'stop') or ''
