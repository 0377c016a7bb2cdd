-- Store a visitor token. ARGV: its key in Redis, its holder, the user's digest, how many ms it lasts.
-- Returns 0 for a guest who has been merged, else 1.
local MOST_A_USER = 100
local place, holder, user, ms = unpack(ARGV)
if call('EXISTS', 'dh:v2:merged:' .. user) == 1 then return 0 end
local tokens = 'dh:v2:visitors:' .. user
call('ZREMRANGEBYSCORE', tokens, '-inf', now - 1)
if call('ZCARD', tokens) >= MOST_A_USER then call('DEL', call('ZPOPMIN', tokens)[1]) end
call('SET', place, holder, 'PXAT', now + ms)
call('ZADD', tokens, now + ms, place)
call('PEXPIREAT', tokens, call('ZRANGE', tokens, -1, -1, 'WITHSCORES')[2])
return 1
