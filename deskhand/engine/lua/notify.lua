-- Queue webhooks for what has happened in SQL. ARGV: for each its type, its subject, a detail's id and its time.
-- The same one again is not queued twice.
even_if_full()
for i = 1, #ARGV, 4 do notify(unpack(ARGV, i, i + 3)) end
