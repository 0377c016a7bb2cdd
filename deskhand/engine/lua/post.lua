-- Take the webhooks that are due. Each is put off, so that it is tried again if its sender dies.
-- ARGV: target, how many, ms to put them off. Returns the time, then the webhooks.
local outbox = 'dh:v2:outbox:' .. ARGV[1]
local due = call('ZRANGEBYSCORE', outbox, '-inf', now, 'LIMIT', 0, ARGV[2])
if due[1] then even_if_full() end
for _, each in ipairs(due) do call('ZADD', outbox, now + ARGV[3], each) end
return {now, unpack(due)}
