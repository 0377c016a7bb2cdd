-- Returns nil if Redis and SQL are known to agree, else this server's id and its last revision.
-- With that id as ARGV, it notes that they now do.
-- include _moving.lua
if ARGV[1] then
  even_if_full()
  call('HSET', 'dh:v2:counts', 'reconciled', ARGV[1])
end
if is_reconciled() then return nil end
return {server_id(), tonumber(call('HGET', 'dh:v2:counts', 'revision') or 0)}
