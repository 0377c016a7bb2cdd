-- Publish what the workers have between them, unless another has joined since that was worked out.
-- ARGV: the count of joins, the fields for the counts as JSON, the versions to forget as JSON,
-- then each graph's name and description.
if (call('HGET', 'dh:v2:identity', 'joins') or '') ~= ARGV[1] then return end
even_if_full()
call('DEL', 'dh:v2:graphs')
set_all('dh:v2:graphs', 4)
local fields, hooks = cjson.decode(ARGV[2]), call('HGET', 'dh:v2:counts', 'hooks')
for target in words(hooks) do
  if not set_of(list_of(fields.hooks))[target] then call('UNLINK', 'dh:v2:outbox:' .. target) end
end
for field, value in pairs(fields) do call('HSET', 'dh:v2:counts', field, value) end
for _, version in ipairs(cjson.decode(ARGV[3])) do
  call('HDEL', 'dh:v2:versions', version)
  call('ZREM', 'dh:v2:versions:joined', version)
  call('ZREM', 'dh:v2:versions:seen', version)
end
