-- Answer an approval. ARGV: approval, decision. Returns the decision that stands, or nil if there is none.
even_if_full()
decide(ARGV[1], ARGV[2])
return call('HGET', job_key(job_of(ARGV[1])), 'decision:' .. ARGV[1])
