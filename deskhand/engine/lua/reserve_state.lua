-- Let one call at a time change keys of its thread's state, until the commit that stores them.
-- ARGV: unit, token, job, thread. Returns nil if the lease is lost, 0 if another call is about to, else the thread's fields.
local unit, token, _, thread = unpack(ARGV)
if not holds(unit, token) then return nil end
local other, its_token = string.match(call('HGET', thread_key(thread), 'state_writer') or '', '(%S+) (%S+)')
if other and other ~= unit and holds(other, its_token) then return 0 end
even_if_full()
call('HSET', thread_key(thread), 'state_writer', unit .. ' ' .. string.match(token, '^[^/]*'))
return call('HGETALL', thread_key(thread))
