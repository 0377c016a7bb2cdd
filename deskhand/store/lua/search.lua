-- Read on through the jobs, newest first. ARGV: the filters as JSON, the time and id of the job to go on after,
-- the earliest time, how many are wanted. Returns the time and id to go on after (nil at the end), then the jobs.
local AT_ONCE = 2000
local want, time, id, earliest, limit = cjson.decode(ARGV[1]), tonumber(ARGV[2]), ARGV[3], ARGV[4], tonumber(ARGV[5])
local indexes = {'dh:jobs', unpack(want.indexes)}
table.sort(indexes, function(one, other) return call('ZCARD', one) < call('ZCARD', other) end)
local roles = set_of(want.roles)

local function fits(job)
  for i = 2, #indexes do
    if indexes[i] ~= 'dh:jobs' and not call('ZSCORE', indexes[i], job) then return false end
  end
  if want.status and call('HGET', job_key(job), 'status') ~= want.status then return false end
  return not job_beyond(roles, job)
end

local rows = call('ZREVRANGEBYSCORE', indexes[1], ARGV[2], earliest, 'WITHSCORES', 'LIMIT', 0, AT_ONCE)
local found = {false, false}
for i = 1, #rows, 2 do
  if (tonumber(rows[i + 1]) < time or rows[i] < id) and fits(rows[i]) then
    table.insert(found, rows[i])
    if #found - 2 == limit then return found end
  end
end
if #rows == 2 * AT_ONCE then found[1], found[2] = rows[#rows], rows[#rows - 1] end
return found
