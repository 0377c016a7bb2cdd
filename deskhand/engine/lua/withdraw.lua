-- Withdraw a call of one of the thread's pending jobs. ARGV: unit, token, job, the call, the decision, '1' if an
-- earlier decision yields to it, the call's unit if it is on a queue, '1' if it has no effects.
-- Returns nil if the lease is lost, else the decision that stands, or '' if the call has started.
local unit, token, _, id, decision, overrules, slow, read_only = unpack(ARGV)
if not holds(unit, token) then return nil end
even_if_full()
local earlier = call('HGET', job_key(job_of(id)), 'decision:' .. id)
if earlier and not (overrules == '1' and cjson.decode(earlier).verdict == 'approved') then
  -- Should an edit make it wait again, it is withdrawn then.
  call('HSET', job_key(job_of(id)), 'unwanted:' .. id, decision)
  return earlier
end
if slow ~= '' and not take_back(job_of(id), slow, read_only == '1') then return '' end
record_decision(id, decision)
return decision
