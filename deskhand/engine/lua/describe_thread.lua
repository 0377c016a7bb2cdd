-- ARGV: thread. Returns nil if it is archived, {} if there is none, or else the fields of `ThreadInfo`.
-- include _activity.lua
local thread = ARGV[1]
if mark_of(thread) then return nil end
local first = call('LINDEX', thread_key(thread, 'jobs'), 0)
if not first then return {} end
local request, name, created = unpack(call('HMGET', job_key(first), 'request', 'thread', 'created'))
local graph, metadata, temporary = unpack(call('HMGET', thread_key(thread), 'graph', 'metadata', 'temporary'))
local state, job = activity(thread)
return {
  request, name, created, last_active(thread, last_job(thread) or first), graph, thread_roles(thread), metadata, temporary,
  state, job or false, job and call('HGET', job_key(job), 'status'), call('LLEN', thread_key(thread, 'checkpoints')),
}
