-- Replace a thread's metadata. ARGV: thread, the metadata as it was read or '', the new, the sender's quota.
-- Returns nil if the thread is archived, 0 if it has changed or gone since it was read, a refusal, or 1.
local thread, before, after, quota = unpack(ARGV)
if mark_of(thread) then return nil end
local graph, stored = unpack(call('HMGET', thread_key(thread), 'graph', 'metadata'))
if not graph or (stored or '') ~= before then return 0 end
local bytes = math.max(0, #after - #before)
local refusal = bytes > 0 and past_quota(quota, bytes, thread)
if refusal then return refusal end
use_quota(quota, bytes)
call('HSET', thread_key(thread), 'metadata', after, 'changed', now)
mark_thread_unsaved(thread)
mark_idle(thread)
return 1
