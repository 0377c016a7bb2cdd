-- schedule:ID            hash    definition, its fingerprint and its version; user and api_key (digests); created, updated;
--                                next (empty once it has ended); turn, which changes with each firing and each save;
--                                fired, and that firing's error; job, the last that it started
-- schedules              sorted set of all, by when each was made; schedules:user:DIGEST is a user's part
-- schedules:key:DIGEST   set     those made with an API key
-- schedules:due          sorted set of those that will fire, by when a worker should next take each
local function schedule_key(id) return 'dh:v2:schedule:' .. id end

local function drop_schedule(id)
  local user, api_key = unpack(call('HMGET', schedule_key(id), 'user', 'api_key'))
  call('ZREM', 'dh:v2:schedules:due', id)
  if not user then return false end
  call('DEL', schedule_key(id))
  call('ZREM', 'dh:v2:schedules', id)
  call('ZREM', 'dh:v2:schedules:user:' .. user, id)
  call('SREM', 'dh:v2:schedules:key:' .. api_key, id)
  return true
end

local function is_revoked(api_key) return api_key ~= '' and call('HEXISTS', 'dh:v2:keys', api_key) == 0 end

local function set_next(id, next, is_enabled)
  call('HSET', schedule_key(id), 'next', next)
  call('HINCRBY', schedule_key(id), 'turn', 1)
  if next ~= '' and is_enabled then
    call('ZADD', 'dh:v2:schedules:due', next, id)
  else
    call('ZREM', 'dh:v2:schedules:due', id)
  end
end

-- Whether the schedule still stands as a worker read it. One whose key is gone is dropped.
local function is_turn(id, turn)
  local current, api_key = unpack(call('HMGET', schedule_key(id), 'turn', 'api_key'))
  if current ~= turn then return false end
  return not (is_revoked(api_key) and drop_schedule(id))
end
