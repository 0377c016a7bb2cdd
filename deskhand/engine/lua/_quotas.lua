-- What each user has used. Only what is sent under a quota counts, so other users have no key here.
--
-- quota:DIGEST:open      string  the user's open jobs, while there are any
-- quota:DIGEST:today     hash    bytes and tokens; it expires at midnight, UTC
--
-- The hash of a job that counts has `quota`: how many of its tokens have been counted.
-- A script is given a quota as JSON, or '' for none: the user's digest, their kind, and each limit, with 0 for none.
local DAY_MS = 86400000
local BYTES_OF_ANY_REQUEST = 1000

local function quota_key(user, part) return 'dh:v2:quota:' .. user .. ':' .. part end

local function use_today(user, what, amount)
  call('HINCRBY', quota_key(user, 'today'), what, amount)
  call('PEXPIREAT', quota_key(user, 'today'), now - now % DAY_MS + DAY_MS)
end

-- Count the tokens in the job's steps that have not been counted yet. Returns its user if the job counts.
local function count_tokens(thread, job)
  local counted = call('HGET', job_key(job), 'quota')
  local user = counted and call('HGET', thread_key(thread), 'user')
  if not user then return nil end
  local tokens = 0
  for number = 1, math.huge do
    local step = call('HGET', job_key(job), 'step:' .. number)
    if not step then break end
    if string.find(step, '_tokens"', 1, true) then
      -- A step that cannot be read must not keep its job from ending.
      pcall(function()
        local data = cjson.decode(step)[4]
        tokens = tokens + math.floor((tonumber(data.input_tokens) or 0) + (tonumber(data.output_tokens) or 0))
      end)
    end
  end
  if tokens > tonumber(counted) then
    call('HSET', job_key(job), 'quota', tokens)
    use_today(user, 'tokens', tokens - counted)
  end
  return user
end

-- A request is as large as its script's arguments from `first` on, and these others.
local function request_bytes(first, ...)
  local bytes = BYTES_OF_ANY_REQUEST
  for i = first, #ARGV do bytes = bytes + #ARGV[i] end
  for _, each in ipairs({...}) do bytes = bytes + #each end
  return bytes
end

-- The refusal, if the request would pass a limit. `asker` is the job that it answers, if it starts none.
-- A job that is answered again and again may never end, so its tokens are counted here too.
local function past_quota(quota, bytes, thread, asker)
  if quota == '' then return nil end
  local limits = cjson.decode(quota)
  if asker then
    even_if_full()
    count_tokens(thread, asker)
  end
  local stored, tokens = unpack(call('HMGET', quota_key(limits.user, 'today'), 'bytes', 'tokens'))
  local wanted = {
    open_jobs = asker and 0 or (call('GET', quota_key(limits.user, 'open')) or 0) + 1,
    bytes = (stored or 0) + bytes,
    tokens = (tokens or 0) + 1,
  }
  for limit in words('open_jobs bytes tokens') do
    if limits[limit] > 0 and wanted[limit] > limits[limit] then
      return {'quota', limit, string.format('%.0f', limits[limit]), limits.kind}
    end
  end
end

-- Count a request that was accepted, and the job that it starts, if any.
local function use_quota(quota, bytes, job)
  if quota == '' then return end
  local user = cjson.decode(quota).user
  use_today(user, 'bytes', bytes)
  if job then
    call('HSET', job_key(job), 'quota', 0)
    call('INCR', quota_key(user, 'open'))
  end
end

local function close_job(user)
  if call('DECR', quota_key(user, 'open')) <= 0 then call('DEL', quota_key(user, 'open')) end
end

local function move_open_job(from, to)
  close_job(from)
  call('INCR', quota_key(to, 'open'))
end

local function end_quota(thread, job)
  local user = count_tokens(thread, job)
  if not user then return end
  call('HDEL', job_key(job), 'quota')
  close_job(user)
end

-- For forgetting a user, once their jobs have ended.
local function forget_quota(user) call('DEL', quota_key(user, 'open'), quota_key(user, 'today')) end
