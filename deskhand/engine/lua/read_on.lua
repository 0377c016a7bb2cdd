-- Give a job the messages that wait behind it. ARGV: unit, token, job.
-- Returns nil if the lease is lost, else each one's job and text.
local unit, token, job = unpack(ARGV)
if not holds(unit, token) then return nil end
even_if_full()
local messages = queued_messages(call('HGET', job_key(job), 'thread_id'))
for _, message in ipairs(messages) do call('HSET', job_key(message[1]), 'read_by:' .. job, 1) end
call('HDEL', job_key(job), 'unread')
return messages
