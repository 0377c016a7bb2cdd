-- Replace a thread's metadata. ARGV: thread, the metadata as it was read or '', the new.
-- Returns nil if the thread is archived, 0 if it has changed or gone since it was read, else 1.
local thread, before, after = unpack(ARGV)
if mark_of(thread) then return nil end
local graph, stored = unpack(call('HMGET', thread_key(thread), 'graph', 'metadata'))
if not graph or (stored or '') ~= before then return 0 end
call('HSET', thread_key(thread), 'metadata', after, 'changed', now)
mark_thread_unsaved(thread)
mark_idle(thread)
return 1
