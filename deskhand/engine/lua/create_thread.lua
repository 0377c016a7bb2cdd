-- Make a thread that has no job yet. ARGV: thread, its name, the id and the request of its first record, the user's
-- digest, roles as JSON, metadata, the user's quota; for a copy also the thread to copy, and its newest checkpoint
-- unless a write of that step may be made again.
-- Returns {'ok'}, {refusal, details...}, or nil if the thread to copy is archived.
local thread, name, record, request, user, roles, metadata, quota, source, newest = unpack(ARGV)
if call('EXISTS', job_key(record)) == 1 then return {'ok'} end
if mark_of(thread) or call('EXISTS', thread_key(thread)) == 1 then return {'exists'} end
if call('EXISTS', 'dh:v2:merged:' .. user) == 1 then return {'merged'} end
if source and mark_of(source) then return nil end
if memory_used() > 0.9 then return {'memory_full'} end
local bytes = request_bytes(#ARGV + 1, metadata)
local refusal = past_quota(quota, bytes, thread)
if refusal then return refusal end
local wrote_after = source and call('HGET', thread_key(source), 'wrote_after')
if wrote_after and newest and wrote_after >= newest then return {'wrote'} end

use_quota(quota, bytes)
call('HSET', job_key(record), 'request', request, 'text', '', 'thread_id', thread, 'thread', name, 'created', now)
call('RPUSH', thread_key(thread, 'jobs'), record)
call('HSET', thread_key(thread), 'user', user, 'graph', NO_GRAPH, 'metadata', metadata)
for _, role in ipairs(cjson.decode(roles)) do call('HSET', thread_key(thread), 'role:' .. role, 1) end
call('SADD', 'dh:v2:user:' .. user, thread)
if source then
  for part in words('checkpoints values writes subgraphs') do call('COPY', thread_key(source, part), thread_key(thread, part)) end
  for _, field in ipairs(call('HKEYS', thread_key(source))) do
    if field == 'graph' or field == 'wrote_after' or set_of({'role', 'state'})[string.match(field, '^(%a+):') or ''] then
      call('HSET', thread_key(thread), field, call('HGET', thread_key(source), field))
    end
  end
end
mark_unsaved(thread, record)
mark_idle(thread)
return {'ok'}
