-- Read on through the approvals, the unsettled calls, the hand-offs or some jobs, oldest first.
-- ARGV: the key, the time and id to
-- go on after, how many are wanted, the reader's roles as JSON, and for approvals perhaps the approvers that are
-- wanted, as JSON ('*' is every role). Returns the time and id to go on after (nil at the end), then the ids.
-- include _dropped.lua
local AT_ONCE = 1000
local key, time, after, limit = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])
local roles, approvers = set_of(cjson.decode(ARGV[5])), ARGV[6] and set_of(cjson.decode(ARGV[6]))

local function fits(id)
  if key == 'dh:v2:hand_offs' then return not thread_beyond(roles, id) end
  local job = job_of(id)
  if approvers then
    local approver = call('HGET', job_key(job), 'approver:' .. id) or 'staff'
    if not (approvers[approver] or (approvers['*'] and approver ~= 'user')) then return false end
  end
  return not (job_beyond(roles, job) or is_dropped(job))
end

-- The id may have left the list, so its place among those of the same time is found by halving.
local start, stop = call('ZCOUNT', key, '-inf', '(' .. time), call('ZCOUNT', key, '-inf', time)
while start < stop do
  local middle = math.floor((start + stop) / 2)
  if call('ZRANGE', key, middle, middle)[1] <= after then start = middle + 1 else stop = middle end
end

local ids, found = call('ZRANGE', key, start, start + AT_ONCE - 1), {false, false}
for _, id in ipairs(ids) do
  if fits(id) then table.insert(found, id) end
  if #found - 2 == limit then return found end
end
if #ids == AT_ONCE then found[1], found[2] = call('ZSCORE', key, ids[#ids]), ids[#ids] end
return found
