-- Store an assistant. ARGV: 'create', 'add_version' or 'use_version'; its id; its fields as JSON, with no version and
-- with a token for this write; its version; the `updated_at` of the one that it replaces; that one as JSON if it is a
-- graph's default, which may not be stored yet; the most assistants; the most versions of one.
-- Returns {'ok', the assistant as JSON} or {refusal}.
local action, id, fields, version, replaced, default, most, most_versions = unpack(ARGV)
local versions = 'dh:v2:assistants:' .. id
local current = call('HGET', 'dh:v2:assistants', id)
local rest = string.sub(fields, 2)

if current and string.sub(current, -#rest) == rest then return {'ok', current} end
if action == 'create' then
  if current then return {'exists'} end
  if call('HLEN', 'dh:v2:assistants') >= tonumber(most) then return {'too_many'} end
elseif not current and default == '' then
  return {'missing'}
elseif current and not string.find(current, '"updated_at":"' .. replaced .. '","write"', 1, true) then
  return {'changed'}
end
if action == 'add_version' and call('LLEN', versions) >= tonumber(most_versions) then return {'too_many_versions'} end
if memory_used() > 0.9 then return {'memory_full'} end

if not current and default ~= '' then call('RPUSH', versions, default) end
if action == 'add_version' then version = call('LLEN', versions) + 1 end
local assistant = '{"version":' .. version .. ',' .. rest
if action ~= 'use_version' then call('RPUSH', versions, assistant) end
call('HSET', 'dh:v2:assistants', id, assistant)
return {'ok', assistant}
