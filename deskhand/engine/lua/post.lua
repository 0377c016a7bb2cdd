-- Take the webhooks that are due. Each is put off, so that it is tried again if its sender dies.
-- ARGV: target, how many, ms to put them off. Returns the time, then the webhooks.
-- include _taking.lua
return take_due('dh:v2:outbox:' .. ARGV[1], ARGV[2], ARGV[3])
