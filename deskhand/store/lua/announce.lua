-- Publish a worker's project. ARGV: the limit on open jobs, then each agent's name and roles.
call('DEL', 'dh:agents')
call('HSET', 'dh:agents', unpack(ARGV, 2))
call('HSET', 'dh:counts', 'limit', ARGV[1])
