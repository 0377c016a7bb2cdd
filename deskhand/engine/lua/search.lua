-- Read on through the jobs, newest first. ARGV: the filters as JSON, the time and id of the job to go on after,
-- the earliest time, how many are wanted. Returns the time and id to go on after (nil at the end), then the jobs.
-- include _dropped.lua
local AT_ONCE, MOST_ROLE_SETS, MOST_SOURCES = 2000, 1000, 50
local want, after, earliest, limit = cjson.decode(ARGV[1]), {ARGV[3], tonumber(ARGV[2])}, ARGV[4], tonumber(ARGV[5])
local indexes = {'dh:v2:jobs', unpack(want.indexes)}
table.sort(indexes, function(one, other) return call('ZCARD', one) < call('ZCARD', other) end)
local graphs = want.graphs and set_of(want.graphs)
local roles, sources = set_of(want.roles), {indexes[1]}

-- A reader who may see few jobs goes through those alone.
if not roles['*'] and call('SCARD', 'dh:v2:role_sets') <= MOST_ROLE_SETS then
  local parts, size = {}, 0
  for _, role_set in ipairs(call('SMEMBERS', 'dh:v2:role_sets')) do
    local part = 'dh:v2:jobs:roles:' .. role_set
    for _, role in ipairs(cjson.decode(role_set)) do part = roles[role] and part end
    if part then parts[#parts + 1], size = part, size + call('ZCARD', part) end
  end
  if #parts <= MOST_SOURCES and size < call('ZCARD', indexes[1]) then sources = parts end
end

local function newer(one, other) return one[2] > other[2] or (one[2] == other[2] and one[1] > other[1]) end

local function fits(job)
  for _, index in ipairs(indexes) do
    if index ~= 'dh:v2:jobs' and index ~= sources[1] and not call('ZSCORE', index, job) then return false end
  end
  if graphs and not graphs[call('HGET', thread_key(call('HGET', job_key(job), 'thread_id')), 'graph')] then return false end
  return not (job_beyond(roles, job) or is_dropped(job))
end

-- Past the edge, some source has jobs that were not read.
local rows, edge, each = {}, nil, math.max(100, math.floor(AT_ONCE / math.max(#sources, 1)))
for _, source in ipairs(sources) do
  local read = call('ZREVRANGEBYSCORE', source, ARGV[2], earliest, 'WITHSCORES', 'LIMIT', 0, each)
  for i = 1, #read, 2 do rows[#rows + 1] = {read[i], tonumber(read[i + 1])} end
  if #read == 2 * each and (not edge or newer(rows[#rows], edge)) then edge = rows[#rows] end
end
if #sources > 1 then table.sort(rows, newer) end

local found = {false, false}
for _, row in ipairs(rows) do
  if newer(after, row) and fits(row[1]) then
    table.insert(found, row[1])
    if #found - 2 == limit then return found end
  end
  if row == edge then return {edge[2], edge[1], unpack(found, 3)} end
end
return found
