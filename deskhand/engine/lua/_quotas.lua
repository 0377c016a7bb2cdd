local function end_quota(thread, job) end
