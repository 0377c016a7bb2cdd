-- Publish a worker's project and settings.
-- ARGV: the fields for dh:counts as JSON, then each agent's name and roles.
call('DEL', 'dh:agents')
call('HSET', 'dh:agents', unpack(ARGV, 2))
for field, value in pairs(cjson.decode(ARGV[1])) do call('HSET', 'dh:counts', field, value) end
