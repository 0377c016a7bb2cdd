-- Store a schedule. ARGV: its id, the digests of its user and its API key, its definition and fingerprint, when it is
-- next due, 1 if it is enabled, the user's quota, its new version, the version that it replaces or '', 1 if it keeps
-- its time. Returns {'ok', the fields of its hash...} or {refusal, details...}.
-- include _schedules.lua
local id, user, api_key, definition, fingerprint, next, enabled, quota, version, replaced, keeps_time = unpack(ARGV)
local key, users = schedule_key(id), 'dh:v2:schedules:user:' .. user
local function saved() return {'ok', unpack(call('HGETALL', key))} end

local old_version, old_fingerprint, old_key = unpack(call('HMGET', key, 'version', 'fingerprint', 'api_key'))
if old_version == version then return saved() end
if is_revoked(api_key) then return {'no_key'} end
if replaced ~= '' and old_version ~= replaced then return {old_version and 'changed' or 'missing'} end
if replaced == '' and old_version then
  if old_fingerprint ~= fingerprint then return {'conflict'} end
  if old_key == api_key then return saved() end
  -- Made again with another key, as when keys are rotated: it passes to that one.
  keeps_time = '1'
end

local most = quota ~= '' and cjson.decode(quota).schedules or 0
if not old_version and most > 0 and call('ZCARD', users) >= most then return {'quota', 'schedules', tostring(most)} end
local bytes = BYTES_OF_ANY_REQUEST + #definition
local refusal = past_quota(quota, bytes)
if refusal then return refusal end
if memory_used() > 0.9 then return {'memory_full'} end
use_quota(quota, bytes)

call('HSET', key, 'definition', definition, 'fingerprint', fingerprint, 'version', version, 'updated', now)
call('HSET', key, 'user', user, 'api_key', api_key)
if old_version then
  call('SREM', 'dh:v2:schedules:key:' .. old_key, id)
else
  -- A schedule that was removed may be made again under its id, while a worker still holds the old one's turn.
  call('HSET', key, 'created', now, 'turn', string.format('%.0f', micros))
  call('ZADD', 'dh:v2:schedules', micros, id)
  call('ZADD', users, micros, id)
end
if api_key ~= '' then call('SADD', 'dh:v2:schedules:key:' .. api_key, id) end
set_next(id, keeps_time == '1' and call('HGET', key, 'next') or next, enabled == '1')
return saved()
