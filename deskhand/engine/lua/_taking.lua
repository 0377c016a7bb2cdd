-- Take what is due from a sorted set, and put each off by so many ms. Returns the time, then what was taken.
local function take_due(set, most, ms)
  local due = call('ZRANGEBYSCORE', set, '-inf', now, 'LIMIT', 0, most)
  if due[1] then even_if_full() end
  for _, each in ipairs(due) do call('ZADD', set, now + ms, each) end
  return {now, unpack(due)}
end
