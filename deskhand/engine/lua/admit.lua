-- Look a credential up, and count a request against its rate limit.
-- ARGV: a key's digest or '', a session's or visitor token's key in Redis or '', a person's requests a minute
-- (0 counts nothing), a service's and a guest's.
-- Returns nil for an unknown credential, else its holder and the limit that it is over, or 0.
local digest, session, limit, service_limit, guest_limit = unpack(ARGV)
local stored, visitor
if session ~= '' then
  stored = call('GET', session)
  if not stored then return nil end
  local holder = cjson.decode(stored)
  digest, visitor = holder.key, holder.owner
  if visitor and call('EXISTS', 'dh:v2:merged:' .. visitor) == 1 then return nil end
  if visitor and holder.issuer ~= '' and call('HEXISTS', 'dh:v2:keys', holder.issuer) == 0 then return nil end
  if holder.guest then limit = guest_limit end
end
if digest ~= '' then stored = call('HGET', 'dh:v2:keys', digest) end
if not stored then return nil end
limit = tonumber(cjson.decode(stored).service and service_limit or limit)
if limit == 0 then return {stored, 0} end

-- A bucket of one minute's requests is stored as the time at which it is full again, which is a minute ahead at most.
-- The buckets of a minute share a hash, because each key that expires costs a sync to disk.
local bucket, minute = visitor or digest ~= '' and digest or session, math.floor(now / 60000)
local this_minute, last_minute = 'dh:v2:rate:' .. minute, 'dh:v2:rate:' .. (minute - 1)
local full_at = tonumber(call('HGET', this_minute, bucket) or call('HGET', last_minute, bucket) or 0)
-- Rounded, so that the error of a float never costs a bucket its last request.
local ahead = math.max(0, full_at - now) + 60000 / limit
if math.floor(ahead) > 60000 then return {stored, limit} end

-- The counts go to neither the disk nor a replica. A Redis that takes no writes can still be read, uncounted.
redis.set_repl(redis.REPL_NONE)
pcall(function()
  even_if_full()
  call('HSET', this_minute, bucket, now + ahead)
  call('EXPIREAT', this_minute, (minute + 2) * 60)
end)
return {stored, 0}
