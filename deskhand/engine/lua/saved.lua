-- SQL has these jobs. Those that have not changed since they were taken leave the outbox, and their large files
-- leave Redis. ARGV: the revision, then members of `unsaved`.
-- include _moving.lua
local LARGE_BYTES = 2 ^ 20
even_if_full()
for i = 2, #ARGV do
  if is_as_taken('dh:v2:unsaved', ARGV[i], ARGV[1]) then
    call('ZREM', 'dh:v2:unsaved', ARGV[i])
    local job = string.match(ARGV[i], '%S+$')
    local files = 'dh:v2:files:' .. job
    -- A job that runs may replace a file with no change of status.
    for _, name in ipairs(call('HGET', job_key(job), 'status') ~= 'running' and call('HKEYS', files) or {}) do
      if call('HSTRLEN', files, name) >= LARGE_BYTES then call('HDEL', files, name) end
    end
  end
end
