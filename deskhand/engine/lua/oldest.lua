-- A page of the approvals, the unsettled calls or the hand-offs. ARGV: the key, offset, limit, the reader's roles as JSON,
-- and for approvals perhaps the approvers that are wanted, as JSON.
local AT_ONCE = 500
local key, skip, limit, roles = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), set_of(cjson.decode(ARGV[4]))
local approvers, found = ARGV[5] and set_of(cjson.decode(ARGV[5])), {}
for start = 0, call('ZCARD', key) - 1, AT_ONCE do
  for _, id in ipairs(call('ZRANGE', key, start, start + AT_ONCE - 1)) do
    local hidden
    if key == 'dh:v2:hand_offs' then hidden = thread_beyond(roles, id) else hidden = job_beyond(roles, job_of(id)) end
    if approvers and not approvers[call('HGET', job_key(job_of(id)), 'approver:' .. id) or 'staff'] then hidden = true end
    if not hidden then skip = skip - 1 end
    if not hidden and skip < 0 then table.insert(found, id) end
    if #found == limit then return found end
  end
end
return found
