-- Let a worker join the desk, and keep what it has. ARGV: its project's id, its database's id, 'if_idle' if it may
-- take the desk over while nothing is open, the digest of its description, the description.
-- Returns 'ok', or which of the two ids differs.
local project, database, adopts, version, description = unpack(ARGV)
even_if_full()
local known_project, known_database = unpack(call('HMGET', 'dh:v2:identity', 'project', 'database'))
local is_idle = tonumber(call('HGET', 'dh:v2:counts', 'open') or 0) == 0
  and call('ZCOUNT', 'dh:v2:workers', now - LEASE_MS, '+inf') == 0
if known_project and not (adopts == 'if_idle' and is_idle) then
  if known_project ~= project then return 'project' end
  if known_database ~= database then return 'database' end
end
call('HSET', 'dh:v2:identity', 'project', project, 'database', database)
call('HSET', 'dh:v2:versions', version, description)
call('ZADD', 'dh:v2:versions:joined', 'NX', now, version)
call('ZADD', 'dh:v2:versions:seen', now, version)
call('HINCRBY', 'dh:v2:identity', 'joins', 1)
return 'ok'
