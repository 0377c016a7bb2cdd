-- Publish a worker's project and settings.
-- ARGV: the fields for the counts as JSON, then each graph's name and description.
call('DEL', 'dh:v2:graphs')
set_all('dh:v2:graphs', 2)
for field, value in pairs(cjson.decode(ARGV[1])) do call('HSET', 'dh:v2:counts', field, value) end
