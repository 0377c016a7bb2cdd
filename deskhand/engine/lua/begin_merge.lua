-- Give a guest to a user. From now on the guest's tokens open nothing, and no job is accepted under its name.
-- ARGV: the guest, its digest, the user's digest. Returns 0 if it was given to another user, else 1.
local REMEMBERED_MS = 30 * DAY_MS -- Longer than any token lasts.
local name, guest, user = unpack(ARGV)
local earlier = call('GET', 'dh:v2:merged:' .. guest)
if earlier then return earlier == user and 1 or 0 end
even_if_full()
call('SET', 'dh:v2:merged:' .. guest, user, 'PX', REMEMBERED_MS)
call('HSET', 'dh:v2:guests:' .. user, name, 'moving')
call('PEXPIRE', 'dh:v2:guests:' .. user, REMEMBERED_MS)
return 1
