-- Answer an approval. ARGV: approval, decision, the approver that it was checked against, then fields and values for
-- its thread's vault. Returns the decision that stands, '' if there is none, 0 if it has another approver now,
-- or nil if its job is not in Redis.
local id, decision, approver = unpack(ARGV, 1, 3)
local job = job_key(job_of(id))
if call('EXISTS', job) == 0 then return nil end
local current = call('HGET', job, 'approver:' .. id)
if current and current ~= approver then return 0 end
even_if_full()
if decide(id, decision) then set_all(thread_key(call('HGET', job, 'thread_id')), 4) end
return call('HGET', job, 'decision:' .. id) or ''
