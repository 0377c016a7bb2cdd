-- Send a request to the archive. ARGV: the request, and for how many ms it is kept.
-- Returns nil, and sends nothing, if nobody is there to answer it.
-- A worker may be restarting, or Redis may have been away, so one that has fallen silent still counts for a while.
local SILENT_MS = 20000
if call('ZCOUNT', 'dh:v2:workers', now - SILENT_MS, '+inf') + call('EXISTS', 'dh:v2:archive:standby') == 0 then return nil end
redis.set_repl(redis.REPL_NONE)
even_if_full()
call('RPUSH', 'dh:v2:archive:requests', ARGV[1])
return call('PEXPIRE', 'dh:v2:archive:requests', ARGV[2])
