-- Returns nil if Redis and SQL are known to agree. Else this server's id, the id of its data, and its last revision.
-- ARGV: an id for the data if it has none, and to note that the two now agree, the server's id.
-- include _moving.lua
if is_reconciled() then return nil end
even_if_full()
call('HSETNX', 'dh:v2:counts', 'redis_id', ARGV[1])
if ARGV[2] then call('HSET', 'dh:v2:counts', 'reconciled', ARGV[2]) end
return {server_id(), unpack(call('HMGET', 'dh:v2:counts', 'redis_id', 'revision'))}
