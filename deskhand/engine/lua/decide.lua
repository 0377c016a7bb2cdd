-- Answer an approval. ARGV: approval, decision, then fields and values for its thread's vault.
-- Returns the decision that stands, or nil if there is none.
local job = job_key(job_of(ARGV[1]))
even_if_full()
if decide(ARGV[1], ARGV[2]) then set_all(thread_key(call('HGET', job, 'thread_id')), 3) end
return call('HGET', job, 'decision:' .. ARGV[1])
