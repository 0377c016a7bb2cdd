-- The last step of a merge: what the guest has used today counts as the user's. ARGV: the guest, its digest, the user's.
-- include _schedules.lua
local name, guest, user = unpack(ARGV)
even_if_full()
for _, id in ipairs(call('ZRANGE', 'dh:v2:schedules:user:' .. guest, 0, -1)) do drop_schedule(id) end
local used = call('HGETALL', quota_key(guest, 'today'))
for i = 1, #used, 2 do use_today(user, used[i], used[i + 1]) end
forget_quota(guest)
call('DEL', 'dh:v2:moves:' .. guest)
if call('HEXISTS', 'dh:v2:guests:' .. user, name) == 1 then call('HSET', 'dh:v2:guests:' .. user, name, 'moved') end
